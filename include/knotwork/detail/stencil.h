#pragma once

#include "knotwork/config.h"
#include "knotwork/detail/axis.h"
#include "knotwork/detail/bspline.h"
#include "knotwork/detail/jet.h"

namespace knotwork::detail {

/// One axis's weights at one point, and then those of each of its `Derivatives`.
template <typename T, int Degree, int Derivatives = 0>
struct Stencil {
  static constexpr int kTaps = Degree + 1;

  T weights[1 + Derivatives][kTaps];

  /// Locates `x` and weighs the taps that start at the returned cell.
  KNOTWORK_INLINE int place(const Axis& axis, double x, int order, Verdict& verdict) {
    const Location at = locate(axis, x, has_jumps(Degree, order + Derivatives));
    verdict = worse(verdict, at.verdict);
    KNOTWORK_UNROLL
    for (int n = 0; n <= Derivatives; ++n)
      spline_weights<kTaps>(axis, at, Degree, order + n, weights[n]);
    return at.cell;
  }

  /// On a log axis, turns the second derivative by the logarithm into that by the coordinate.
  KNOTWORK_INLINE void curve_in_coordinate(T rate) {
    KNOTWORK_UNROLL
    for (int j = 0; j < kTaps; ++j) weights[2][j] = (weights[2][j] * rate - weights[1][j]) * rate;
  }

  /// Weighs a point at fraction `t` of a uniform cell, with `rest` after it and `scale` to a unit.
  KNOTWORK_INLINE void weigh_evenly(T t, T rest, T scale) {
    static_assert(Derivatives == 0 || Degree == 1 || Degree == 3);
    if constexpr (Degree == 1) {
      weights[0][0] = rest, weights[0][1] = t;
      if constexpr (Derivatives > 0) weights[1][0] = -scale, weights[1][1] = scale;
    } else if constexpr (Degree == 3) {
      KNOTWORK_UNROLL
      for (int n = 0; n <= Derivatives; ++n) uniform_cubic_weights(t, n, scale, weights[n]);
    } else {
      uniform_weights(t, Degree, 0, weights[0]);
    }
  }
};

/// The sum of `weights[j] * tap(j)`. With two taps, one of weight zero is ignored, so that a point
/// on a node is not spoiled by a NaN or inf beside it. And two equal taps (a plateau) give exactly
/// their value, or a slope of zero.
template <typename T, int Taps, typename Tap>
KNOTWORK_INLINE T weighted_sum(const T (&weights)[Taps], Tap tap) {
  if constexpr (Taps == 2) {
    const T first = tap(0), second = tap(1);
    const T left = weights[0] * first, right = weights[1] * second;
#ifdef __CUDA_ARCH__
    // An explicit fma, or nvcc would choose which product to fuse, and kernels would round
    // differently.
    const T blend = fma(weights[1], second, left);
#else
    const T blend = left + right;
#endif
    const T sum = are_equal(first, second) ? first * T(weights[0] != -weights[1]) : blend;
    return weights[1] == 0 ? left : weights[0] == 0 ? right : sum;
  } else {
    T sum = weights[0] * tap(0);
    KNOTWORK_UNROLL
    for (int j = 1; j < Taps; ++j) sum += weights[j] * tap(j);
    return sum;
  }
}

/// Ways to read a coefficient. To skip NaN, a sum with `ZeroIfNaN` is divided by one with
/// `OneUnlessNaN`.
struct AsItIs {
  template <typename T>
  KNOTWORK_INLINE static T read(T coefficient) {
    return coefficient;
  }
};
struct ZeroIfNaN {
  template <typename T>
  KNOTWORK_INLINE static T read(T coefficient) {
    return is_nan(coefficient) ? T(0) : coefficient;
  }
};
struct OneUnlessNaN {
  template <typename T>
  KNOTWORK_INLINE static T read(T coefficient) {
    return is_nan(coefficient) ? T(0) : T(1);
  }
};

/// Sums over the taps of one of `Rank` axes, given each tap's jet along the others.
template <int Axis, int Rank, typename T, int Degree, int Derivatives, typename Inner>
KNOTWORK_INLINE Jet<T, Rank, Derivatives> sum_along(const Stencil<T, Degree, Derivatives>& stencil,
                                                    const Inner* taps) {
  Jet<T, Rank, Derivatives> jet;
  KNOTWORK_UNROLL_ALL
  for (int index = 0; index < jet.kTerms; ++index) {
    const Term term = Term::at(index, Rank);
    const int rest = term.without(Axis).index(Rank - 1);
    jet.terms[index] =
        weighted_sum(stencil.weights[term.order(Axis)], [&](int j) { return taps[j].terms[rest]; });
  }
  return jet;
}

template <typename Reading = AsItIs, typename T>
KNOTWORK_INLINE Jet<T, 0> contract(const T* first, const std::int64_t* /*strides*/) {
  return {{Reading::read(*first)}};
}

/// Contracts the coefficients at `first` with a stencil for each axis.
template <typename Reading = AsItIs, typename T, int Degree, int Derivatives, typename... Inner>
KNOTWORK_INLINE Jet<T, 1 + sizeof...(Inner), Derivatives> contract(
    const T* first, const std::int64_t* strides, const Stencil<T, Degree, Derivatives>& stencil,
    const Inner&... others) {
  constexpr int kRank = 1 + sizeof...(Inner);
  decltype(contract<Reading>(first, strides, others...)) inner[Degree + 1];
  KNOTWORK_UNROLL
  for (int j = 0; j <= Degree; ++j) {
    inner[j] = contract<Reading>(first + j * strides[0], strides + 1, others...);
  }
  return sum_along<0, kRank>(stencil, inner);
}

/// Whether the corners that are not NaN weigh enough, allowing for rounding in `T`.
template <typename T>
KNOTWORK_INLINE bool weighs_enough(double weight, double least) {
  constexpr double kSlack = sizeof(T) == 4 ? 0x1p-19 : 0x1p-48;
  return weight > 0 && weight >= least * (1 - kSlack);
}

/// Like `contract`, but leaves out the corners that are NaN, and renormalises the other weights.
template <typename T, typename... Stencils>
KNOTWORK_INLINE auto contract_skipping_nan(double least_weight, const T* first,
                                           const std::int64_t* strides,
                                           const Stencils&... stencils) {
  auto jet = contract<ZeroIfNaN>(first, strides, stencils...);
  const auto valid = contract<OneUnlessNaN>(first, strides, stencils...);
  const T weight =
      weighs_enough<T>(valid.terms[0], least_weight) ? valid.terms[0] : not_a_number<T>();
  jet.terms[0] /= weight;
  KNOTWORK_UNROLL
  for (int index = 1; index < jet.kTerms; ++index) {
    T rest = jet.terms[index] - jet.terms[0] * valid.terms[index];
    if (const Term term = Term::at(index, sizeof...(Stencils)); term.second >= 0) {
      const int a = 1 + term.first, b = 1 + term.second;
      rest -= jet.terms[a] * valid.terms[b] + jet.terms[b] * valid.terms[a];
    }
    jet.terms[index] = rest / weight;
  }
  return jet;
}

}  // namespace knotwork::detail
