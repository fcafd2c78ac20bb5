#include "api/warp_geometry.h"

#include <numbers>

#include "api/checks.h"
#include "api/copy.h"
#include "core/views.h"

namespace knotwork {

namespace {

Dims in_order(int rank) {
  Dims order;
  for (int a = 0; a < rank; ++a) order.push_back(a);
  return order;
}

/// A rotation's axes in ascending order, and its cosine and sine, which are exact at right angles.
struct Turn {
  int first, second;
  double cosine, sine;

  Turn(std::string_view call, const Rotation& rotation, int rank)
      : first(checked_axis(call, rotation.axes[0], rank)),
        second(checked_axis(call, rotation.axes[1], rank)) {
    if (first == second) fail(call, "a rotation needs two axes, but both are ", first);
    if (first > second) std::swap(first, second);
    if (!std::isfinite(rotation.degrees))
      fail(call, "the angle must be finite, but is ", rotation.degrees);
    // At odd multiples of 45 degrees, this gives the last bits of SciPy's, which ties show.
    const double within_turn = std::fmod(rotation.degrees, 360),
                 quarters = std::round(within_turn / 90);
    const double rest = (within_turn - 90 * quarters) * (std::numbers::pi / 180);
    cosine = std::cos(rest), sine = std::sin(rest);
    for (int k = 0; k < (int(quarters) & 3); ++k) sine = std::exchange(cosine, -sine);
  }
};

}  // namespace

Edge edge_of(Boundary boundary) {
  constexpr Edge kEdges[] = {Edge::kMirror,  Edge::kConstant, Edge::kClamp, Edge::kMirror,
                             Edge::kReflect, Edge::kWrap,     Edge::kMirror};
  return kEdges[int(boundary)];
}

Dims rotated_shape(const Dims& shape, const Rotation& rotation) {
  const Turn turn("rotate", rotation, shape.size());
  const auto side = [&](int own, int other) {
    return std::llround(double(shape[own]) * std::abs(turn.cosine) +
                        double(shape[other]) * std::abs(turn.sine));
  };
  Dims result = shape;
  result[turn.first] = side(turn.first, turn.second);
  result[turn.second] = side(turn.second, turn.first);
  return result;
}

WarpGeometry::WarpGeometry(const Queue& queue, const Mapping& mapping, const Dims& from,
                           const Dims& to, Device device, bool may_simplify)
    : queue_(queue),
      from_(from),
      to_(to),
      device_(device),
      input_order_(in_order(from.size())),
      output_order_(in_order(to.size())),
      matrix_{} {
  if (from.empty()) fail(queue.call(), "the input must have at least one axis");
  std::visit([&](const auto& chosen) { take(chosen); }, mapping);
  if (field_) return;
  slope_shape_ = {rank()};
  for (int b = kept_; b < to.size(); ++b) slope_shape_.push_back(to[int(output_order_[b])]);
  if (may_simplify && !remote_matrix_.memory && from.size() == to.size()) simplify();
}

void WarpGeometry::take_field(const ArrayView& array, std::string_view what) {
  check_real(queue_.call(), what, array.dtype);
  check_device(queue_.call(), what, array.device, device_);
  if (rank() > kMaxGridRank)
    fail(queue_.call(), "at most ", kMaxGridRank, " axes can be warped, not ", rank());
  slope_shape_ = array.shape;
  field_ = queue_.input(array, needs_double(array.dtype) ? kFloat64 : kFloat32,
                        point_rank() <= kTunedPointRank || is_dense(array));
}

void WarpGeometry::take(const Coordinates& coordinates) {
  const Dims expected = concat({rank()}, to_);
  if (coordinates.array.shape != expected) {
    fail(queue_.call(), "the coordinates must have shape ", expected, ", but have ",
         coordinates.array.shape);
  }
  take_field(coordinates.array, "the coordinates");
}

void WarpGeometry::take(const SamplingGrid& grid) {
  const Dims& shape = grid.array.shape;
  if (from_.size() < 3 || shape.size() < 2 || shape[0] != from_[0] ||
      shape.back() != from_.size() - 2) {
    fail(queue_.call(), "an input (N, C, ...) with d more axes needs a grid (N, ..., d), but they ",
         "have shapes ", from_, " and ", shape);
  }
  const Dims expected = concat(from_.slice(0, 2), shape.slice(1, shape.size() - 1));
  if (to_ != expected) fail(queue_.call(), "the output must have shape ", expected, ", not ", to_);
  if (grid.align && grid.align != Align::kCenters && grid.align != Align::kCorners)
    fail(queue_.call(), "a grid is aligned by centres or by corners");
  kept_ = 2, is_grid_ = true, align_ = grid.align;
  take_field(grid.array, "the grid");
}

void WarpGeometry::keep_other_axes(const ResizeOptions::List<int>& warped) {
  input_order_ = {};
  for (int a = 0; a < from_.size(); ++a) {
    if (std::ranges::count(warped, a) > 0) continue;
    if (to_.size() != from_.size() || to_[a] != from_[a]) {
      fail(queue_.call(), "axis ", a, " is not warped, so shape ", from_, " cannot become ", to_);
    }
    input_order_.push_back(a);
  }
  kept_ = input_order_.size();
  input_order_.append(warped);
  if (kept_ > 0) output_order_ = input_order_;
}

void WarpGeometry::take(const Affine& affine) {
  const std::string_view call = queue_.call();
  if (!affine.axes.empty()) {
    const auto listed = listed_axes(call, affine.axes, from_.size());
    ResizeOptions::List<int> warped;
    for (int a = 0; a < from_.size(); ++a) {
      if (listed[a]) warped.push_back(a);
    }
    keep_other_axes(warped);
  }
  if (std::max(rank(), point_rank()) > kMaxGridRank)
    fail(call, "at most ", kMaxGridRank, " axes can be warped, not ",
         std::max(rank(), point_rank()));
  const ArrayView& matrix = affine.matrix;
  const bool is_diagonal = matrix.shape == Dims{rank()} && rank() == point_rank();
  if (!is_diagonal && matrix.shape != Dims{rank(), point_rank()}) {
    fail(call, "the matrix must have shape ", Dims{rank(), point_rank()}, ", but has ",
         matrix.shape);
  }
  const double zero = 0;
  const ArrayView offset = affine.offset.value_or(ArrayView(&zero, Dims{}));
  if (offset.rank() > 0 && offset.shape != Dims{rank()})
    fail(call, "the offset must have shape ", Dims{rank()}, ", but has ", offset.shape);

  MutableArrayView rows(matrix_[0], {rank(), 1 + kMaxGridRank});
  for (const auto& [what, array] :
       {std::pair("the matrix", matrix), std::pair("the offset", offset)}) {
    check_real(call, what, array.dtype);
    if (!array.device.is_cuda()) continue;
    check_device(call, what, array.device, device_);
    if (queue_.device().is_cuda() && !remote_matrix_.memory) {
      remote_matrix_ = queue_.scratch(rows.shape, kFloat64);
      fill_with_zeros(queue_, rows = remote_matrix_.view);
    }
  }
  // Axes of length 1 come first, to make up the three that a problem has.
  MutableArrayView rates =
      narrow(rows, 1, 1 + std::max(kTunedPointRank - point_rank(), 0), point_rank());
  if (is_diagonal) rates = {rates.data, kFloat64, {rank()}, {rates.strides[0] + 1}, rates.device};
  copy(matrix, rates, queue_.context());
  if (affine.offset) copy(broadcast(offset, {rank()}), select(rows, 1, 0), queue_.context());
}

void WarpGeometry::take_diagonal(const std::vector<double>& diagonal,
                                 const std::vector<double>& offsets) {
  if (from_.size() != to_.size())
    fail(queue_.call(), "the output must have ", from_.size(), " axes, but has shape ", to_);
  take(Affine{diagonal, offsets});
}

void WarpGeometry::take(const Shift& shift) {
  if (shift.by.size() != from_.size()) {
    fail(queue_.call(), "the shift must have one entry for each of ", from_.size(),
         " axes, but has ", shift.by.size());
  }
  std::vector<double> offsets;
  for (const double by : shift.by) offsets.push_back(-by);
  take_diagonal(std::vector(offsets.size(), 1.0), offsets);
}

void WarpGeometry::take(const Zoom& zoom) {
  if (zoom.align != Align::kCorners && zoom.align != Align::kCenters)
    fail(queue_.call(), "a zoom is aligned by centres or by corners");
  std::vector<double> steps, offsets;
  for (int a = 0; a < std::min(from_.size(), to_.size()); ++a) {
    const bool by_corners = zoom.align == Align::kCorners;
    const auto length = double(from_[a]), count = double(to_[a]);
    double step = count > by_corners ? (length - by_corners) / (count - by_corners) : 1;
    // Outputs that lie on the end samples must not be rounded to beyond them.
    const double first = by_corners ? 0 : (count / length - 1) / 2, last = count - 1 - first;
    while (length > 0 && first == std::floor(first) && last > first &&
           last * step - first * step > length - 1)
      step = std::nextafter(step, 0);
    steps.push_back(step);
    offsets.push_back(-first * step);
  }
  take_diagonal(steps, offsets);
}

void WarpGeometry::take(const Rotation& rotation) {
  const auto [first, second, cosine, sine] = Turn(queue_.call(), rotation, from_.size());
  if (from_.size() != to_.size())
    fail(queue_.call(), "the output must have ", from_.size(), " axes, but has shape ", to_);
  const auto middle = [](std::int64_t length) { return double(length - 1) / 2; };
  const double y = middle(to_[first]), x = middle(to_[second]);
  const double matrix[] = {cosine, sine, -sine, cosine};
  const double offsets[] = {middle(from_[first]) - std::fma(cosine, y, sine * x),
                            middle(from_[second]) - std::fma(-sine, y, cosine * x)};
  take(Affine{{&matrix[0], {2, 2}}, ArrayView(&offsets[0], {2}), {first, second}});
}

void WarpGeometry::simplify() {
  const int count = rank(), first = 1 + std::max(kTunedPointRank - count, 0);
  ResizeOptions::List<int> rows, warped;
  for (int a = 0; a < count; ++a) {
    const int axis = int(input_order_[kept_ + a]);
    bool is_left = matrix_[a][0] == 0 && from_[axis] == to_[axis];
    for (int b = 0; b < count; ++b)
      is_left &= matrix_[a][first + b] == (a == b) && matrix_[b][first + a] == (a == b);
    if (is_left && !(rows.empty() && a == count - 1)) continue;
    rows.push_back(a);
    warped.push_back(axis);
  }
  keep_other_axes(warped);
  for (int a = 0; a < rank(); ++a) {
    WarpProblem::MatrixRow row = {matrix_[rows[a]][0]};
    for (int b = 0; b < rank(); ++b)
      row[1 + std::max(kTunedPointRank - rank(), 0) + b] = matrix_[rows[a]][first + rows[b]];
    std::ranges::copy(row, matrix_[a]);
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

Excerpts WarpGeometry::narrow_to(const ResultPiece& piece, double reach, Beyond beyond) {
  if (field_ || remote_matrix_.memory) fail(queue_.call(), "a piece needs a matrix on the host");
  Excerpts excerpts(from_.size());
  for (const std::int64_t axis : input_order_.slice(0, kept_))
    excerpts[axis] =
        Excerpt::of_run(piece.first[int(axis)], piece.first[int(axis)] + piece.shape[int(axis)]);
  const int unused = std::max(kTunedPointRank - point_rank(), 0);
  for (int a = 0; a < rank(); ++a) {
    double low = matrix_[a][0], high = low;
    for (int b = 0; b < point_rank(); ++b) {
      const int axis = int(output_order_[kept_ + b]);
      const double rate = matrix_[a][1 + unused + b];
      const double first = first_point_[unused + b] = double(piece.first[axis]);
      const double last = first + double(piece.shape[axis] - 1);
      low += (rate < 0 ? last : first) * rate;
      high += (rate < 0 ? first : last) * rate;
    }
    const int axis = int(input_order_[kept_ + a]);
    excerpts[axis] = Excerpt::around(low, high, reach, from_[axis], beyond);
    origin_[a] = double(excerpts[axis].origin);
  }
  return excerpts;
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
  problem.is_stored = field_.has_value();
  problem.is_normalised = align_.has_value();
  problem.is_matrix_remote = remote_matrix_.memory != nullptr;
  problem.remote_matrix = static_cast<const WarpProblem::MatrixRow*>(remote_matrix_.view.data);
  for (int a = 0; a < rank(); ++a) std::ranges::copy(matrix_[a], problem.matrix[a]);
  std::ranges::copy(first_point_, problem.first_point);
  std::ranges::copy(origin_, problem.origin);
  const ArrayView field = field_ ? as_field(field_->view) : output;
  if (field_) problem.field = {field.data, field.dtype, field.strides[0], field.strides[1]};

  // From the innermost. A field's axes are merged where they are short, or too many.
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
