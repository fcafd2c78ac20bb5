#include "core/resample/element.h"
#include "cuda/backend.h"
#include "cuda/resample/resample.cuh"

namespace knotwork::cuda {

namespace {

void resample_portable(const ResampleProblem& problem, Stream stream) {
  for_each(problem.size(), TabulatedElement{problem}, stream);
}

constexpr ResampleKernel kKernels[] = {
    {{"spread", "undamped sums, and at most one tap for each result", spread_serves, spread_pays,
      resample_spread},
     sparse_layouts},
    {{"gather", kGatherNeeds, gather_serves, gather_pays, resample_gather}, working_layouts},
    {{"pick", "a nearest resize that keeps its dtype", pick_serves, nullptr, resample_pick},
     sparse_layouts},
    {{"crowd", "sums, at most 2^18 results, and at most 2^20 taps for each", crowd_serves,
      crowd_pays, resample_crowd},
     sparse_layouts},
    {{"deep", "a 16-bit dtype, unclamped sums, aligned runs of 8 channels, and at most 8 taps",
      deep_serves, deep_pays, resample_deep},
     deep_layouts},
    {{"shrink",
      "a tuned dtype, at most 10 output rows to an input row, and short sums that fit a block",
      shrink_serves, shrink_pays, resample_shrink},
     shrink_layouts},
    {{"march", "a tuned dtype and at most 10 taps an axis", march_serves, nullptr, resample_march},
     march_layouts},
    {{"portable", "nothing", [](const ResampleProblem&) { return true; }, nullptr,
      resample_portable},
     sparse_layouts},
};

}  // namespace

std::span<const ResampleKernel> resample_kernels() { return kKernels; }

}  // namespace knotwork::cuda
