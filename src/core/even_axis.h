#pragma once

#include <cfloat>

#include "core/sample.h"

namespace knotwork {

/// An axis of a sample problem on which one multiplication places nearly every point inside.
struct EvenAxis {
  /// A point is at `(x - first) * scale + lead`, in cells.
  double scale;
  /// Closer than this to the end of a cell, rounding may hide a linear node or a nearest tie.
  double margin;

  EvenAxis() = default;
  explicit EvenAxis(const detail::Axis& grid)
      : scale(grid.nodes ? 1 / grid.step : grid.scale),
        margin(32 * DBL_EPSILON * std::max(-grid.first, grid.last) * scale) {}

  /// A uniform nearest axis lists its cells too, for the sake of ties.
  static bool describes(const SampleAxis& axis) {
    const detail::Axis& grid = axis.grid;
    return grid.step != 0 && !grid.is_log && axis.order == 0 &&
           (!grid.nodes || (axis.taps == 1 && grid.period == 0));
  }
};

}  // namespace knotwork
