#pragma once

#include <optional>
#include <vector>

#include "knotwork/bspline.h"
#include "knotwork/ppoly.h"

// Curves through the points (x[i], y[i]), in float64 or complex128 on the device of `y`. `x` is
// strictly increasing and may be on the host. It runs along axis `axis` of `y`, and the other axes
// are the value axes. Each fit checks its data, and so waits for the GPU.
namespace knotwork {

/// A derivative that a spline must have at one end.
struct EndDerivative {
  int order;
  /// Has the value shape, and may be on the host. Zero if absent.
  std::optional<ArrayView> value = {};
};

/// An end that is given no derivative is not-a-knot.
struct SplineEnds {
  std::vector<EndDerivative> first = {}, last = {};
  /// Needs equal values at the two ends, and no derivatives. The result extrapolates periodically.
  bool periodic = false;
};

struct InterpSplineOptions {
  /// 0 to 15.
  int degree = 3;
  /// If absent, they follow from `x` and the ends.
  std::optional<ArrayView> knots = {};
  /// Either no derivatives, or as many in all as there are more coefficients than points.
  SplineEnds ends = {};
  int axis = 0;
  /// If false, `y` and the derivatives need not be finite.
  bool check_finite = true;
};

BSpline make_interp_spline(const ArrayView& x, const ArrayView& y,
                           const InterpSplineOptions& options = {}, const Context& context = {});

/// Has two continuous derivatives. Each end takes at most one derivative, of order 1 or 2.
PPoly cubic_spline(const ArrayView& x, const ArrayView& y, const SplineEnds& ends = {},
                   int axis = 0, const Context& context = {});

/// The cubic pieces that have these slopes, which have the shape of `y`.
PPoly cubic_hermite_spline(const ArrayView& x, const ArrayView& y, const ArrayView& slopes,
                           int axis = 0, const Context& context = {});

/// Cubic pieces that are monotone between neighbouring points. `y` is real.
PPoly pchip_interpolator(const ArrayView& x, const ArrayView& y, int axis = 0,
                         const Context& context = {});

struct AkimaOptions {
  /// Whether to use the "makima" weights, which do not overshoot beside a flat stretch.
  bool modified = false;
  int axis = 0;
};

/// Cubic pieces whose slopes lean toward the straighter side of each point. `y` is real.
PPoly akima_interpolator(const ArrayView& x, const ArrayView& y, const AkimaOptions& options = {},
                         const Context& context = {});

}  // namespace knotwork
