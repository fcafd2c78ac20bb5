#include "core/splat.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

struct SplatAtomically : SplatProblem {
  __device__ void operator()(std::int64_t index) const {
    const std::int64_t slot = index / channels, channel = index % channels;
    if (planned.cell(0, slot) >= cells[0]) return;
    const double given = cotangent[planned.order[slot] * channels + channel];
    for_each_tap(slot, 0, extents[0], [&](std::int64_t node, double weight) {
      atomicAdd(coefficients + node * channels + channel, weight * given);
    });
  }
};

}  // namespace

void run(const SplatProblem& problem, Stream stream) {
  for_each(problem.points * problem.channels, SplatAtomically{problem}, stream);
}
void run(const FindCellStarts& routine, Stream stream) {
  for_each(routine.items(), routine, stream);
}
void run(const SumChunks& routine, Stream stream) { for_each(routine.items(), routine, stream); }
void run(const GatherSplat& routine, Stream stream) { for_each(routine.items(), routine, stream); }

}  // namespace knotwork::cuda
