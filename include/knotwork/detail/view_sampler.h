#pragma once

#include "knotwork/detail/cell_hint.h"
#include "knotwork/detail/pchip.h"

namespace knotwork::detail {

struct Table {
  /// See `signature_of`.
  std::uint64_t signature;
  const void* coefficients;
  std::int64_t field_stride;
  double fill;
  double least_weight;
  bool skips_nan;
  /// Whether the coefficients are float64, though the values were float32.
  bool is_widened;
};

/// Tells the types of views apart. A kernel that Python launches gets its view as bytes, and no
/// compiler checks that they are of the type that it declares.
KNOTWORK_INLINE constexpr std::uint64_t signature_of(int bytes, std::int64_t fields, int rank,
                                                     const int* degrees) {
  std::uint64_t signature = 2 * fields + bytes / 8;
  for (int a = 0; a < rank; ++a) signature = 8 * signature + degrees[a];
  return 16 * signature + rank;
}

/// All that a view holds, and its arithmetic.
template <typename T, int Rank, int... Degrees>
struct ViewSampler {
  static constexpr int kPchipDegree = int(Method::kPchip);
  static constexpr bool kIsPchip = ((Degrees == kPchipDegree) && ...);
  static constexpr bool kMayBeWidened = sizeof(T) < sizeof(double) && ((Degrees > 1) || ...);

  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "a view gives float or double");
  static_assert(sizeof...(Degrees) == 1 ||
                    (sizeof...(Degrees) == Rank && ((Degrees < kPchipDegree) && ...)),
                "a view takes one degree, one for each axis, or kPchip");

  KNOTWORK_INLINE static constexpr int degree_of(int axis) {
    constexpr int kDegrees[] = {Degrees...};
    return kDegrees[sizeof...(Degrees) == 1 ? 0 : axis];
  }
  KNOTWORK_INLINE static constexpr int most_degree() {
    int most = 0;
    for (int a = 0; a < Rank; ++a) most = degree_of(a) > most ? degree_of(a) : most;
    return most;
  }
  KNOTWORK_INLINE static constexpr std::uint64_t signature(int fields) {
    int degrees[Rank] = {};
    for (int a = 0; a < Rank; ++a) degrees[a] = degree_of(a);
    return signature_of(sizeof(T), fields, Rank, degrees);
  }

  /// Calls `take(field, jet)` for each of the first `fields`. Coordinates are measured from their
  /// axes' epochs, and each axis has a hint.
  template <int Derivatives, typename Hint, typename Take>
  KNOTWORK_INLINE void sample(const double* point, Hint* hints, std::int64_t fields,
                              Take take) const {
    Verdict verdict = Verdict::kCompute;
    const T* const first = static_cast<const T*>(table.coefficients);
    if constexpr (kIsPchip) {
      pchip<Derivatives>(point, first, fields, verdict, take);
    } else if (kMayBeWidened && table.is_widened) {
      using Widened = std::conditional_t<kMayBeWidened, double, T>;
      spline<Derivatives>(point, hints, static_cast<const Widened*>(table.coefficients), fields,
                          verdict, take);
    } else {
      spline<Derivatives>(point, hints, first, fields, verdict, take);
    }
  }

  Table table;
  Axis axes[Rank];
  std::int64_t strides[Rank];

 private:
  template <typename Real, int Derivatives>
  KNOTWORK_INLINE Jet<T, Rank, Derivatives> settled(
      Verdict verdict, const Jet<Real, Rank, Derivatives>& found) const {
    Jet<T, Rank, Derivatives> jet;
    KNOTWORK_UNROLL_ALL
    for (int term = 0; term < jet.kTerms; ++term) jet.terms[term] = T(found.terms[term]);
    if (verdict != Verdict::kCompute) {
      for (T& term : jet.terms)
        term = verdict == Verdict::kFill ? T(table.fill) : not_a_number<T>();
    }
    return jet;
  }

  /// Places the next axis's stencil until there are `Rank`, and then contracts.
  template <int Derivatives, typename Hint, typename Real, typename Take, typename... Stencils>
  KNOTWORK_INLINE void spline(const double* point, Hint* hints, const Real* first,
                              std::int64_t fields, Verdict& verdict, const Take& take,
                              const Stencils&... placed) const {
    constexpr int kAxis = sizeof...(Stencils);
    if constexpr (kAxis < Rank) {
      Stencil<Real, degree_of(kAxis), Derivatives> next;
      first += hints[kAxis].place(next, axes[kAxis], point[kAxis], verdict) * strides[kAxis];
      if constexpr (Derivatives == 2) {
        if (axes[kAxis].is_log) next.curve_in_coordinate(Real(rate_of_log(point[kAxis])));
      }
      spline<Derivatives>(point, hints, first, fields, verdict, take, placed..., next);
    } else {
      for (std::int64_t field = 0; field < fields; ++field) {
        const Real* const own = first + field * table.field_stride;
        if constexpr (most_degree() <= 1) {
          if (table.skips_nan) {
            take(field, settled(verdict, contract_skipping_nan(table.least_weight, own, strides,
                                                               placed...)));
            continue;
          }
        }
        take(field, settled(verdict, contract(own, strides, placed...)));
      }
    }
  }

  template <int Derivatives, typename Take>
  KNOTWORK_INLINE void pchip(const double* point, const T* first, std::int64_t fields,
                             Verdict& verdict, const Take& take) const {
    PchipCell cells[Rank];
    for (int a = 0; a < Rank; ++a) {
      const Location at = locate(axes[a], point[a], true);
      verdict = worse(verdict, at.verdict);
      cells[a] = {axes[a], at, strides[a], a};
      first += at.cell * strides[a];
    }
    using Number = std::conditional_t<(Derivatives > 0), Dual, double>;
    for (std::int64_t field = 0; field < fields; ++field) {
      const T* const own = first + field * table.field_stride;
      const auto node = [&](std::int64_t offset) { return Number{own[offset]}; };
      Jet<double, Rank, Derivatives> jet;
      if constexpr (Derivatives == 0) {
        jet.terms[0] = reduce_pchip<Number, Rank>(cells, Rank, {}, node);
      } else {
        for (int index = 1; index < jet.kTerms; ++index) {
          const Term term = Term::at(index, Rank);
          const Dual found = reduce_pchip<Dual, Rank>(cells, Rank, {term.first, term.second}, node);
          jet.terms[0] = found.value;
          jet.terms[index] = term.second < 0 ? found.first : found.mixed;
        }
      }
      take(field, settled(verdict, jet));
    }
  }
};

}  // namespace knotwork::detail
