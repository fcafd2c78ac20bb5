#pragma once

#include "core/dispatch.h"
#include "core/warp.h"

// The taps of one point of a tuned warp. With rank and taps as constants, they stay in registers.
namespace knotwork {

/// A point's index on each of three axes.
struct PointIndex {
  int of[kTunedPointRank];

  KNOTWORK_INLINE std::int64_t offset(const WarpProblem& problem,
                                      std::int64_t PointAxis::* stride) const {
    return of[0] * (problem.points[0].*stride) + of[1] * (problem.points[1].*stride) +
           of[2] * (problem.points[2].*stride);
  }
};

template <typename Real, int Rank, int Taps, bool WithSlopes = false>
struct WarpStencil {
  /// A tap that reads the fill value has the offset of the end sample, and weighs nothing.
  int offsets[Rank][Taps];
  Real weights[Rank][Taps], slopes[Rank][WithSlopes ? Taps : 1];
  /// The weight of the fill value.
  Real lost;
  detail::Verdict verdict;

  WarpStencil() = default;

  /// `field` is the offset of the point's stored coordinates.
  KNOTWORK_INLINE WarpStencil(const WarpProblem& problem, const PointIndex& index,
                              std::int64_t field)
      : lost(0), verdict(detail::Verdict::kCompute) {
    if (problem.is_stored && problem.field.dtype.bytes == 4) {
      place(problem, [&](int a) { return problem.stored_coordinate<float>(a, field); });
    } else {
      place(problem, [&](int a) {
        return problem.is_stored ? problem.stored_coordinate<double>(a, field)
                                 : problem.computed_coordinate(a, index.of, kTunedPointRank);
      });
    }
  }

  KNOTWORK_INLINE bool has_taps() const { return verdict == detail::Verdict::kCompute; }

  template <typename T>
  KNOTWORK_INLINE Real value(const T* image, Real fill) const {
    if (!has_taps()) return verdict == detail::Verdict::kFill ? fill : Real(NAN);
    return add(contract(image), lost, fill, true);
  }

  /// Without the fill value.
  template <int Axis = 0, typename T>
  KNOTWORK_INLINE Real contract(const T* at) const {
    if constexpr (Axis == Rank) {
      return Real(*at);
    } else {
      Real sum = Real(-0.0);  // the only start that keeps the sign of a zero
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) {
        sum = add(sum, weights[Axis][k], contract<Axis + 1>(at + offsets[Axis][k]));
      }
      return sum;
    }
  }

  /// The derivative along each axis, and then the value.
  struct Terms {
    Real of[Rank + 1];
  };

  template <int Axis = 0>
  KNOTWORK_INLINE Terms differentiate(const Real* at) const {
    Terms sums{};
    if constexpr (Axis == Rank) {
      sums.of[Rank] = *at;
    } else {
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) {
        const Terms inner = differentiate<Axis + 1>(at + offsets[Axis][k]);
        sums.of[Axis] = add(sums.of[Axis], slopes[Axis][k], inner.of[Rank]);
        KNOTWORK_UNROLL_ALL
        for (int a = Axis + 1; a <= Rank; ++a)
          sums.of[a] = add(sums.of[a], weights[Axis][k], inner.of[a]);
      }
    }
    return sums;
  }

  /// Calls `visit(offset, weight * given)` for each tap.
  template <int Axis = 0, typename Visit>
  KNOTWORK_INLINE void scatter(Real given, Visit visit, int offset = 0) const {
    if constexpr (Axis == Rank) {
      visit(offset, given);
    } else {
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) {
        const Real weight = weights[Axis][k];
        if (weight != 0) scatter<Axis + 1>(weight * given, visit, offset + offsets[Axis][k]);
      }
    }
  }

  /// `sums` has the derivatives by index, summed over channels. `offset` is that of the point.
  KNOTWORK_INLINE void write_slopes(const WarpBackProblem& problem, std::int64_t batch,
                                    std::int64_t offset, const Real (&sums)[Rank]) const {
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) {
      static_cast<Real*>(problem.slopes.data)[offset + problem.slopes.offset(batch, a)] =
          verdict == detail::Verdict::kNaN ? Real(NAN) : sums[a] * problem.unit<Real>(a);
    }
  }

 private:
  /// Nearest and linear must not let a NaN of no weight spoil a node.
  KNOTWORK_INLINE static Real add(Real sum, Real weight, Real term, bool skips = Taps <= 2) {
    return skips && weight == 0 ? sum : sum + weight * term;
  }

  template <typename Coordinate>
  KNOTWORK_INLINE void place(const WarpProblem& problem, Coordinate coordinate) {
    // All loads come before the first branch on one.
    decltype(coordinate(0)) x[Rank];
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) x[a] = coordinate(a);
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) {
      const WarpAxis& axis = problem.axes[a];
      const auto cell = axis.locate<Real, int>(problem.basis, Taps, x[a]);
      problem.basis.weigh(Taps, 0, cell.t, weights[a]);
      if constexpr (WithSlopes) problem.basis.weigh(Taps, 1, cell.t, slopes[a]);
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) offsets[a][k] = cell.first + k;
      if (!cell.is_inside) fold(problem, a, cell);
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) offsets[a][k] *= int(axis.stride);
    }
  }

  KNOTWORK_INLINE void fold(const WarpProblem& problem, int a, const WarpCell<Real, int>& cell) {
    const Folding& folding = problem.axes[a].folding;
    verdict = detail::worse(verdict, cell.verdict);
    Real own_lost = 0;
    KNOTWORK_UNROLL_ALL
    for (int k = 0; k < Taps; ++k) {
      const bool is_fill =
          problem.basis.boundary == Boundary::kConstant && !folding.contains(offsets[a][k]);
      own_lost += is_fill ? weights[a][k] : 0;
      weights[a][k] = is_fill ? 0 : weights[a][k];
      if constexpr (WithSlopes) slopes[a][k] = is_fill ? 0 : slopes[a][k] * cell.rate;
      offsets[a][k] = folding(offsets[a][k]);
    }
    lost += (1 - lost) * own_lost;
  }
};

/// Calls `visit.operator()<Real, Rank, Taps>()`.
template <typename Visit>
void dispatch_warp(const WarpProblem& problem, Visit visit) {
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    dispatch_int<1, 2, 3>(problem.rank, [&]<int Rank>(Int<Rank>) {
      dispatch_int<1, 2, 3, 4, 5, 6>(problem.basis.taps, [&]<int Taps>(Int<Taps>) {
        visit.template operator()<Real, Rank, Taps>();
      });
    });
  });
}

/// Likewise, for the fewer cases that a backward pass is tuned for.
template <typename Visit>
void dispatch_warp_back(const WarpProblem& problem, Visit visit) {
  dispatch_warp(problem, [&]<typename Real, int Rank, int Taps>() {
    if constexpr (Rank > 1 && (Taps <= 2 || Taps == 4)) {
      visit.template operator()<Real, Rank, Taps>();
    }
  });
}

}  // namespace knotwork
