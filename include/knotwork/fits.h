#pragma once

#include <optional>
#include <string_view>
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

/// A least-squares curve is fitted on the host, wherever it then lives. Its `x` may repeat.
struct LsqOptions {
  /// 0 to 15.
  int degree = 3;
  /// Each multiplies a residual, before that is squared.
  std::optional<ArrayView> weights = {};
  /// If so, the last point stands for the first, and is not used. The outer knots continue the
  /// period.
  bool periodic = false;
  int axis = 0;
  bool check_finite = true;
};

BSpline make_lsq_spline(const ArrayView& x, const ArrayView& y, const ArrayView& knots,
                        const LsqOptions& options = {}, const Context& context = {});

struct SplrepOptions : LsqOptions {
  /// The goal for the sum of the squares of the weighted residuals. Zero interpolates.
  double misfit = 0;
  /// The spline's domain, which is by default that of `x`.
  std::optional<double> begin = {}, end = {};
  /// If set, no others are sought.
  std::optional<ArrayView> knots = {};
  std::int64_t most_knots = INT64_MAX;
  /// Knots are added in batches. These two give the variants of that which SciPy's functions have:
  /// whether to fit again within a batch, and a number of knots at which batches start afresh.
  bool refits_at_each_knot = true;
  std::int64_t pause_at = 0;
  /// Starts every error message.
  std::string_view name = "make_splrep";
};

/// The values are FITPACK's.
enum class SplrepOutcome : std::int8_t {
  kPolynomial = -2,  ///< one piece is within the goal
  kInterpolates,
  kMet,            ///< to 0.1%
  kTooFewKnots,    ///< `most_knots` ended the search
  kRounding,       ///< the goal is too small to be met
  kTooManyTrials,  ///< likewise
};

struct Splrep {
  BSpline spline;
  double misfit;
  SplrepOutcome outcome;
};

/// The smoothest spline, on knots that it chooses, whose misfit is the goal.
Splrep make_splrep(const ArrayView& x, const ArrayView& y, const SplrepOptions& options = {},
                   const Context& context = {});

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
