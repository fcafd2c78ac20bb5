// Checks each kind of mapping, and turns it into a `WarpGeometry`'s field or matrix.
#include <numbers>
#include <utility>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/warp/geometry.h"
#include "core/views.h"

namespace knotwork {

namespace {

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
    // At odd multiples of 45 degrees, this matches SciPy's cosine and sine to the last bit, which
    // decides ties between two samples.
    const double within_turn = std::fmod(rotation.degrees, 360),
                 quarters = std::round(within_turn / 90);
    const double rest = (within_turn - 90 * quarters) * (std::numbers::pi / 180);
    cosine = std::cos(rest), sine = std::sin(rest);
    for (int k = 0; k < (int(quarters) & 3); ++k) sine = std::exchange(cosine, -sine);
  }
};

}  // namespace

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

void WarpGeometry::check_warped_axes(int count) const {
  if (count > kMaxGridRank)
    fail(executor_.call(), "at most ", kMaxGridRank, " axes can be warped, not ", count);
}

void WarpGeometry::check_equal_ranks() const {
  if (shapes_.from.size() != shapes_.to.size())
    fail(executor_.call(), "the output must have ", shapes_.from.size(), " axes, but has shape ",
         shapes_.to);
}

void WarpGeometry::take_field(const ArrayView& array, std::string_view what) {
  check_real(executor_.call(), what, array.dtype);
  check_device(executor_.call(), what, array.device, shapes_.device);
  check_warped_axes(rank());
  slope_shape_ = array.shape;
  source_.kind = align_ ? CoordinateSource::kNormalised : CoordinateSource::kIndices;
  field_ = executor_.input(array, needs_double(array.dtype) ? kFloat64 : kFloat32,
                           !needs_dense_points() || is_dense(array));
}

void WarpGeometry::take(const Coordinates& coordinates) {
  const Dims expected = concat({rank()}, shapes_.to);
  if (coordinates.array.shape != expected) {
    fail(executor_.call(), "the coordinates must have shape ", expected, ", but have ",
         coordinates.array.shape);
  }
  take_field(coordinates.array, "the coordinates");
}

void WarpGeometry::take(const SamplingGrid& grid) {
  const Dims& shape = grid.array.shape;
  if (shapes_.from.size() < 3 || shape.size() < 2 || shape[0] != shapes_.from[0] ||
      shape.back() != shapes_.from.size() - 2) {
    fail(executor_.call(),
         "an input (N, C, ...) with d more axes needs a grid (N, ..., d), but they ",
         "have shapes ", shapes_.from, " and ", shape);
  }
  const Dims expected = concat(shapes_.from.slice(0, 2), shape.slice(1, shape.size() - 1));
  if (shapes_.to != expected)
    fail(executor_.call(), "the output must have shape ", expected, ", not ", shapes_.to);
  if (grid.align && grid.align != Align::kCenters && grid.align != Align::kCorners)
    fail(executor_.call(), "a grid is aligned by centres or by corners");
  kept_ = 2, batch_axes_ = mapped_axes_ = 1, form_ = kGrid, align_ = grid.align;
  take_field(grid.array, "the grid");
}

void WarpGeometry::take(const Affine& affine) {
  const std::string_view call = executor_.call();
  if (!affine.axes.empty()) {
    const auto listed = listed_axes(call, affine.axes, shapes_.from.size());
    AxisList<int> warped;
    for (int a = 0; a < shapes_.from.size(); ++a) {
      if (listed[a]) warped.push_back(a);
    }
    keep_other_axes(warped);
  }
  check_warped_axes(std::max(rank(), point_rank()));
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

  MutableArrayView rows(source_.matrix[0], {rank(), 1 + kMaxGridRank});
  for (const auto& [what, array] :
       {std::pair("the matrix", matrix), std::pair("the offset", offset)}) {
    check_real(call, what, array.dtype);
    if (!array.device.is_cuda()) continue;
    check_device(call, what, array.device, shapes_.device);
    if (executor_.device().is_cuda() && !device_matrices_.memory) {
      device_matrices_ = executor_.scratch(rows.shape, kFloat64);
      fill_with_zeros(executor_, rows = device_matrices_.view);
      source_.matrices = static_cast<const CoordinateSource::MatrixRow*>(rows.data);
    }
  }
  MutableArrayView rates = narrow(rows, 1, 1 + unit_axes(point_rank()), point_rank());
  if (is_diagonal) rates = {rates.data, kFloat64, {rank()}, {rates.strides[0] + 1}, rates.device};
  copy(matrix, rates, executor_.context());
  if (affine.offset) copy(broadcast(offset, {rank()}), select(rows, 1, 0), executor_.context());
}

void WarpGeometry::take_diagonal(const std::vector<double>& diagonal,
                                 const std::vector<double>& offsets) {
  check_equal_ranks();
  take(Affine{diagonal, offsets});
}

void WarpGeometry::take(const Shift& shift) {
  if (shift.by.size() != shapes_.from.size()) {
    fail(executor_.call(), "the shift must have one entry for each of ", shapes_.from.size(),
         " axes, but has ", shift.by.size());
  }
  std::vector<double> offsets;
  for (const double by : shift.by) offsets.push_back(-by);
  take_diagonal(std::vector(offsets.size(), 1.0), offsets);
}

void WarpGeometry::take(const Zoom& zoom) {
  if (zoom.align != Align::kCorners && zoom.align != Align::kCenters)
    fail(executor_.call(), "a zoom is aligned by centres or by corners");
  std::vector<double> steps, offsets;
  for (int a = 0; a < std::min(shapes_.from.size(), shapes_.to.size()); ++a) {
    const bool by_corners = zoom.align == Align::kCorners;
    const auto length = double(shapes_.from[a]), count = double(shapes_.to[a]);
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
  const auto [first, second, cosine, sine] = Turn(executor_.call(), rotation, shapes_.from.size());
  check_equal_ranks();
  const auto middle = [](std::int64_t length) { return double(length - 1) / 2; };
  const double y = middle(shapes_.to[first]), x = middle(shapes_.to[second]);
  const double matrix[] = {cosine, sine, -sine, cosine};
  const double offsets[] = {middle(shapes_.from[first]) - std::fma(cosine, y, sine * x),
                            middle(shapes_.from[second]) - std::fma(-sine, y, cosine * x)};
  take(Affine{{&matrix[0], {2, 2}}, ArrayView(&offsets[0], {2}), {first, second}});
}

}  // namespace knotwork
