#pragma once

#include "core/banded.h"
#include "core/interpolator/spline_axis.h"

// The system that turns the values along an axis of degree 2 or more into coefficients.
namespace knotwork {

/// The fewest nodes that determine a spline with these ends.
int least_nodes(const SplineAxis& axis, Ends ends);

/// A periodic axis has no ends.
BandedFactors factorise(const SplineAxis& axis, Ends ends);

}  // namespace knotwork
