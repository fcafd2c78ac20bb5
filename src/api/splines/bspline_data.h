#pragma once

#include <memory>
#include <vector>

#include "api/executor.h"
#include "api/sample/query.h"
#include "core/splines/bspline_calculus.h"
#include "knotwork/bspline.h"

namespace knotwork::detail {

/// The arrays of a B-spline, which `NdBSpline` and `BSpline` share. Python code may write to them,
/// so nothing derived from them is kept.
struct BSplineData {
  /// The public class, for error messages.
  std::string_view call;
  std::shared_ptr<Storage> storage;
  /// Shape (n_1..n_d, value axes...), where `BSpline` allows surplus rows.
  ArrayView coefficients;
  /// Dense float64, on the same device.
  std::vector<ArrayView> knots;
  Orders degrees;

  int rank() const { return degrees.size(); }
  Device device() const { return coefficients.device; }
  Dims value_shape() const { return coefficients.shape.slice(rank(), coefficients.rank()); }
  Knots along(int axis) const {
    return {static_cast<const double*>(knots[axis].data), static_cast<int>(knots[axis].shape[0]),
            degrees[axis]};
  }
};

using SharedBSplineData = std::shared_ptr<const BSplineData>;

/// Lets the fits use `BSpline`'s private constructor.
struct BSplineAccess {
  static BSpline make(SharedBSplineData spline, Extrapolate extrapolate, int axis) {
    return {std::move(spline), extrapolate, axis};
  }
};

/// A new spline on the executor's device, with coefficients that the maker still has to write.
struct BlankBSpline {
  BlankBSpline(Executor& executor, const Dims& shape, DType dtype,
               const std::vector<ArrayView>& knots, const Orders& degrees);

  std::shared_ptr<BSplineData> spline;
  MutableArrayView coefficients;
};

/// Whether an axis may have more coefficients than its knots need.
enum class Surplus : std::uint8_t { kRefused, kAllowed };

/// Checks the arrays, and copies or borrows them.
SharedBSplineData make_bspline_data(std::string_view call, const std::vector<ArrayView>& knots,
                                    const ArrayView& coefficients, const Orders& degrees,
                                    Surplus surplus, const PPolyOptions& options,
                                    const Context& context);
/// Throws unless a spline of this degree can have this many knots.
void check_degree(std::string_view call, std::string_view what, int degree, std::int64_t knots);
/// Throws unless the knots are finite and ascend, and their domain is not empty.
void check_knots(std::string_view call, std::string_view what, const std::vector<double>& t,
                 int degree);

SharedBSplineData copy_bspline_data(const BSplineData& spline, Device device,
                                    const Context& context);

/// Differentiates along one axis, at most as often as its degree. With a surplus, the result has a
/// coefficient for each knot.
SharedBSplineData differentiate(SharedBSplineData spline, int axis, int order, Surplus surplus,
                                const Context& context);

/// Writes derivative `nu` at the points, which follow `leading` value axes in `out`.
void evaluate(const BSplineData& spline, Extrapolate extrapolate, const Query& query,
              const Orders& nu, int leading, const MutableArrayView& out, const Context& context);

}  // namespace knotwork::detail
