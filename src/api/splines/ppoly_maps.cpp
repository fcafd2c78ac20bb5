#include "api/splines/ppoly_data.h"
#include "knotwork/linear_maps.h"

namespace knotwork {

namespace {

detail::PPolyData with_coefficients(detail::PPolyData data, const ArrayView& c) {
  const ArrayView& own = data.coefficients;
  if (c.shape != own.shape || c.dtype != own.dtype || c.device != own.device) {
    fail(data.call, "coefficients and their gradient must be ", own.dtype, " of shape ", own.shape,
         " on ", own.device, ", but are ", c.dtype, " of shape ", c.shape, " on ", c.device);
  }
  data.coefficients = c;
  return data;
}

Query query_of(const detail::PPolyData& data, const Points& points, bool is_elementwise) {
  return is_elementwise ? Query(data.call, points, 1, data.device(), true) : data.query(points);
}

}  // namespace

PPolyMaps::PPolyMaps(const NdPPoly& polynomial)
    : data_(detail::PPolyAccess::shared(polynomial)), extrapolate_(polynomial.extrapolate()) {}

PPolyMaps::PPolyMaps(const PPoly& polynomial)
    : data_(detail::PPolyAccess::shared(polynomial)),
      extrapolate_(polynomial.extrapolate()),
      axis_(polynomial.axis()),
      is_elementwise_(true) {}

void PPolyMaps::sample(const ArrayView& coefficients, const Points& points, const Orders& nu,
                       const MutableArrayView& out, const Context& context) const {
  evaluate(with_coefficients(*data_, coefficients), extrapolate_,
           query_of(*data_, points, is_elementwise_), nu, axis_, out, context,
           InvalidPoints::kZero);
}

void PPolyMaps::splat(const ArrayView& cotangent, const Points& points, const Orders& nu,
                      const MutableArrayView& out, const Context& context) const {
  evaluate_transposed(with_coefficients(*data_, out), extrapolate_,
                      query_of(*data_, points, is_elementwise_), nu, axis_, cotangent, out,
                      context);
}

}  // namespace knotwork
