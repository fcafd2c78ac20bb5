#pragma once

#include <cmath>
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
  KNOTWORK_INLINE int place_inside(const Axis& axis, double x) {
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

template <typename Reading = AsItIs, typename T>
KNOTWORK_INLINE Jet<T, 0> contract(const T* first, const std::int64_t* /*strides*/) {
  return {{Reading::read(*first)}};
}

/// Contracts the coefficients at `first` with a stencil for each axis.
template <typename Reading = AsItIs, typename T, int Degree, bool Gradient, typename... Inner>
KNOTWORK_INLINE Jet<T, Gradient ? 1 + sizeof...(Inner) : 0> contract(
    const T* first, const std::int64_t* strides, const Stencil<T, Degree, Gradient>& stencil,
    const Inner&... others) {
  constexpr int kRank = 1 + sizeof...(Inner);
  Jet<T, Gradient ? kRank - 1 : 0> inner[Degree + 1];
  KNOTWORK_UNROLL
  for (int j = 0; j <= Degree; ++j) {
    inner[j] = contract<Reading>(first + j * strides[0], strides + 1, others...);
  }
  const auto values = [&](int j) { return inner[j].terms[0]; };
  Jet<T, Gradient ? kRank : 0> jet;
  jet.terms[0] = weighted_sum(stencil.weights, values);
  if constexpr (Gradient) {
    jet.terms[1] = weighted_sum(stencil.slopes, values);
    KNOTWORK_UNROLL
    for (int term = 1; term < kRank; ++term) {
      jet.terms[term + 1] =
          weighted_sum(stencil.weights, [&](int j) { return inner[j].terms[term]; });
    }
  }
  return jet;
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
  for (int term = 1; term < int(sizeof(jet) / sizeof(T)); ++term) {
    jet.terms[term] = (jet.terms[term] - jet.terms[0] * valid.terms[term]) / weight;
  }
  return jet;
}

}  // namespace knotwork::detail
