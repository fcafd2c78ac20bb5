#pragma once

#include "core/sample/power_basis.h"
#include "knotwork/detail/bspline.h"

// The weights of one axis at one point, for any order of derivative.
namespace knotwork {

/// The most B-splines that are nonzero in a cell of an interpolator's axis.
inline constexpr int kMaxGridTaps = static_cast<int>(Method::kQuintic) + 1;

/// Derivatives above the first on a log axis, by the chain rule, whose factors are the Stirling
/// numbers of the first kind.
KNOTWORK_HOST_DEVICE inline void weigh_through_log(const SampleAxis& axis, detail::Location at,
                                                   int order, double* w) {
  const int degree = axis.taps - 1;
  double factors[kMaxGridTaps] = {0, at.rate}, part[kMaxGridTaps];
  for (int n = 1; n < order; ++n) {
    for (int k = degree; k > 0; --k) factors[k] = (factors[k - 1] - n * factors[k]) * at.rate;
  }
  at.rate = 1;
  for (int j = 0; j <= degree; ++j) w[j] = 0;
  for (int k = 1; k <= degree; ++k) {
    detail::spline_weights<kMaxGridTaps>(axis.grid, at, degree, k, part);
    for (int j = 0; j <= degree; ++j) w[j] += factors[k] * part[j];
  }
}

/// The axis has at most `Capacity` taps.
template <int Capacity>
KNOTWORK_INLINE void weigh_bsplines(const SampleAxis& axis, const detail::Location& at, int order,
                                    double* w) {
  if (axis.grid.is_log && order > 1) {
    weigh_through_log(axis, at, order, w);
  } else {
    detail::spline_weights<Capacity>(axis.grid, at, axis.taps - 1, order, w);
  }
}

KNOTWORK_INLINE double power_weight(const SampleAxis& axis, const detail::Location& at, int tap) {
  const int power = axis.taps - 1 - tap;
  double product = 1;
  if (power > kMaxWeights) {  // or else a point would cost the square of the degree
    product = std::pow(at.position, double(power));
  } else {
    for (int i = 0; i < power; ++i) product *= at.position;
  }
  return product * falling_factorial(power + axis.order, axis.order);
}

}  // namespace knotwork
