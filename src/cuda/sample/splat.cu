#include "core/sample/splat.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

/// A thread takes a slot. The plan makes neighbours of those that share a cell, so their terms are
/// summed across the CUDA warp, and only the first of them adds to memory.
__global__ void __launch_bounds__(kThreads)
    splat_kernel(const __grid_constant__ SplatProblem problem) {
  const int lane = threadIdx.x % kWarpSize;
  const std::int64_t slot = min(thread_index(), problem.points - 1);
  const int cell = problem.planned.cell(0, slot);
  const bool counts =
      slot == thread_index() && cell >= problem.first_cell() && cell < problem.end_cell();
  if (!__any_sync(kAllLanes, counts)) return;
  const std::int64_t slice = problem.slice(problem.extents),
                     slab_begin = problem.slab_begin * slice, slab_end = problem.slab_end * slice;
  std::int64_t first_node = 0;
  for (int a = 0; a < problem.rank; ++a)
    first_node = first_node * problem.extents[a] + problem.planned.cell(a, slot);
  if (!counts) first_node = -1;
  const bool leads = __shfl_up_sync(kAllLanes, first_node, 1) != first_node || lane == 0;
  const int followers = __ffs(__ballot_sync(kAllLanes, leads) >> lane >> 1 | 1U << (31 - lane)) - 1;
  const int last = problem.rank - 1;
  const int runs = int(problem.stencil_size() / problem.taps[last]);
  const int last_row = problem.weight_rows() - problem.rows(last);
  for (std::int64_t channel = blockIdx.y; channel < problem.channels; channel += gridDim.y) {
    const double given = problem.cotangent_at(slot, channel);
    for (int run = 0; run < runs; ++run) {
      double outer = 1;
      std::int64_t node = first_node, stride = problem.extents[last];
      for (int a = last - 1, row = last_row, rest = run; a >= 0; stride *= problem.extents[a--]) {
        const int tap = a == 0 ? rest : rest % problem.taps[a];
        rest = a == 0 ? 0 : rest / problem.taps[a];
        outer *= problem.weight(a, row -= problem.rows(a), slot, tap);
        node += tap * stride;
      }
      for (int tap = 0; tap < problem.taps[last]; ++tap) {
        const double weight = outer * problem.weight(last, last_row, slot, tap);
        double sum = weight != 0 ? weight * given : 0;
        for (int step = 1; __any_sync(kAllLanes, step <= followers); step *= 2) {
          const double later = __shfl_down_sync(kAllLanes, sum, step);
          if (step <= followers) sum += later;
        }
        if (leads && counts && sum != 0 && node + tap >= slab_begin && node + tap < slab_end)
          atomicAdd(problem.coefficients + (node + tap - slab_begin) * problem.channels + channel,
                    sum);
      }
    }
  }
}

}  // namespace

template <>
void run(const SplatProblem& problem, Stream stream) {
  if (problem.points == 0) return;
  const dim3 blocks(unsigned(ceil_div(problem.points, kThreads)),
                    unsigned(std::min(problem.channels, kTallestGrid)));
  launch(splat_kernel, {blocks}, stream, problem);
}
template <>
void run(const FindCellStarts& routine, Stream stream) {
  for_each(routine.items(), routine, stream);
}
template <>
void run(const SumChunks& routine, Stream stream) {
  for_each(routine.items(), routine, stream);
}
template <>
void run(const GatherSplat& routine, Stream stream) {
  for_each(routine.items(), routine, stream);
}

}  // namespace knotwork::cuda
