#include "api/warp/geometry.h"

#include "core/views.h"

namespace knotwork {

namespace {

Dims in_order(int rank) {
  Dims order;
  for (int a = 0; a < rank; ++a) order.push_back(a);
  return order;
}

/// Makes one axis of those from `first` up to `last`, which may be none.
template <typename View>
View merged(const View& view, int first, int last) {
  const auto replaced = [&](const Dims& dims, std::int64_t own) {
    Dims result = dims.slice(0, first);
    result.push_back(own);
    return concat(result, dims.slice(last, dims.size()));
  };
  const std::int64_t length = element_count(view.shape.slice(first, last));
  return {view.data, view.dtype, replaced(view.shape, length),
          replaced(view.strides, length > 1 ? merged_stride(view, first, last).value_or(0) : 0),
          view.device};
}

}  // namespace

WarpGeometry::WarpGeometry(const Executor& executor, const Mapping& mapping,
                           const WarpShapes& shapes, GeometryNeeds needs)
    : executor_(executor),
      shapes_(shapes),
      needs_(needs),
      input_order_(in_order(shapes.from.size())),
      output_order_(in_order(shapes.to.size())) {
  const Dims &from = shapes.from, &to = shapes.to;
  if (from.empty()) fail(executor.call(), "the input must have at least one axis");
  std::visit([&](const auto& chosen) { take(chosen); }, mapping);
  unwarped_ = input_order_.slice(0, kept_);
  if (field_) return;
  if (form_ == kCoordinatesFirst) {
    slope_shape_ = {rank()};
    for (int b = kept_; b < to.size(); ++b) slope_shape_.push_back(to[int(output_order_[b])]);
  }
  if (needs.may_simplify && source_.is_affine() && !source_.matrices && from.size() == to.size())
    simplify();
  for (int b = 0; shapes.chunk && b < point_rank(); ++b)
    source_.first_point[unit_axes(point_rank()) + b] =
        double(shapes.chunk->first[int(output_order_[kept_ + b])]);
}

void WarpGeometry::keep_other_axes(const AxisList<int>& warped) {
  input_order_ = {};
  for (int a = 0; a < shapes_.from.size(); ++a) {
    if (std::ranges::count(warped, a) > 0) continue;
    if (shapes_.to.size() != shapes_.from.size() || shapes_.to[a] != shapes_.from[a]) {
      fail(executor_.call(), "axis ", a, " is not warped, so shape ", shapes_.from,
           " cannot become ", shapes_.to);
    }
    input_order_.push_back(a);
  }
  kept_ = input_order_.size();
  input_order_.append(warped);
  if (kept_ > 0 || form_ == kCoordinatesLast) output_order_ = input_order_;
}

void WarpGeometry::simplify() {
  const int count = rank(), first = 1 + unit_axes(count);
  AxisList<int> rows, warped;
  for (int a = 0; a < count; ++a) {
    const int axis = int(input_order_[kept_ + a]);
    bool is_unchanged = source_.matrix[a][0] == 0 && shapes_.from[axis] == shapes_.to[axis];
    for (int b = 0; b < count; ++b)
      is_unchanged &=
          source_.matrix[a][first + b] == (a == b) && source_.matrix[b][first + a] == (a == b);
    if (is_unchanged && !(rows.empty() && a == count - 1)) continue;
    rows.push_back(a);
    warped.push_back(axis);
  }
  keep_other_axes(warped);
  for (int a = 0; a < rank(); ++a) {
    CoordinateSource::MatrixRow row = {source_.matrix[rows[a]][0]};
    for (int b = 0; b < rank(); ++b)
      row[1 + unit_axes(rank()) + b] = source_.matrix[rows[a]][first + rows[b]];
    std::ranges::copy(row, source_.matrix[a]);
  }
}

void WarpGeometry::group_axes_for(const ArrayView& input, const ArrayView& output) {
  // Slopes are summed over channels, and not over the batch.
  if (mapped_axes_ > 0 || needs_.wants_slopes) return;
  const ArrayView from = permute(input, input_order_), to = permute(output, output_order_);
  for (batch_axes_ = 0; batch_axes_ < kept_; ++batch_axes_) {
    if (can_flatten(from) && can_flatten(to)) return;
  }
  batch_axes_ = 0;
}

bool WarpGeometry::can_flatten(const ArrayView& ordered) const {
  return merged_stride(ordered, 0, batch_axes_) && merged_stride(ordered, batch_axes_, kept_);
}

template <typename View>
View WarpGeometry::flattened(const View& ordered) const {
  return form_ == kGrid ? ordered : merged(merged(ordered, batch_axes_, kept_), 0, batch_axes_);
}
template ArrayView WarpGeometry::flattened(const ArrayView&) const;
template MutableArrayView WarpGeometry::flattened(const MutableArrayView&) const;

template <typename View>
View WarpGeometry::as_field(const View& stored) const {
  if (form_ == kCoordinatesFirst) return with_unit_axis(stored, 0);
  View field = form_ == kGrid ? stored : merged(stored, 0, mapped_axes_);
  field = rotate_axes(field, 1, field.rank() - 1, field.rank());
  if (is_reversed_) {
    std::reverse(field.shape.begin() + 2, field.shape.end());
    std::reverse(field.strides.begin() + 2, field.strides.end());
  }
  return form_ == kGrid || is_reversed_ ? flip(field, 1) : field;
}
template ArrayView WarpGeometry::as_field(const ArrayView&) const;
template MutableArrayView WarpGeometry::as_field(const MutableArrayView&) const;

bool WarpGeometry::may_overlap(const ArrayView& array) const {
  return field_ && knotwork::may_overlap(field_->view, array);
}

ArrayView WarpGeometry::spread_over_images(std::string_view what, ArrayView values) const {
  check_number(executor_.call(), what, values.dtype);
  if (values.device.is_cuda()) check_device(executor_.call(), what, values.device, shapes_.device);
  const Dims& from = shapes_.from;
  Dims images, shape = Dims::filled(from.size(), 1);
  for (const std::int64_t axis : unwarped_) images.push_back(shape[int(axis)] = from[int(axis)]);
  const bool has_all_axes = values.rank() == from.size();
  if (broadcast_shape(values.shape, has_all_axes ? shape : images) !=
      (has_all_axes ? shape : images)) {
    fail(executor_.call(), what,
         " must broadcast against the axes that are not warped, which have shape ", images,
         ", but has shape ", values.shape);
  }
  values = broadcast(values, has_all_axes ? shape : images);
  for (int axis = 0; axis < from.size(); ++axis) {
    const bool is_warped = std::ranges::count(unwarped_, axis) == 0;
    if (is_warped && !has_all_axes) values = with_unit_axis(values, axis);
    if (!is_warped && shapes_.chunk)
      values = narrow(values, axis, shapes_.chunk->first[axis], shapes_.chunk->shape[axis]);
  }
  return values;
}

WarpScale<double> WarpGeometry::scale(int a) const {
  if (!align_) return {1, 0, 0, 0, origins_[a]};
  const bool by_corners = align_ == Align::kCorners;
  const std::int64_t length = shapes_.from[int(input_order_[kept_ + a])];
  return {double(length - by_corners) / 2, by_corners ? 0 : -0.5, 0, 0, origins_[a]};
}

void WarpGeometry::describe(WarpProblem& problem, const ArrayView& output,
                            const ArrayView* slopes) const {
  problem.source = source_;
  const ArrayView field = field_ ? as_field(field_->view) : output;
  if (field_) problem.source.field = images_of(field);

  // The axes of points, from the innermost. Those of stored coordinates are merged where they are
  // short, or too many.
  constexpr std::int64_t kShort = 32;
  const bool may_merge = source_.is_stored() && !needs_.wants_neighbours;
  detail::FixedVector<PointAxis, kMaxArrayRank> axes;
  for (int b = output.rank() - 1; b >= 2; --b) {
    const PointAxis axis{output.shape[b], output.strides[b], field_ ? field.strides[b] : 0,
                         slopes ? slopes->strides[b] : 0};
    if (may_merge && axis.extent == 1) continue;
    if (may_merge && !axes.empty()) {
      PointAxis& inner = axes[axes.size() - 1];
      const bool merges = axis.output_stride == inner.extent * inner.output_stride &&
                          axis.field_stride == inner.extent * inner.field_stride &&
                          axis.slope_stride == inner.extent * inner.slope_stride;
      if (merges &&
          ((axes.size() == 1 && inner.extent < kShort) || axes.size() == kTunedPointRank)) {
        inner.extent *= axis.extent;
        continue;
      }
    }
    axes.push_back(axis);
  }
  while (axes.size() < kTunedPointRank) axes.push_back({});
  problem.point_rank = axes.size();
  std::ranges::reverse_copy(axes, problem.points);
}

}  // namespace knotwork
