#pragma once

#include "knotwork/config.h"

namespace knotwork::detail {

/// The value, and its distinct derivatives up to the order `derivatives`, which is at most 2.
KNOTWORK_INLINE constexpr int term_count(int rank, int derivatives) {
  return 1 + (derivatives > 0 ? rank : 0) + (derivatives > 1 ? rank * (rank + 1) / 2 : 0);
}

/// A value, then its derivative along each axis, and then the Hessian's lower triangle by rows.
template <typename T, int Rank, int Derivatives = 0>
struct Jet {
  static constexpr int kTerms = term_count(Rank, Derivatives);

  T terms[kTerms];
};

/// The axes along which one term of a jet is differentiated, or -1. `second <= first`.
struct Term {
  int first = -1, second = -1;

  KNOTWORK_INLINE static constexpr Term at(int index, int rank) {
    if (index <= rank) return {index - 1, -1};
    const int entry = index - 1 - rank;
    int row = (entry >= 1) + (entry >= 3) + (entry >= 6);
    for (int later = 4; later < rank; ++later) row += entry >= later * (later + 1) / 2;
    return {row, entry - row * (row + 1) / 2};
  }

  KNOTWORK_INLINE constexpr int index(int rank) const {
    return second < 0 ? 1 + first : 1 + rank + first * (first + 1) / 2 + second;
  }

  KNOTWORK_INLINE constexpr int order(int axis) const { return (first == axis) + (second == axis); }

  /// What is left for the other axes, which close ranks.
  KNOTWORK_INLINE constexpr Term without(int axis) const {
    const int one = first == axis ? -1 : first - (first > axis);
    const int other = second == axis ? -1 : second - (second > axis);
    return one < other ? Term{other, one} : Term{one, other};
  }
};

}  // namespace knotwork::detail
