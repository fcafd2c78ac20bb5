#pragma once

#include "core/splines/least_squares.h"
#include "knotwork/fits.h"

namespace knotwork {

struct AdaptiveFit {
  CurveFit fit;
  SplrepOutcome outcome;
};

/// Adds the knots beyond the inner ones: the ends repeated, or the period continued.
std::vector<double> with_end_knots(std::span<const double> inner, double begin, double end,
                                   int degree, bool is_periodic);

/// Dierckx's method. It adds knots where the residuals are largest, until a least-squares spline is
/// within `options.misfit`, and then stiffens that until it just is. The options' ends are set.
/// None if the data do not determine a spline on the way.
std::optional<AdaptiveFit> fit_adaptively(const CurveData& data, const SplrepOptions& options,
                                          std::span<const double> given_knots);

}  // namespace knotwork
