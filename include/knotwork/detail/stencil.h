#pragma once

#include <cstdint>

#include "knotwork/config.h"
#include "knotwork/detail/axis.h"
#include "knotwork/detail/bspline.h"

namespace knotwork::detail {

/// One axis's weights at one point and, if `Gradient`, their derivatives.
template <typename T, int Degree, bool Gradient>
struct Stencil {
  static constexpr int kTaps = Degree + 1;

  T weights[kTaps];
  T slopes[Gradient ? kTaps : 1];

  /// Locates `x` and weighs the taps that start at the returned cell.
  KNOTWORK_INLINE int place(const Axis& axis, double x, int order, Verdict& verdict) {
    const Location at = locate(axis, x, Degree == 1);
    verdict = worse(verdict, at.verdict);
    spline_weights<kTaps>(axis, at, Degree, order, weights);
    if constexpr (Gradient) spline_weights<kTaps>(axis, at, Degree, order + 1, slopes);
    return at.cell;
  }

  /// The same without a branch, for order 0 at a coordinate within a uniform cubic axis.
  KNOTWORK_INLINE int place_plainly(const Axis& axis, double x) {
    static_assert(Degree == 3);
    const double index = (x - axis.first) * axis.scale;
    const int cell = clamped_index(index, axis.cells);
    uniform_cubic_weights(T(index - cell), 0, T(axis.scale), weights);
    if constexpr (Gradient) uniform_cubic_weights(T(index - cell), 1, T(axis.scale), slopes);
    return cell;
  }
};

/// A value, then its derivative along each of `Axes` axes.
template <typename T, int Axes>
struct Jet {
  T terms[1 + Axes];
};

/// The sum of `weights[j] * tap(j)`. A linear node ignores its neighbour, which may be NaN or inf.
template <typename T, int Taps, typename Tap>
KNOTWORK_INLINE T weighted_sum(const T (&weights)[Taps], Tap tap) {
  if constexpr (Taps == 2) {
    const T left = weights[0] * tap(0), right = weights[1] * tap(1);
    return weights[1] == 0 ? left : weights[0] == 0 ? right : left + right;
  } else {
    T sum = weights[0] * tap(0);
    KNOTWORK_UNROLL
    for (int j = 1; j < Taps; ++j) sum += weights[j] * tap(j);
    return sum;
  }
}

/// Contracts `Rank` axes of the coefficients at `first` with their stencils.
template <int Rank, typename T, int Degree, bool Gradient>
KNOTWORK_INLINE Jet<T, Gradient ? Rank : 0> contract(const T* first, const std::int64_t* strides,
                                                     const Stencil<T, Degree, Gradient>* stencils) {
  if constexpr (Rank == 0) {
    return {{*first}};
  } else {
    Jet<T, Gradient ? Rank - 1 : 0> inner[Degree + 1];
    KNOTWORK_UNROLL
    for (int j = 0; j <= Degree; ++j) {
      inner[j] = contract<Rank - 1>(first + j * strides[0], strides + 1, stencils + 1);
    }
    const auto values = [&](int j) { return inner[j].terms[0]; };
    Jet<T, Gradient ? Rank : 0> jet;
    jet.terms[0] = weighted_sum(stencils->weights, values);
    if constexpr (Gradient) {
      jet.terms[1] = weighted_sum(stencils->slopes, values);
      KNOTWORK_UNROLL
      for (int term = 1; term < Rank; ++term) {
        jet.terms[term + 1] =
            weighted_sum(stencils->weights, [&](int j) { return inner[j].terms[term]; });
      }
    }
    return jet;
  }
}

}  // namespace knotwork::detail
