#pragma once

#include "core/sample/sample.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

/// The highest B-spline degree that the SIMD kernels weigh.
inline constexpr int kMaxSimdDegree = 7;
/// Points that a SIMD kernel takes through each stage together.
inline constexpr int kBlock = 64;

/// The largest stencil whose taps are listed one by one.
inline constexpr int kMaxListedTaps = 256;

inline double stencil_size(const SampleProblem& problem) {
  double taps = 1;
  for (int a = 0; a < problem.rank; ++a)
    taps *= problem.axes[a].is_pchip ? 4 : problem.axes[a].taps;
  return taps;
}

/// A grain of points that is a whole number of blocks.
inline Grain sample_grain(const SampleProblem& problem, int block = kBlock) {
  const double taps = stencil_size(problem) * static_cast<double>(problem.channels);
  return grain_for(taps + 4 * problem.rank, block);
}

/// How many axes from `a` on have their coordinates in one dense (points, axes) array, or 0.
inline int adjacent_axes(const SampleProblem& problem, int a) {
  const Column& column = problem.axes[a].coordinates;
  if (!column.data || column.stride < 1 || column.stride > problem.rank - a) return 0;
  for (int i = 1; i < column.stride; ++i) {
    const Column& next = problem.axes[a + i].coordinates;
    if (next.data != advance(column.data, column.dtype(), i) || next.stride != column.stride ||
        next.is_float32 != column.is_float32) {
      return 0;
    }
  }
  return static_cast<int>(column.stride);
}

/// Whether it asks for one value at each of some unplanned points, into a dense array.
inline bool gives_one_dense_stream(const SampleProblem& problem) {
  return problem.derivatives() == 0 && problem.channels == 1 && !problem.planned.order &&
         problem.value.point_stride == 1;
}

inline bool has_dense_points(const SampleProblem& problem) {
  return adjacent_axes(problem, 0) == problem.rank;
}

/// How many fields make up a dense row of taps along the last axis: one, or all. Else zero.
inline std::int64_t row_fields(const SampleProblem& problem) {
  const std::int64_t stride = problem.axes[problem.rank - 1].tap_stride;
  return stride == 1 || (stride == problem.channels && problem.channel_stride == 1) ? stride : 0;
}

/// Fetches each tap across points.
void sample_gather(const SampleProblem& problem);
/// Loads each run of taps along the last axis as one vector.
void sample_rows(const SampleProblem& problem);
/// Loads each tap across channels.
void sample_channels(const SampleProblem& problem);
/// Reduces one axis after another, across points.
void sample_pchip(const SampleProblem& problem);

}  // namespace knotwork::cpu
