#include "api/arrays/copy.h"
#include "api/splines/bspline_data.h"

namespace knotwork {

namespace {

using detail::BSplineData;
using detail::SharedBSplineData;
using detail::Surplus;

constexpr std::string_view kNdBSpline = "NdBSpline";

/// Zero, with degree 0 along one axis: what any derivative past the degree is.
SharedBSplineData vanish_along(const BSplineData& spline, int axis, const Context& context) {
  Executor executor(kNdBSpline, spline.device(), context);
  executor.use(spline.storage);
  Dims shape = spline.coefficients.shape;
  shape[axis] = spline.knots[axis].shape[0] - 1;
  Orders degrees = spline.degrees;
  degrees[axis] = 0;
  const detail::BlankBSpline result(executor, shape, spline.coefficients.dtype, spline.knots,
                                    degrees);
  fill_with_zeros(executor, result.coefficients);
  return result.spline;
}

}  // namespace

NdBSpline::NdBSpline(const std::vector<ArrayView>& knots, const ArrayView& coefficients,
                     const Orders& degrees, const PPolyOptions& options, const Context& context)
    : NdBSpline(make_bspline_data(kNdBSpline, knots, coefficients, degrees, Surplus::kRefused,
                                  options, context),
                options.extrapolate) {}

void NdBSpline::derivative_at(const Points& points, const Orders& nu, const MutableArrayView& out,
                              const Context& context) const {
  evaluate(*spline_, extrapolate_, Query(kNdBSpline, points, rank(), device(), false), nu, 0, out,
           context);
}

Dims NdBSpline::result_shape(const Points& points) const {
  return Query(kNdBSpline, points, rank(), device(), false).result_shape(value_shape(), 0);
}

NdBSpline NdBSpline::derivative(const Orders& nu, const Context& context) const {
  check_orders(kNdBSpline, nu, rank());
  SharedBSplineData result = spline_;
  for (int a = 0; a < rank(); ++a) {
    if (nu[a] > degrees()[a]) {
      result = vanish_along(*result, a, context);
    } else if (nu[a] > 0) {
      result = differentiate(result, a, nu[a], Surplus::kRefused, context);
    }
  }
  // The arrays may be borrowed, and a result must not follow later changes to them.
  return {result == spline_ ? copy_bspline_data(*spline_, device(), context) : result,
          extrapolate_};
}

const Orders& NdBSpline::degrees() const { return spline_->degrees; }
DType NdBSpline::dtype() const { return spline_->coefficients.dtype; }
Device NdBSpline::device() const { return spline_->device(); }
Dims NdBSpline::value_shape() const { return spline_->value_shape(); }

std::vector<Array> NdBSpline::arrays() const {
  std::vector<Array> all = {Storage::as_array(spline_->storage, spline_->coefficients)};
  for (const ArrayView& axis : spline_->knots)
    all.push_back(Storage::as_array(spline_->storage, axis));
  return all;
}

ArrayView NdBSpline::coefficients(const Context& context) const {
  Executor(spline_->call, device(), context).lend(spline_->storage);
  return spline_->coefficients;
}

ArrayView NdBSpline::knots(int axis, const Context& context) const {
  if (axis < 0 || axis >= rank()) fail(kNdBSpline, "axis ", axis, " is not among the ", rank());
  Executor(spline_->call, device(), context).lend(spline_->storage);
  return spline_->knots[axis];
}

}  // namespace knotwork
