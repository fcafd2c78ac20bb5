#pragma once

#include <climits>
#include <cstdint>

#include "core/kernel.h"
#include "core/sample/planned_points.h"
#include "core/views.h"
#include "knotwork/detail/axis.h"
#include "knotwork/detail/jet.h"

namespace knotwork {

/// The most B-spline weights that one point may need, over all its axes.
inline constexpr int kMaxWeights = 72;

enum class Basis : std::uint8_t {
  kBSpline,
  /// Powers of the offset from a breakpoint, highest first. Of the grid axis, only `nodes`, `cells`
  /// and `outside` are set: breakpoints are writable, so nothing derived from them is kept.
  kPower,
  /// In each cell of a B-spline axis, tʳ (1 - t)ˢ, where r + s is one less than the taps. Only a
  /// scatter takes it, to sum the moments of a fit.
  kBernstein,
};

/// One coordinate of every point.
struct Column {
  /// float32 or float64. If null, every point has the coordinate `constant`.
  const void* data;
  std::int64_t stride;
  double constant;
  bool is_float32;

  DType dtype() const { return is_float32 ? kFloat32 : kFloat64; }

  KNOTWORK_INLINE double operator[](std::int64_t point) const {
    if (!data) return constant;
    return is_float32 ? static_cast<const float*>(data)[point * stride]
                      : static_cast<const double*>(data)[point * stride];
  }
};

/// Tap `j` of cell `i` is the coefficient at offset `i * cell_stride + j * tap_stride`.
struct SampleAxis {
  detail::Axis grid;
  Column coordinates;
  std::int64_t cell_stride;
  std::int64_t tap_stride;
  /// For powers, only those that survive the derivative.
  int taps;
  /// The order of derivative.
  int order;
  /// For powers: whether the coordinate wraps.
  bool periodic;
  /// A PCHIP axis has one tap here, and is reduced after all the others.
  bool is_pchip;

  /// Whether it must be located exactly, for results with so many more derivatives.
  KNOTWORK_INLINE bool has_jumps(int derivatives = 0) const {
    return is_pchip || detail::has_jumps(taps - 1, order + derivatives);
  }
};

/// An output array, in the dtype of the coefficients.
struct SampleOutput {
  void* data;
  std::int64_t point_stride;
  std::int64_t channel_stride;
  /// From one component of a gradient, or one entry of a flattened Hessian, to the next.
  std::int64_t axis_stride;

  KNOTWORK_INLINE std::int64_t offset(std::int64_t point, std::int64_t channel, int axis) const {
    return point * point_stride + channel * channel_stride + axis * axis_stride;
  }
  template <typename T>
  KNOTWORK_INLINE T& at(std::int64_t point, std::int64_t channel, int axis = 0) const {
    return static_cast<T*>(data)[offset(point, channel, axis)];
  }
};

/// The part of a sample problem that does not grow with its rank.
struct SampleArrays {
  const void* coefficients;
  std::int64_t points;
  /// Separate functions on the one grid, `channel_stride` coefficients apart.
  std::int64_t channels;
  std::int64_t channel_stride;
  SampleOutput value;
  /// Its data is null if no gradient is wanted. Only B-splines give one.
  SampleOutput gradient;
  double fill;
  /// What a NaN coordinate gives: NaN, or 0 in an imaginary part.
  double nan;
  /// Whether each channel's coefficients lie together, and not those of each node.
  bool channels_lead = false;
  /// Whether to drop corners that are NaN, as long as the rest weigh `least_weight`.
  bool skips_nan = false;
  double least_weight = 0;
  /// If set, these take the place of the coordinates.
  PlannedPoints planned = {};
  /// Whether `value` gets the Hessian instead. Only cubic splines of 2 or 3 axes, none of them
  /// logarithmic, are asked for one.
  bool is_hessian = false;

  /// The highest order of derivative that is wanted, beyond the axes' own.
  KNOTWORK_INLINE int derivatives() const { return is_hessian ? 2 : gradient.data != nullptr; }

