#pragma once

#include "cuda/sample/sample.cuh"

namespace knotwork::cuda {

/// Keeps the knots and buckets of uneven axes in shared memory, where scattered reads cost a fifth
/// of what they do in the L1 cache.
template <int Rank>
struct StagedAxes {
  /// Where each axis's knots start, in doubles, or -1 if it stays where it is. Its buckets follow.
  int starts[Rank];
  int bytes = 0;

  explicit StagedAxes(const RankedProblem<Rank>& problem) {
    constexpr int kBudgetBytes = 40 << 10, kEnoughItems = 1 << 18;
    for (int a = 0; a < Rank; ++a) {
      const SampleAxis& axis = problem.axes[a];
      const std::int64_t size = 8 * (std::int64_t{knots(axis)} + axis.grid.bucket_count / 2 + 1);
      const bool stages = axis.grid.nodes && !problem.all_even && problem.items() >= kEnoughItems &&
                          bytes + size <= kBudgetBytes;
      starts[a] = stages ? bytes / 8 : -1;
      if (stages) bytes += int(size);
    }
  }

  /// The whole block must call this. Returns what `RankedProblem::place` takes.
  __device__ __forceinline__ auto load(const RankedProblem<Rank>& problem) const {
    extern __shared__ double staged_tables[];
    double* const shared = staged_tables;
#pragma unroll 1
    for (int a = 0; bytes > 0 && a < Rank; ++a) {
      if (starts[a] < 0) continue;
      const SampleAxis& axis = problem.axes[a];
      double* const first = shared + starts[a];
      int* const buckets = reinterpret_cast<int*>(first + knots(axis));
      for (int i = threadIdx.x; i < knots(axis); i += kThreads)
        first[i] = axis.grid.nodes[i - (axis.taps - 1)];
      for (int i = threadIdx.x; i <= axis.grid.bucket_count; i += kThreads)
        buckets[i] = axis.grid.buckets[i];
    }
    if (bytes > 0) __syncthreads();
    return [this, &problem, shared](int a) {
      const SampleAxis& axis = problem.axes[a];
      detail::Axis grid = axis.grid;
      if (starts[a] >= 0) {
        grid.nodes = shared + starts[a] + (axis.taps - 1);
        grid.buckets = reinterpret_cast<const int*>(shared + starts[a] + knots(axis));
      }
      return grid;
    };
  }

 private:
  __host__ __device__ static int knots(const SampleAxis& axis) {
    return axis.grid.cells + 2 * axis.taps - 1;
  }
};

/// A kernel that stages tables gets one wave of blocks, so that it copies them few times.
template <int Rank>
void launch_staged(void (*kernel)(RankedProblem<Rank>, StagedAxes<Rank>),
                   const RankedProblem<Rank>& problem, Stream stream) {
  const StagedAxes<Rank> staged(problem);
  constexpr std::int64_t kEnoughThreads = 250'000;
  const auto per_thread = std::clamp<std::int64_t>(problem.items() / kEnoughThreads, 1, 8);
  LaunchShape shape = thread_per_item(ceil_div(problem.items(), per_thread));
  if (staged.bytes > 0) {
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, kThreads, staged.bytes),
          "size a launch");
    shape.blocks.x = std::min<unsigned>(shape.blocks.x, resident * limits().multiprocessors);
    shape.shared_bytes = staged.bytes;
  }
  launch(kernel, shape, stream, problem, staged);
}

}  // namespace knotwork::cuda
