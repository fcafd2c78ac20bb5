#pragma once

#include "core/sample.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

/// The highest B-spline degree that the SIMD kernels weigh.
inline constexpr int kMaxSimdDegree = 7;
/// Points that a SIMD kernel takes through each stage together.
inline constexpr int kBlock = 64;

/// A grain of points that is a whole number of blocks.
inline std::int64_t sample_grain(const SampleProblem& problem) {
  double taps = static_cast<double>(problem.channels);
  for (int a = 0; a < problem.rank; ++a) taps *= problem.axes[a].taps;
  return kBlock * grain_for(kBlock * (taps + 4 * problem.rank));
}

/// Fetches each tap across points.
void sample_gather(const SampleProblem& problem);
/// Loads each run of taps along the last axis as one vector.
void sample_rows(const SampleProblem& problem);

}  // namespace knotwork::cpu
