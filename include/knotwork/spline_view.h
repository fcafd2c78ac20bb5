#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include "knotwork/config.h"
#include "knotwork/detail/stencil.h"

namespace knotwork {

template <typename T, int Rank>
struct ValueAndGradient {
  T value;
  T gradient[Rank];
};

/// An interpolator, one point at a time, for your own loop or CUDA kernel. Get one from
/// `Interpolator::view` and pass it by value. It points into the interpolator's memory, so it works
/// on that device for as long as the interpolator lives. It never throws: `Outside::kError` gives
/// NaN.
template <std::floating_point T, int Rank, int Degree>
class SplineView {
 public:
  template <std::convertible_to<double>... Coordinates>
    requires(sizeof...(Coordinates) == Rank)
  KNOTWORK_INLINE T operator()(Coordinates... x) const {
    const double point[] = {static_cast<double>(x)...};
    return evaluate<false>(point).terms[0];
  }

  template <std::convertible_to<double>... Coordinates>
    requires(sizeof...(Coordinates) == Rank)
  KNOTWORK_INLINE ValueAndGradient<T, Rank> value_and_gradient(Coordinates... x) const {
    const double point[] = {static_cast<double>(x)...};
    const auto jet = evaluate<true>(point);
    ValueAndGradient<T, Rank> result;
    result.value = jet.terms[0];
    KNOTWORK_UNROLL
    for (int a = 0; a < Rank; ++a) result.gradient[a] = jet.terms[a + 1];
    return result;
  }

 private:
  friend class Interpolator;

  template <bool Gradient>
  KNOTWORK_INLINE detail::Jet<T, Gradient ? Rank : 0> evaluate(const double* point) const {
    detail::Stencil<T, Degree, Gradient> stencils[Rank];
    auto verdict = detail::Verdict::kCompute;
    const T* first = coefficients_;
    KNOTWORK_UNROLL
    for (int a = 0; a < Rank; ++a) {
      first += stencils[a].place(axes_[a], point[a], 0, verdict) * strides_[a];
    }
    auto jet = detail::contract<Rank>(first, strides_, stencils);
    if (verdict != detail::Verdict::kCompute) {
      for (T& term : jet.terms) term = verdict == detail::Verdict::kFill ? fill_ : T(NAN);
    }
    return jet;
  }

  detail::Axis axes_[Rank];
  std::int64_t strides_[Rank];
  const T* coefficients_;
  T fill_;
};

}  // namespace knotwork
