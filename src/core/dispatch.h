#pragma once

#include <type_traits>

#include "core/numbers.h"
#include "core/sample/sample.h"

// How runtime values become template arguments of the tuned kernels.
namespace knotwork {

inline constexpr int kMaxTunedRank = 4;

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

/// Calls `visit.operator()<T, Rank, Gradient>()`. The problem's rank must be among `Ranks`.
template <int... Ranks, typename Visit>
void dispatch_spline(const SampleProblem& problem, Visit visit) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    dispatch_int<Ranks...>(problem.rank, [&]<int Rank>(Int<Rank>) {
      if (problem.gradient.data) {
        visit.template operator()<T, Rank, true>();
      } else {
        visit.template operator()<T, Rank, false>();
      }
    });
  });
}

}  // namespace knotwork
