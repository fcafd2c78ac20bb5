#include "api/sample/query.h"

#include "api/checks.h"
#include "core/views.h"

namespace knotwork {

namespace {

const Points::Arrays kNoArrays;

Dims joint_shape(std::string_view call, const Dims& a, const Dims& b) {
  const std::optional<Dims> shape = broadcast_shape(a, b);
  if (!shape) {
    fail(call, "coordinate arrays must broadcast together, but have shapes ", a, " and ", b);
  }
  return *shape;
}

}  // namespace

Query::Query(std::string_view call, const Points& points, int rank, Device device, bool elementwise)
    : arrays_(detail::PointsAccess::arrays(points)),
      rank_(rank),
      rows_(!detail::PointsAccess::is_per_axis(points) && !elementwise) {
  if (detail::PointsAccess::is_per_axis(points) && arrays_.size() != rank) {
    fail(call, "points must have ", rank, " coordinates, but ", arrays_.size(),
         " arrays were given");
  }
  for (const ArrayView& array : arrays_) {
    check_real(call, "points", array.dtype);
    if (array.rank() > 0 || array.device.is_cuda())
      check_device(call, "points", array.device, device);
    if (array.shape != shape_) shape_ = joint_shape(call, shape_, array.shape);
  }
  if (rows_) {
    if (shape_.empty() || shape_.back() != rank) {
      fail(call, "points must have shape (..., ", rank, "), but have shape ", shape_);
    }
    shape_.erase(shape_.size() - 1);
  }
}

Query::Query(const Dims& shape, int rank)
    : arrays_(kNoArrays), rank_(rank), rows_(false), shape_(shape) {}

Dims Query::result_shape(const Dims& value_shape, int leading) const {
  Dims shape = value_shape.slice(0, leading);
  shape.append(shape_);
  shape.append(value_shape.slice(leading, value_shape.size()));
  return shape;
}

ArrayView Query::coordinates(int axis) const {
  return rows_ ? select(arrays_[0], shape_.size(), axis) : arrays_[axis];
}

bool Query::may_overlap(const ArrayView& other) const {
  return std::any_of(arrays_.begin(), arrays_.end(),
                     [&](const ArrayView& array) { return knotwork::may_overlap(array, other); });
}

void check_orders(std::string_view call, const Orders& nu, int rank) {
  if (nu.size() != rank) fail(call, "nu must have ", rank, " entries, but has ", nu.size());
  for (const int order : nu) {
    if (order < 0)
      fail(call, "an order of derivative in nu cannot be negative, but one is ", order);
  }
}

}  // namespace knotwork
