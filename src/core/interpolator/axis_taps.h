#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/interpolator/spline_axis.h"
#include "core/resample/tap_table.h"

namespace knotwork {

/// The matrix from the coefficients along an axis to the spline's values, for the resample engine.
struct AxisTaps {
  /// The first coefficient that is read, which is the table's input 0.
  int first;
  TapTable table;
};

/// There is at least one coordinate, measured from the epoch. One that gives the fill value or NaN
/// gets the taps of an end.
AxisTaps taps_at(const SplineAxis& axis, std::span<const double> coordinates);
/// Likewise, but such a coordinate gets no taps. None if no coordinate has any.
std::optional<AxisTaps> taps_inside(const SplineAxis& axis, std::span<const double> coordinates);
AxisTaps taps_at_nodes(const SplineAxis& axis);
/// From the coefficients of a spline on one axis to those on the same nodes, with all those knots
/// and perhaps more.
AxisTaps taps_between_bases(const SplineAxis& from, const SplineAxis& to);

}  // namespace knotwork
