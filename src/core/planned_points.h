#pragma once

#include <cstdint>

#include "knotwork/detail/axis.h"

namespace knotwork {

/// Points that are located and weighed already. They lie in slots, sorted by cell.
struct PlannedPoints {
  /// The point in each slot. Null if there is no plan.
  const int* order;
  /// A row for each axis. A point that is not computed has its verdict added to the first axis's
  /// last cell, which sorts it after all that are.
  const int* cells;
  /// Axis after axis, a row for each tap but the first, whose weight makes the sum 1.
  const double* weights;
  /// The length of a row, which is padded to whole vectors.
  std::int64_t pitch;

  KNOTWORK_INLINE int cell(int axis, std::int64_t slot) const { return cells[axis * pitch + slot]; }

  /// Takes the verdict out of a cell of the first axis, which has `count` of them.
  KNOTWORK_INLINE static detail::Verdict take_verdict(int& cell, int count) {
    const int excess = cell < count ? 0 : cell - (count - 1);
    cell -= excess;
    return static_cast<detail::Verdict>(excess);
  }

  /// The weights of the axis whose rows start at `row`.
  template <typename T>
  KNOTWORK_INLINE void read(int row, int taps, std::int64_t slot, T* w) const {
    double rest = 1;
    KNOTWORK_UNROLL
    for (int j = 1; j < taps; ++j) {
      const double weight = weights[(row + j - 1) * pitch + slot];
      w[j] = T(weight);
      rest -= weight;
    }
    w[0] = T(rest);
  }

  /// One of those.
  KNOTWORK_INLINE double weight(int row, int taps, std::int64_t slot, int tap) const {
    if (tap > 0) return weights[(row + tap - 1) * pitch + slot];
    double rest = 1;
    for (int j = 1; j < taps; ++j) rest -= weights[(row + j - 1) * pitch + slot];
    return rest;
  }
};

}  // namespace knotwork
