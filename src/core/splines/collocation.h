#pragma once

#include <span>
#include <vector>

#include "core/banded.h"
#include "core/splines/bspline_calculus.h"

// The knots and the matrices of interpolating B-splines, on the host. The nodes `x` strictly
// increase.
namespace knotwork {

/// The highest degree whose periodic matrix lies within the band.
inline constexpr int kMaxFitDegree = kMaxBand - 1;

/// As many coefficients as nodes, if there are more of those than the degree.
std::vector<double> not_a_knot_knots(std::span<const double> x, int degree);
/// The nodes, with the ends repeated.
std::vector<double> clamped_knots(std::span<const double> x, int degree);
std::vector<double> periodic_knots(std::span<const double> x, int degree);

/// For the coefficients of a B-spline. A right-hand side holds the values at `x`, then the
/// derivatives of orders `first` at the first node, and then those of orders `last` at the last.
BandedFactors factorise_collocation(std::span<const double> x, const Knots& knots,
                                    std::span<const int> first, std::span<const int> last);
/// Likewise on `periodic_knots`, from the values alone.
BandedFactors factorise_periodic_collocation(std::span<const double> x, const Knots& knots);

/// The first node that is not within the support of its own B-spline, which makes the matrix
/// singular, or -1. `skipped` rows of derivatives come before those of the inner nodes.
int first_unsupported_node(std::span<const double> x, const Knots& knots, int skipped);

}  // namespace knotwork
