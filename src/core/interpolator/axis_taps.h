#pragma once

#include <span>
#include <vector>

#include "core/interpolator/quadrature.h"
#include "core/resample/tap_table.h"

namespace knotwork {

/// The matrix from the coefficients along an axis to the spline's values, for the resample engine.
struct AxisTaps {
  /// The first coefficient that is read, which is the table's input 0.
  int first;
  TapTable table;

  bool is_zero() const { return table.indices().empty(); }
};

/// For a derivative of this order. There is at least one coordinate, measured from the epoch. One
/// that gives the fill value or NaN gets the taps of an end.
AxisTaps taps_at(const SplineAxis& axis, std::span<const double> coordinates, int order);
/// Likewise, but such a coordinate gets no taps.
AxisTaps taps_inside(const SplineAxis& axis, std::span<const double> coordinates, int order);
/// The one row that is the rule's sum of those.
AxisTaps taps_of(const SplineAxis& axis, const Quadrature& rule, int order);
AxisTaps taps_at_nodes(const SplineAxis& axis);
/// From the coefficients of a spline on one axis to those on the same nodes, with all those knots
/// and perhaps more.
AxisTaps taps_between_bases(const SplineAxis& from, const SplineAxis& to);

}  // namespace knotwork
