#pragma once

#include "knotwork/config.h"
#include "knotwork/detail/axis.h"

namespace knotwork::detail {

/// Writes the `order`-th derivatives, at `x`, of the `degree + 1` B-splines that are nonzero in the
/// cell from `knot(0)` to `knot(1)`, leftmost first. Needs `order <= degree`.
template <typename T, typename Knots>
KNOTWORK_INLINE void bspline_weights(Knots knot, double x, int degree, int order, T* w) {
  w[0] = T(1);
  // Raise the degree one step at a time; the last `order` steps differentiate instead.
  KNOTWORK_UNROLL
  for (int k = 1; k <= degree; ++k) {
    const bool differentiate = k > degree - order;
    w[k] = T(0);
    KNOTWORK_UNROLL
    for (int j = k - 1; j >= 0; --j) {
      const double left = knot(j + 1 - k), right = knot(j + 1);
      T width = T(right - left), before = T(x - left), after = T(right - x);
      if constexpr (sizeof(T) < sizeof(double)) {
        // The same from a third as many float64 differences, which are slow on most GPUs.
        const T below = j + 1 == k ? 0 : T(knot(0) - left), above = j == 0 ? 0 : T(right - knot(1));
        width = T(knot(1) - knot(0)) + (below + above);
        before = T(x - knot(0)) + below, after = T(knot(1) - x) + above;
      }
      const T share = width > 0 ? w[j] / width : T(0);
      w[j + 1] += (differentiate ? T(k) : before) * share;
      w[j] = (differentiate ? T(-k) : after) * share;
    }
  }
}

/// The same on knots one apart, at fraction `t` of a cell. It needs no division.
template <typename T>
KNOTWORK_INLINE void uniform_weights(T t, int degree, int order, T* w) {
  w[0] = T(order <= degree);
  KNOTWORK_UNROLL_ALL
  for (int k = 1; k <= degree; ++k) {
    const bool differentiates = k > degree - order;
    T carried = 0;
    KNOTWORK_UNROLL_ALL
    for (int j = 0; j < k; ++j) {
      const T share = differentiates ? w[j] : w[j] * (T(1) / T(k));
      const T falling = differentiates ? -share : (T(j + 1) - t) * share;
      w[j] = j == 0 ? falling : carried + falling;
      carried = differentiates ? share : (j == k - 1 ? t : t + T(k - 1 - j)) * share;
    }
    w[k] = carried;
  }
}

/// The closed form for the commonest case, at fraction `t` of a cell. Needs `order <= 2`.
template <typename T>
KNOTWORK_INLINE void uniform_cubic_weights(T t, int order, T scale, T* w) {
  const T s = T(1) - t;
  if (order == 0) {
    w[0] = s * s * s * T(1.0 / 6);
    w[1] = T(2.0 / 3) + t * t * (T(0.5) * t - T(1));
    w[2] = T(2.0 / 3) + s * s * (T(0.5) * s - T(1));
    w[3] = t * t * t * T(1.0 / 6);
  } else if (order == 2) {
    w[0] = s * scale * scale;
    w[1] = (T(3) * t - T(2)) * scale * scale;
    w[2] = (T(3) * s - T(2)) * scale * scale;
    w[3] = t * scale * scale;
  } else {
    w[0] = T(-0.5) * s * s * scale;
    w[1] = t * (T(1.5) * t - T(2)) * scale;
    w[2] = s * (T(2) - T(1.5) * s) * scale;
    w[3] = T(0.5) * t * t * scale;
  }
}

/// The weights at a location, as if it were not beyond the edge.
template <typename T>
KNOTWORK_INLINE void cell_weights(const Axis& axis, const Location& at, int degree, int order,
                                  T* w) {
  // This indexes `axis.nodes` at each use. A saved pointer could be null, and for the test of that,
  // nvcc 13.0 makes code that faults on Hopper.
  const auto knot = [&](int i) { return axis.nodes[at.cell + i]; };
  if (order > degree) {
    KNOTWORK_UNROLL
    for (int j = 0; j <= degree; ++j) w[j] = T(0);
  } else if (degree == 1 && order == 0) {
    // One division, so that a node gets weights of exactly 0 and 1.
    const double t = axis.nodes ? (at.position - knot(0)) / (knot(1) - knot(0)) : at.position;
    w[0] = T(1 - t);
    w[1] = T(t);
  } else if (axis.nodes) {
    bspline_weights(knot, at.position, degree, order, w);
  } else if (degree == 3 && order <= 1) {
    uniform_cubic_weights(T(at.position), order, T(axis.scale), w);
  } else {
    uniform_weights(T(at.position), degree, order, w);
    for (int n = 0; n < order; ++n) {
      KNOTWORK_UNROLL
      for (int j = 0; j <= degree; ++j) w[j] *= T(axis.scale);
    }
  }
}

/// The weights of one axis's `order`-th derivative, under its outside rule. `degree < Capacity`.
/// On a log axis, an order above 1 is with respect to the logarithm.
template <int Capacity, typename T>
KNOTWORK_INLINE void spline_weights(const Axis& axis, const Location& at, int degree, int order,
                                    T* w) {
  const bool beyond = at.beyond != 0;
  const bool tangent = beyond && axis.outside == Outside::kLinear;
  const bool vanishes = beyond && order > (tangent ? 1 : 0);
  cell_weights(axis, at, degree, vanishes ? degree + 1 : order, w);
  if (tangent && order == 0) {
    T slopes[Capacity];
    cell_weights(axis, at, degree, 1, slopes);
    KNOTWORK_UNROLL
    for (int j = 0; j <= degree; ++j) w[j] += T(at.beyond) * slopes[j];
  }
  if (axis.is_log && order == 1) {
    KNOTWORK_UNROLL
    for (int j = 0; j <= degree; ++j) w[j] *= T(at.rate);
  }
}

}  // namespace knotwork::detail
