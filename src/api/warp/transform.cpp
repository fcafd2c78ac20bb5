// Checks a `Transform`, and turns it into a `WarpGeometry`'s field and matrices.
#include "api/checks.h"
#include "api/warp/geometry.h"
#include "core/views.h"
#include "core/warp/pack_matrices.h"

namespace knotwork {

void WarpGeometry::take(const Transform& transform) {
  const std::string_view call = executor_.call();
  const Dims &from = shapes_.from, &to = shapes_.to;
  const auto& [axes, matrix, coordinates, displacement] = transform;
  if (coordinates ? matrix || displacement : !matrix && !displacement)
    fail(call, "give either coordinates, or else a matrix, a displacement or both");
  check_equal_ranks();
  listed_axes(call, axes, from.size());
  AxisList<int> warped;
  for (int a = 0; a < (axes.empty() ? from.size() : axes.size()); ++a)
    warped.push_back(axes.empty() ? a : checked_axis(call, axes[a], from.size()));
  const int count = warped.size();
  check_warped_axes(count);
  Dims points;
  for (const int axis : warped) points.push_back(to[axis]);
  points.push_back(count);

  const char* const hint = axes.empty() ? "; `axes` says which to warp" : "";
  if (matrix) {
    const int rank = matrix->rank();
    if (rank < 2 || matrix->shape.back() != count + 1 ||
        (matrix->shape[rank - 2] != count && matrix->shape[rank - 2] != count + 1)) {
      fail(call, "for ", count, " warped axes, the matrix must have shape ", Dims{count, count + 1},
           " or ", Dims{count + 1, count + 1}, ", but has ", matrix->shape, hint);
    }
    mapped_axes_ = checked_batch_axes("the matrix", *matrix, 2, warped);
  }
  const std::optional<ArrayView>& field = coordinates ? coordinates : displacement;
  const char* const what = coordinates ? "the coordinates" : "the displacement";
  if (field) {
    if (field->rank() <= count ||
        field->shape.slice(field->rank() - count - 1, field->rank()) != points)
      fail(call, "for ", count, " warped axes, ", what, " must have shape ", points, ", not ",
           field->shape, hint);
    mapped_axes_ = std::max(mapped_axes_, checked_batch_axes(what, *field, count + 1, warped));
  }
  batch_axes_ = mapped_axes_;
  slope_shape_ = concat(from.slice(0, mapped_axes_), points);

  const Dims& layout = shapes_.layout;
  is_reversed_ = !layout.empty() && to[warped[0]] > 1 && to[warped.back()] > 1 &&
                 std::abs(layout[warped[0]]) < std::abs(layout[warped.back()]);
  if (is_reversed_) std::ranges::reverse(warped);
  form_ = kCoordinatesLast;
  keep_other_axes(warped);

  if (matrix) take_matrices(*matrix);
  if (!field) return;
  check_device(call, what, field->device, shapes_.device);
  const Input converted = executor_.input(*field, needs_double(field->dtype) ? kFloat64 : kFloat32);
  const ArrayView spread = over_batch(converted.view, count + 1);
  field_ = merged_stride(spread, 0, mapped_axes_) ? Input{converted.memory, spread}
                                                  : executor_.input(spread, spread.dtype, false);
  source_.kind = coordinates ? source_.kIndices
                 : matrix    ? source_.kDisplacedMatrix
                             : source_.kDisplacements;
  for (int a = 0; a < count && !matrix; ++a) source_.matrix[a][1 + unit_axes(count) + a] = 1;
}

/// The number of an array's leading axes, before its last `own_axes`.
int WarpGeometry::checked_batch_axes(std::string_view what, const ArrayView& array, int own_axes,
                                     const AxisList<int>& warped) const {
  check_real(executor_.call(), what, array.dtype);
  const int count = array.rank() - own_axes;
  for (int a = 0; a < count; ++a) {
    if (a >= shapes_.from.size() || std::ranges::count(warped, a) > 0) {
      fail(executor_.call(), "the leading axes of ", what, ", of shape ", array.shape,
           ", run over the first axes of the input, but axis ", a, " is warped");
    }
    if (array.shape[a] != shapes_.from[a] && array.shape[a] != 1) {
      fail(executor_.call(), "the batch of ", what, " is ", array.shape.slice(0, count),
           ", but that of the input is ",
           shapes_.from.slice(0, std::min(count, shapes_.from.size())));
    }
  }
  return count;
}

/// Broadcasts an array's leading axes to those that the mapping runs over, or to a chunk of them.
ArrayView WarpGeometry::over_batch(ArrayView array, int own_axes) const {
  while (array.rank() < mapped_axes_ + own_axes)
    array = with_unit_axis(array, array.rank() - own_axes);
  array = broadcast(array, concat(shapes_.from.slice(0, mapped_axes_),
                                  array.shape.slice(mapped_axes_, array.rank())));
  for (int a = 0; shapes_.chunk && a < mapped_axes_; ++a)
    array = narrow(array, a, shapes_.chunk->first[a], shapes_.chunk->shape[a]);
  return array;
}

void WarpGeometry::take_matrices(const ArrayView& given) {
  if (given.device.is_cuda())
    check_device(executor_.call(), "the matrix", given.device, shapes_.device);
  const bool packs_on_gpu = given.device.is_cuda() && executor_.device().is_cuda();
  const Input at_hand =
      given.device.is_cuda() ? executor_.input(given, given.dtype) : Input{nullptr, given};
  const bool is_single = element_count(given.shape.slice(0, given.rank() - 2)) == 1;
  const ArrayView matrix =
      is_single ? trailing_axes(at_hand.view, given.rank() - 2) : over_batch(at_hand.view, 2);
  const int leading = matrix.rank() - 2;
  PackMatrices packing{matrix.data,
                       matrix.dtype,
                       LoopNest<1>(matrix.shape.slice(0, leading), matrix.strides),
                       matrix.strides[leading],
                       matrix.strides.back(),
                       rank(),
                       int(matrix.shape[leading]),
                       is_reversed_};
  source_.is_projective = packing.rows > rank();
  source_.batch_rows = is_single ? 0 : packing.rows;
  if (packing.items() == 0) return;
  const Dims packed{packing.items(), 1 + kMaxGridRank};
  if (packs_on_gpu) {
    device_matrices_ = executor_.scratch(packed, kFloat64);
    source_.matrices = packing.packed =
        static_cast<CoordinateSource::MatrixRow*>(device_matrices_.view.data);
    if constexpr (kHasCuda) cuda::run(packing, executor_.context().stream);
    return;
  }

  if (!is_single) host_matrices_.resize(packing.items());
  packing.packed = is_single ? source_.matrix : &host_matrices_[0].of;
  for (std::int64_t item = 0; item < packing.items(); ++item) packing(item);
  const CoordinateSource::MatrixRow unit_divisor = {1};
  bool is_affine = true;
  for (std::int64_t item = rank(); source_.is_projective && item < packing.items();
       item += packing.rows)
    is_affine &= std::ranges::equal(packing.packed[item], unit_divisor);
  source_.is_projective = !is_affine;
  if (is_single) return;
  source_.matrices = packing.packed;
  if (!executor_.device().is_cuda()) return;
  device_matrices_ = executor_.copy_of({&packing.packed[0][0], packed}, kFloat64);
  source_.matrices = static_cast<const CoordinateSource::MatrixRow*>(device_matrices_.view.data);
}

}  // namespace knotwork
