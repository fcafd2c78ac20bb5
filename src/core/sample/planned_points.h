#pragma once

#include <cstdint>

#include "knotwork/detail/axis.h"

namespace knotwork {

/// Points that are located and weighed already. They lie in slots, sorted by cell within each
/// window.
struct PlannedPoints {
  /// The point in each slot. Null if there is no plan.
  const int* order;
  /// A row of cells for each axis. A point that gives the fill value or NaN has, on the first axis,
  /// the last cell plus its `Verdict`, which sorts it after all the others.
  const int* cells;
  /// Axis after axis, a row for each of the last `rows(taps)` taps.
  const double* weights;
  /// The length of a row, which is padded to whole vectors.
  std::int64_t pitch;
  /// The points are sorted only within windows of this many, so the slots of a window hold that
  /// window's points. That keeps the scattered writes of results in the cache.
  std::int64_t window;

  /// The slots from `first` on.
  PlannedPoints from(std::int64_t first) const {
    return {order + first, cells + first, weights + first, pitch, window};
  }

  KNOTWORK_INLINE int cell(int axis, std::int64_t slot) const { return cells[axis * pitch + slot]; }

  /// Decodes the verdict from a cell of the first axis, which has `count` of them, and leaves a
  /// valid cell.
  KNOTWORK_INLINE static detail::Verdict take_verdict(int& cell, int count) {
    const int excess = cell < count ? 0 : cell - (count - 1);
    cell -= excess;
    return static_cast<detail::Verdict>(excess);
  }

  /// The rows of weights that an axis stores. With one or two taps, the first is left out, since
  /// the weights add up to 1.
  KNOTWORK_INLINE static constexpr int rows(int taps) { return taps > 2 ? taps : taps - 1; }

  /// A weight of the axis whose rows start at `row`.
  KNOTWORK_INLINE double weight(int row, int taps, std::int64_t slot, int tap) const {
    if (taps == 1) return 1;
    const double stored = weights[(row + (taps > 2 ? tap : 0)) * pitch + slot];
    return taps == 2 && tap == 0 ? 1 - stored : stored;
  }

  /// All the weights of that axis.
  template <typename T>
  KNOTWORK_INLINE void read(int row, int taps, std::int64_t slot, T* w) const {
    KNOTWORK_UNROLL
    for (int j = 0; j < taps; ++j) w[j] = T(weight(row, taps, slot, j));
  }
};

}  // namespace knotwork