  template <typename T>
  KNOTWORK_INLINE const T* channel(std::int64_t index) const {
    return static_cast<const T*>(coefficients) + index * channel_stride;
  }

  /// Writes one term of a result's jet to its place, or for a Hessian to both.
  template <typename T>
  KNOTWORK_INLINE void store(std::int64_t point, std::int64_t channel, detail::Term term, int rank,
                             T result) const {
    if (term.second >= 0) {
      value.at<T>(point, channel, term.first * rank + term.second) = result;
      if (term.first != term.second)
        value.at<T>(point, channel, term.second * rank + term.first) = result;
    } else if (term.first >= 0) {
      gradient.at<T>(point, channel, term.first) = result;
    } else {
      value.at<T>(point, channel) = result;
    }
  }

  template <typename T>
  KNOTWORK_INLINE T decide(detail::Verdict verdict, T computed) const {
    if (verdict == detail::Verdict::kCompute) return computed;
    return static_cast<T>(verdict == detail::Verdict::kFill ? fill : nan);
  }
};

/// Locate scattered points, weigh the taps around each, and contract with the coefficients.
struct SampleProblem : SampleArrays {
  /// float32 or float64, or any real dtype if every axis is nearest.
  DType dtype;
  /// Whether a table of integers gives float64.
  bool widens = false;
  /// The bits that an integer result gets in place of both `fill` and `nan`.
  std::uint64_t fill_bits = 0;
  Basis basis;
  int rank;
  SampleAxis axes[kMaxGridRank];

  template <typename Predicate>
  bool every_axis(Predicate holds) const {
    return std::all_of(axes, axes + rank, holds);
  }

  /// Whether a result is one coefficient.
  bool is_nearest() const {
    return basis == Basis::kBSpline &&
           every_axis([](const SampleAxis& axis) { return axis.taps == 1 && !axis.is_pchip; });
  }

  /// Whether the tuned B-spline kernels can serve it. They lack integers, PCHIP and some
  /// derivatives.
  bool is_tunable() const {
    return dtype.is_inexact() && basis != Basis::kBernstein &&
           every_axis([&](const SampleAxis& axis) {
             return !axis.is_pchip && axis.order <= (skips_nan          ? 0
                                                     : axis.grid.is_log ? 1
                                                                        : INT_MAX);
           });
  }

  /// Whether this is a tunable B-spline of the same `degree` on every axis.
  bool is_spline_of_degree(int degree) const {
    return basis == Basis::kBSpline &&
           every_axis([&](const SampleAxis& axis) { return axis.taps == degree + 1; }) &&
           is_tunable();
  }

  /// Likewise of degree 1, except that some axes may be nearest.
  bool is_multilinear() const {
    return basis == Basis::kBSpline && !is_nearest() &&
           every_axis([](const SampleAxis& axis) { return axis.taps <= 2; }) && is_tunable();
  }

  /// Whether it asks for the values or gradient of a table whose axes are all PCHIP.
  bool is_pchip() const {
    return every_axis([](const SampleAxis& axis) { return axis.is_pchip && axis.order == 0; });
  }

  /// The same problem for `count` points from `first` on.
  SampleProblem part(std::int64_t first, std::int64_t count) const {
    SampleProblem result = *this;
    result.points = count;
    for (int a = 0; a < rank; ++a) {
      Column& column = result.axes[a].coordinates;
      column.data = advance(column.data, column.dtype(), first * column.stride);
    }
    for (SampleOutput* out : {&result.value, &result.gradient}) {
      out->data = advance(out->data, dtype, first * out->point_stride);
    }
    return result;
  }

  /// The same problem for `count` channels from `first` on.
  SampleProblem some_channels(std::int64_t first, std::int64_t count) const {
    SampleProblem result = *this;
    result.channels = count;
    result.coefficients = advance(coefficients, dtype, first * channel_stride);
    for (SampleOutput* out : {&result.value, &result.gradient}) {
      out->data = advance(out->data, dtype, first * out->channel_stride);
    }
    return result;
  }
};

template <typename... Arguments>
using SampleKernel = Kernel<SampleProblem, Arguments...>;

}  // namespace knotwork
