#pragma once

#include <vector>

#include "core/interpolator/spline_axis.h"

namespace knotwork {

/// The sum of `weights[k] * f(coordinates[k])`, where coordinates are measured from the epoch.
struct Quadrature {
  std::vector<double> coordinates, weights;
};

/// A rule for the integral from `low` to `high`, both finite, of any function that is a polynomial
/// of this degree in each of the axis's cells and beyond each end. It is exact, or on a log axis
/// good to rounding. There, limits must be positive unless the axis is clamped.
Quadrature quadrature_of(const SplineAxis& axis, int degree, double low, double high);

}  // namespace knotwork
