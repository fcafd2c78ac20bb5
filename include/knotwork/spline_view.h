#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include "knotwork/config.h"
#include "knotwork/detail/pchip.h"
#include "knotwork/detail/stencil.h"

namespace knotwork {

/// Stands for the degree in a view whose axes are all PCHIP.
inline constexpr int kPchip = static_cast<int>(Method::kPchip);

template <typename T, int Rank>
struct ValueAndGradient {
  T value;
  T gradient[Rank];
};

namespace detail {

struct Table {
  const void* coefficients;
  double fill;
  double least_weight;
  bool skips_nan;
  /// Whether the coefficients are float64, though the values were float32.
  bool is_widened;
};

}  // namespace detail

/// An interpolator, one point at a time, for your own loop or CUDA kernel. Get one from
/// `Interpolator::view` and pass it by value. It points into the interpolator's memory, so it works
/// on that device for as long as the interpolator lives. It never throws: `Outside::kError` gives
/// NaN.
template <std::floating_point T, int Rank, int... Degrees>
class SplineView {
  static_assert(sizeof...(Degrees) == 1 ||
                    (sizeof...(Degrees) == Rank && ((Degrees < kPchip) && ...)),
                "a view takes one degree, one for each axis, or kPchip");

 public:
  template <std::convertible_to<double>... Coordinates>
    requires(sizeof...(Coordinates) == Rank)
  KNOTWORK_INLINE T operator()(Coordinates... x) const {
    return evaluate<false>(x...).terms[0];
  }

  template <std::convertible_to<double>... Coordinates>
    requires(sizeof...(Coordinates) == Rank)
  KNOTWORK_INLINE ValueAndGradient<T, Rank> value_and_gradient(Coordinates... x) const {
    const auto jet = evaluate<true>(x...);
    ValueAndGradient<T, Rank> result;
    result.value = jet.terms[0];
    KNOTWORK_UNROLL
    for (int a = 0; a < Rank; ++a) result.gradient[a] = jet.terms[a + 1];
    return result;
  }

 private:
  friend class Interpolator;

  template <bool Gradient, typename Real = T>
  using Result = detail::Jet<Real, Rank, Gradient>;

  static constexpr bool kMayBeWidened = sizeof(T) < sizeof(double) && ((Degrees > 1) || ...);
  using Widened = std::conditional_t<kMayBeWidened, double, T>;

  KNOTWORK_HOST_DEVICE static constexpr int degree_of(int axis) {
    constexpr int kDegrees[] = {Degrees...};
    return kDegrees[sizeof...(Degrees) == 1 ? 0 : axis];
  }

  template <bool Gradient, typename... Coordinates>
  KNOTWORK_INLINE Result<Gradient> evaluate(Coordinates... x) const {
    const detail::Axis* axis = axes_;
    const double point[] = {detail::since((axis++)->epoch, x)...};
    const T* const table = static_cast<const T*>(table_.coefficients);
    auto verdict = detail::Verdict::kCompute;
    Result<Gradient> jet;
    if constexpr (degree_of(0) == kPchip) {
      jet = pchip<Gradient>(point, table, verdict);
    } else if (kMayBeWidened && table_.is_widened) {
      const auto wide =
          spline<Gradient>(point, static_cast<const Widened*>(table_.coefficients), verdict);
      KNOTWORK_UNROLL
      for (int term = 0; term < jet.kTerms; ++term) jet.terms[term] = T(wide.terms[term]);
    } else {
      jet = spline<Gradient>(point, table, verdict);
    }
    if (verdict != detail::Verdict::kCompute) {
      for (T& term : jet.terms)
        term = verdict == detail::Verdict::kFill ? T(table_.fill) : detail::not_a_number<T>();
    }
    return jet;
  }

  /// Places the next axis's stencil until there are `Rank`, and then contracts.
  template <bool Gradient, typename Real, typename... Stencils>
  KNOTWORK_INLINE Result<Gradient, Real> spline(const double* point, const Real* first,
                                                detail::Verdict& verdict,
                                                const Stencils&... placed) const {
    constexpr int kAxis = sizeof...(Stencils);
    if constexpr (kAxis < Rank) {
      detail::Stencil<Real, degree_of(kAxis), Gradient> next;
      first += next.place(axes_[kAxis], point[kAxis], 0, verdict) * strides_[kAxis];
      return spline<Gradient>(point, first, verdict, placed..., next);
    } else {
      if constexpr (((Degrees <= 1) && ...)) {
        if (table_.skips_nan) {
          return detail::contract_skipping_nan(table_.least_weight, first, strides_, placed...);
        }
      }
      return detail::contract(first, strides_, placed...);
    }
  }

  template <bool Gradient>
  KNOTWORK_INLINE Result<Gradient> pchip(const double* point, const T* first,
                                         detail::Verdict& verdict) const {
    detail::PchipCell cells[Rank];
    for (int a = 0; a < Rank; ++a) {
      const detail::Location at = detail::locate(axes_[a], point[a], true);
      verdict = detail::worse(verdict, at.verdict);
      cells[a] = {axes_[a], at, strides_[a], a};
      first += at.cell * strides_[a];
    }
    using Number = std::conditional_t<Gradient, detail::Dual, double>;
    const auto node = [&](std::int64_t offset) { return Number{first[offset]}; };
    Result<Gradient> jet;
    if constexpr (Gradient) {
      for (int a = 0; a < Rank; ++a) {
        const Number found = detail::reduce_pchip<Number, Rank>(cells, Rank, {a}, node);
        jet.terms[0] = T(found.value);
        jet.terms[a + 1] = T(found.first);
      }
    } else {
      jet.terms[0] = T(detail::reduce_pchip<Number, Rank>(cells, Rank, {}, node));
    }
    return jet;
  }

  detail::Axis axes_[Rank];
  std::int64_t strides_[Rank];
  detail::Table table_;
};

}  // namespace knotwork
