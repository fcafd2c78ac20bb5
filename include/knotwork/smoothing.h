#pragma once

#include <optional>
#include <vector>

#include "knotwork/interpolator.h"

namespace knotwork {

struct SmoothingOptions {
  /// Linear or cubic.
  PerAxis<Method> method = Method::kCubic;
  /// The weight of each axis's penalty. If unset, generalised cross-validation chooses one for all
  /// the axes, as if each had length 1.
  std::optional<PerAxis<double>> smooth = {};
  /// Not negative. They broadcast to the points' shape.
  std::optional<ArrayView> weights = {};
  /// Bools in the shape of the values, which leave some out as NaN does.
  std::optional<ArrayView> left_out = {};
  /// As in `InterpolatorOptions`, for the result. The points themselves must lie within the grid.
  PerAxis<double> period = 0.0;
  PerAxis<Outside> outside = Outside::kFill;
  Fill fill = std::numeric_limits<double>::quiet_NaN();
};

struct SmoothFit {
  /// Its ends are `Ends::kNatural`, which only its `with_values` uses.
  Interpolator spline;
  /// What was used, for each axis.
  std::vector<double> smooth;
  /// Those of the last solve, or 0 if that was direct.
  int iterations;
};

/// The spline on `grid` that minimises Σ w (f(p) - y)² + Σₐ smoothₐ ∫ (∂²f/∂xₐ²)², or with the
/// first derivative along a linear axis. `values` has the points' shape, and then any fields. Runs
/// on its device, and waits for that. Throws if the data do not determine the fit, or it does not
/// converge.
SmoothFit fit(const Grid& grid, const Points& points, const ArrayView& values,
              const SmoothingOptions& options = {}, const Context& context = {});

/// The transpose of the map from the values to that spline's `copy_stored`. It needs `smooth`.
void fit_adjoint(const Grid& grid, const Points& points, const ArrayView& cotangent,
                 const MutableArrayView& out, const SmoothingOptions& options,
                 const Context& context = {});

}  // namespace knotwork
