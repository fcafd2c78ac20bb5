#pragma once

#include <cfloat>

#include "core/sample/sample.h"

namespace knotwork {

/// How far a short array's nodes may lie from their places, in steps, for it to count as uniform.
inline constexpr double kEvenTolerance = 0x1p-40;

/// A uniform axis, on which one multiplication locates a point. The few points outside it or within
/// `margin` of a cell's end need `detail::locate`.
struct EvenAxis {
  /// A point is at `(x - first) * scale + lead`, in cells.
  double scale;
  /// Closer than this to the end of a cell, rounding could misplace a point that is exactly on a
  /// linear node, or on a tie between nearest nodes.
  double margin;

  EvenAxis() = default;
  explicit EvenAxis(const detail::Axis& grid)
      : scale(grid.nodes ? 1 / grid.step : grid.scale),
        margin(2 * kEvenTolerance +
               (32 * DBL_EPSILON * std::max(-grid.first, grid.last) + 2 * grid.snap) * scale) {}

  /// A uniform nearest axis qualifies although it has `nodes`, which it keeps only to break ties
  /// exactly.
  static bool describes(const SampleAxis& axis) {
    const detail::Axis& grid = axis.grid;
    return grid.step != 0 && !grid.is_log && axis.order == 0 &&
           (!grid.nodes || (axis.taps == 1 && grid.period == 0));
  }
};

}  // namespace knotwork
