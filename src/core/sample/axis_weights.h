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

/// See `Basis::kBernstein`.
template <typename T>
KNOTWORK_INLINE void weigh_bernstein(const detail::Axis& axis, const detail::Location& at, int taps,
                                     T* w, int pitch) {
  const auto edge = [&](int i) { return axis.nodes[at.cell + i]; };
  const double t = axis.nodes ? (at.position - edge(0)) / (edge(1) - edge(0)) : at.position;
  double power = 1;
  for (int r = 0; r < taps; ++r, power *= t) w[r * pitch] = T(power);
  power = 1;
  for (int r = taps - 1; r >= 0; --r, power *= 1 - t) w[r * pitch] *= T(power);
}

/// The weights, on the B-splines of the cell from `knot(0)` to `knot(1)`, of the blossom of that
/// piece at `degree` arguments.
template <typename Knots>
void blossom_weights(Knots knot, const double* arguments, int degree, double* w) {
  w[0] = 1;
  for (int k = 1; k <= degree; ++k) {
    const double x = arguments[k - 1];
    w[k] = 0;
    for (int j = k - 1; j >= 0; --j) {
      const double left = knot(j + 1 - k), right = knot(j + 1);
      w[j + 1] += (x - left) / (right - left) * w[j];
      w[j] *= (right - x) / (right - left);
    }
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
