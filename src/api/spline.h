#pragma once

#include <memory>
#include <vector>

#include "api/query.h"
#include "api/queue.h"
#include "core/bspline_calculus.h"
#include "knotwork/bspline.h"

namespace knotwork::detail {

/// The arrays of a B-spline, which `NdBSpline` and `BSpline` share. Python code may write to them,
/// so nothing derived from them is kept.
struct Spline {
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

using SharedSpline = std::shared_ptr<const Spline>;

/// For fits, and for the bindings, which hand out the storage as writable arrays.
struct SplineAccess {
  static const Spline& of(const NdBSpline& spline) { return *spline.spline_; }
  static const Spline& of(const BSpline& spline) { return of(spline.nd_); }
  static BSpline make(SharedSpline spline, Extrapolate extrapolate, int axis) {
    return {std::move(spline), extrapolate, axis};
  }
};

/// A new spline on the queue's device, with coefficients that the maker still has to write.
struct BlankSpline {
  BlankSpline(Queue& queue, const Dims& shape, DType dtype, const std::vector<ArrayView>& knots,
              const Orders& degrees);

  std::shared_ptr<Spline> spline;
  MutableArrayView coefficients;
};

/// Whether an axis may have more coefficients than its knots need.
enum class Surplus : std::uint8_t { kRefused, kAllowed };

/// Checks the arrays, and copies or borrows them.
SharedSpline make_spline(std::string_view call, const std::vector<ArrayView>& knots,
                         const ArrayView& coefficients, const Orders& degrees, Surplus surplus,
                         const PPolyOptions& options, const Context& context);
/// Throws unless a spline of this degree can have this many knots.
void check_degree(std::string_view call, std::string_view what, int degree, std::int64_t knots);
/// Throws unless the knots are finite and ascend, and their domain is not empty.
void check_knots(std::string_view call, std::string_view what, const std::vector<double>& t,
                 int degree);

SharedSpline copy_spline(const Spline& spline, Device device, const Context& context);

/// Differentiates along one axis, at most as often as its degree. With a surplus, the result has a
/// coefficient for each knot.
SharedSpline differentiate(SharedSpline spline, int axis, int order, Surplus surplus,
                           const Context& context);

/// Writes derivative `nu` at the points, which follow `leading` value axes in `out`.
void evaluate(const Spline& spline, Extrapolate extrapolate, const Query& query, const Orders& nu,
              int leading, const MutableArrayView& out, const Context& context);

}  // namespace knotwork::detail
