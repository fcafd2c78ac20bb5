#pragma once

#include <memory>
#include <vector>

#include "api/sample/sample.h"
#include "core/splines/piece_calculus.h"
#include "knotwork/ppoly.h"

namespace knotwork::detail {

/// The arrays of a piecewise polynomial, which `NdPPoly` and `PPoly` share.
struct PPolyData {
  /// The public class, for error messages.
  std::string_view call;
  std::shared_ptr<Storage> storage;
  /// Shape (k_1..k_d, m_1..m_d, value axes...). Unless borrowed, they are stored cell by cell.
  ArrayView coefficients;
  /// Dense float64, on the same device.
  std::vector<ArrayView> breakpoints;

  int rank() const { return static_cast<int>(breakpoints.size()); }
  Device device() const { return coefficients.device; }
  Dims value_shape() const { return coefficients.shape.slice(2 * rank(), coefficients.rank()); }
  /// As in SciPy, a flat array holds many 1-d points, and never one N-d point.
  Query query(const Points& points) const {
    const Points::Arrays& arrays = PointsAccess::arrays(points);
    const bool flat = !PointsAccess::is_per_axis(points) && arrays[0].rank() <= 1;
    if (flat && rank() > 1) {
      fail(call, "points must have shape (..., ", rank(),
           ") with at least two axes, but have shape ", arrays[0].shape);
    }
    return {call, points, rank(), device(), flat};
  }
};

using SharedPPolyData = std::shared_ptr<const PPolyData>;

/// Opens the private parts of `PPoly` and `NdPPoly` to fits, and other calls that are not members.
struct PPolyAccess {
  static const SharedPPolyData& shared(const NdPPoly& polynomial) { return polynomial.pieces_; }
  static const SharedPPolyData& shared(const PPoly& polynomial) { return shared(polynomial.nd_); }
  static PPoly make(SharedPPolyData pieces, Extrapolate extrapolate, int axis) {
    return PPoly(NdPPoly(std::move(pieces), extrapolate), axis);
  }
};

/// New pieces on the executor's device, with coefficients that the maker still has to write.
struct BlankPPoly {
  BlankPPoly(Executor& executor, const Dims& shape, DType dtype,
             const std::vector<ArrayView>& breakpoints);

  std::shared_ptr<PPolyData> pieces;
  MutableArrayView coefficients;
};

/// Dense float64 on the executor's device: a copy in `storage`, unless the array can be borrowed.
ArrayView store_breakpoints(const Executor& executor, Storage& storage, const ArrayView& given,
                            bool may_borrow = false);

enum class Order : std::uint8_t { kAscending, kEither };

/// Checks the arrays, and copies or borrows them.
SharedPPolyData make_ppoly_data(std::string_view call, const ArrayView& coefficients,
                                const std::vector<ArrayView>& breakpoints, Order order,
                                const PPolyOptions& options, const Context& context);
/// Throws unless the numbers are finite and monotone.
void check_breakpoints(std::string_view call, std::string_view what, const std::vector<double>& x,
                       Order order);

SharedPPolyData copy_ppoly_data(const PPolyData& pieces, Device device, const Context& context);

/// Writes derivative `nu` at the points, which follow `leading` value axes in `out`.
void evaluate(const PPolyData& pieces, Extrapolate extrapolate, const Query& query,
              const Orders& nu, int leading, const MutableArrayView& out, const Context& context,
              InvalidPoints invalid_points = InvalidPoints::kMarked);
/// The transpose of that under `InvalidPoints::kZero`, into an array of the coefficients' shape.
void evaluate_transposed(const PPolyData& pieces, Extrapolate extrapolate, const Query& query,
                         const Orders& nu, int leading, const ArrayView& cotangent,
                         const MutableArrayView& out, const Context& context);

/// The lines along `axis` of coefficients with `rank` power axes. The output has the same axes, but
/// for the number of powers; or else it lacks the two that belong to `axis`.
PieceLines lines_along(int axis, int rank, const ArrayView& input, const MutableArrayView& output,
                       const ArrayView& breakpoints);

}  // namespace knotwork::detail
