#pragma once

#include <type_traits>

#include "core/numbers.h"
#include "core/sample/sample.h"

// How runtime values become template arguments of the tuned kernels.
namespace knotwork {

inline constexpr int kMaxTunedRank = 4;
/// The CPU reads up to this many fields as part of each row of taps. More fill vectors of their
/// own.
inline constexpr int kMostRowFields = 7;

template <int Value>
using Int = std::integral_constant<int, Value>;

/// Calls `visit(Int<value>)`. The value must be among the candidates.
template <int... Candidates, typename Visit>
void dispatch_int(int value, Visit visit) {
  ((value == Candidates ? visit(Int<Candidates>{}) : void()), ...);
}

/// Calls `visit(Type<T>)` for float32 or float64.
template <typename Visit>
void dispatch_float(DType dtype, Visit visit) {
  dtype == kFloat32 ? visit(Type<float>{}) : visit(Type<double>{});
}

/// Whether one pass gives the Hessian of a cubic spline. More axes would cost too much build time.
constexpr bool has_hessian_pass(int rank) { return rank == 2 || rank == 3; }

/// Calls `visit.operator()<T, Rank, Derivatives>()`. The problem's rank must be among `Ranks`.
template <int... Ranks, typename Visit>
void dispatch_spline(const SampleProblem& problem, Visit visit) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    dispatch_int<Ranks...>(problem.rank, [&]<int Rank>(Int<Rank>) {
      dispatch_int<0, 1, 2>(problem.derivatives(), [&]<int Derivatives>(Int<Derivatives>) {
        if constexpr (Derivatives < 2 || has_hessian_pass(Rank))
          visit.template operator()<T, Rank, Derivatives>();
      });
    });
  });
}

}  // namespace knotwork
