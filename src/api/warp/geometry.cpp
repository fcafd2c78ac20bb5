#include "api/warp/geometry.h"

#include "core/views.h"

namespace knotwork {

namespace {

Dims in_order(int rank) {
  Dims order;
  for (int a = 0; a < rank; ++a) order.push_back(a);
  return order;
}

}  // namespace

Edge edge_of(Boundary boundary) {
  constexpr Edge kEdges[] = {Edge::kMirror,  Edge::kConstant, Edge::kClamp, Edge::kMirror,
                             Edge::kReflect, Edge::kWrap,     Edge::kMirror};
  return kEdges[int(boundary)];
}

WarpGeometry::WarpGeometry(const Executor& executor, const Mapping& mapping, const Dims& from,
                           const Dims& to, Device device, bool may_simplify)
    : executor_(executor),
      from_(from),
      to_(to),
      device_(device),
      input_order_(in_order(from.size())),
      output_order_(in_order(to.size())) {
  if (from.empty()) fail(executor.call(), "the input must have at least one axis");
  std::visit([&](const auto& chosen) { take(chosen); }, mapping);
  if (field_) return;
  slope_shape_ = {rank()};
  for (int b = kept_; b < to.size(); ++b) slope_shape_.push_back(to[int(output_order_[b])]);
  if (may_simplify && source_.kind == source_.kMatrix && from.size() == to.size()) simplify();
}

void WarpGeometry::keep_other_axes(const AxisList<int>& warped) {
  input_order_ = {};
  for (int a = 0; a < from_.size(); ++a) {
    if (std::ranges::count(warped, a) > 0) continue;
    if (to_.size() != from_.size() || to_[a] != from_[a]) {
      fail(executor_.call(), "axis ", a, " is not warped, so shape ", from_, " cannot become ",
           to_);
    }
    input_order_.push_back(a);
  }
  kept_ = input_order_.size();
  input_order_.append(warped);
  if (kept_ > 0) output_order_ = input_order_;
}

void WarpGeometry::simplify() {
  const int count = rank(), first = 1 + unit_axes(count);
  AxisList<int> rows, warped;
  for (int a = 0; a < count; ++a) {
    const int axis = int(input_order_[kept_ + a]);
    bool is_unchanged = source_.matrix[a][0] == 0 && from_[axis] == to_[axis];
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

bool WarpGeometry::can_flatten(const ArrayView& ordered) const {
  return is_grid_ || merged_stride(ordered, 0, kept_);
}

template <typename View>
View WarpGeometry::flattened(const View& ordered) const {
  if (is_grid_) return ordered;
  const int end = ordered.rank();
  const std::int64_t stride = merged_stride(ordered, 0, kept_).value_or(0);
  return {
      ordered.data, ordered.dtype,
      concat({1, element_count(ordered.shape.slice(0, kept_))}, ordered.shape.slice(kept_, end)),
      concat({0, stride}, ordered.strides.slice(kept_, end)), ordered.device};
}
template ArrayView WarpGeometry::flattened(const ArrayView&) const;
template MutableArrayView WarpGeometry::flattened(const MutableArrayView&) const;

template <typename View>
View WarpGeometry::as_field(const View& stored) const {
  if (!is_grid_) return with_unit_axis(stored, 0);
  return flip(rotate_axes(stored, 1, stored.rank() - 1, stored.rank()), 1);
}
template MutableArrayView WarpGeometry::as_field(const MutableArrayView&) const;

bool WarpGeometry::may_overlap(const ArrayView& array) const {
  return field_ && knotwork::may_overlap(field_->view, array);
}

AxisChunks WarpGeometry::narrow_to(const OutputChunk& chunk, double reach, Beyond beyond) {
  if (source_.kind != source_.kMatrix) fail(executor_.call(), "a chunk needs a matrix on the host");
  AxisChunks reads(from_.size());
  for (const std::int64_t axis : input_order_.slice(0, kept_))
    reads[axis] =
        AxisChunk::of_run(chunk.first[int(axis)], chunk.first[int(axis)] + chunk.shape[int(axis)]);
  const int unused = unit_axes(point_rank());
  for (int a = 0; a < rank(); ++a) {
    double low = source_.matrix[a][0], high = low;
    for (int b = 0; b < point_rank(); ++b) {
      const int axis = int(output_order_[kept_ + b]);
      const double rate = source_.matrix[a][1 + unused + b];
      const double first = source_.first_point[unused + b] = double(chunk.first[axis]);
      const double last = first + double(chunk.shape[axis] - 1);
      low += (rate < 0 ? last : first) * rate;
      high += (rate < 0 ? first : last) * rate;
    }
    const int axis = int(input_order_[kept_ + a]);
    reads[axis] = AxisChunk::around(low, high, reach, from_[axis], beyond);
    source_.origin[a] = double(reads[axis].origin);
  }
  return reads;
}

bool WarpGeometry::is_warped(int axis) const {
  return std::ranges::find(input_order_, axis) >= input_order_.begin() + kept_;
}

WarpScale<double> WarpGeometry::scale(std::int64_t length) const {
  if (!align_) return {1, 0, 0, 0};
  const bool by_corners = align_ == Align::kCorners;
  return {double(length - by_corners) / 2, by_corners ? 0 : -0.5, 0, 0};
}

void WarpGeometry::describe(WarpProblem& problem, const ArrayView& output,
                            const ArrayView* slopes) const {
  problem.source = source_;
  const ArrayView field = field_ ? as_field(field_->view) : output;
  if (field_) problem.source.field = images_of(field);

  // The axes of points, from the innermost. Those of stored coordinates are merged where they are
  // short, or too many.
  constexpr std::int64_t kShort = 32;
  detail::FixedVector<PointAxis, kMaxArrayRank> axes;
  for (int b = output.rank() - 1; b >= 2; --b) {
    const PointAxis axis{output.shape[b], output.strides[b], field_ ? field.strides[b] : 0,
                         slopes ? slopes->strides[b] : 0};
    if (field_ && axis.extent == 1) continue;
    if (field_ && !axes.empty()) {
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
