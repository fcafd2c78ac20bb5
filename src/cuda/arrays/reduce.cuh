#pragma once

#include "core/arrays/reduce.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

bool has_short_runs(const ReduceProblem& problem);
void reduce_short_runs(const ReduceProblem& problem, Stream stream);

/// Whether a monoid is ever given input of another dtype than its own. Only sums and products widen
/// their input to float64.
template <typename Monoid>
constexpr bool kCasts =
    !std::is_same_v<typename Monoid::Value, double> || std::is_same_v<Monoid, Sum<double>> ||
    std::is_same_v<Monoid, Product<double>>;

/// `LoopNest::offsets`, which unrolled would take too many registers.
__device__ inline LoopNest<2>::Offsets offsets(const LoopNest<2>& loops, std::int64_t index) {
  LoopNest<2>::Offsets result{};
#pragma unroll 1
  for (int level = 0;; ++level) {
    const bool is_last = level + 1 == loops.levels;
    const std::int64_t outer = is_last ? 0 : index / loops.extents[level];
    for (int k = 0; k < 2; ++k)
      result.of[k] += (index - outer * loops.extents[level]) * loops.strides[level].of[k];
    if (is_last) return result;
    index = outer;
  }
}

}  // namespace knotwork::cuda
