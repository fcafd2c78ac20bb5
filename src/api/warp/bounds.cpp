// Finds the part of its input that a warp reads.
#include "api/checks.h"
#include "api/warp/geometry.h"
#include "core/views.h"

namespace knotwork {

std::span<const CoordinateSource::MatrixRow> WarpGeometry::host_rows() const {
  if (!host_matrices_.empty()) return {&host_matrices_[0].of, host_matrices_.size()};
  return {source_.matrix, source_.matrices ? 0 : std::size_t(rank() + source_.is_projective)};
}

std::span<const CoordinateSource::MatrixRow> WarpGeometry::affine_rows() const {
  return host_rows().first(source_.is_affine() ? host_rows().size() : 0);
}

/// The range of each of the field's channels. Searching it is worth while only if it is on the
/// host, and much smaller than the input.
std::optional<WarpGeometry::Box> WarpGeometry::field_bounds() const {
  if (!field_ || executor_.device().is_cuda() ||
      field_->view.size() > element_count(shapes_.from) / 2)
    return std::nullopt;
  const ArrayView field = as_field(field_->view);
  Box box;
  for (int a = 0; a < rank(); ++a) {
    // A float32 coordinate must hold any origin exactly.
    if (shapes_.from[int(input_order_[kept_ + a])] >= 1 << 24) return std::nullopt;
    const WarpScale<double> to_index = scale(a);
    const auto extreme = [&](Reduction which) {
      double x = 0;
      reduce(which, select(field, 1, a), {&x, Dims{}});
      return source_.is_normalised() ? (x + 1) * to_index.factor + to_index.shift : x;
    };
    box.push_back({extreme(Reduction::kMin), extreme(Reduction::kMax)});
  }
  return box;
}

std::optional<WarpGeometry::Box> WarpGeometry::coordinate_bounds() const {
  std::optional<Box> field = field_bounds();
  if (source_.is_stored() || (field_ && !field)) return field;
  const auto rows = host_rows();
  if (rows.empty()) return std::nullopt;
  const int count = point_rank(), unused = unit_axes(count);
  Box points;
  for (int b = 0; b < count; ++b) {
    const int axis = int(output_order_[kept_ + b]);
    const double first = source_.first_point[unused + b];
    const double last =
        first + double((shapes_.chunk ? shapes_.chunk->shape : shapes_.to)[axis] - 1);
    points.push_back(
        {first + (field ? (*field)[b].low : 0), last + (field ? (*field)[b].high : 0)});
  }

  // Where its divisor keeps one sign, a matrix takes a box to within the hull of its corners.
  Box box = Box::filled(rank(), {HUGE_VAL, -HUGE_VAL});
  for (std::size_t first = 0; first < rows.size(); first += rows_per_matrix()) {
    const auto at = [&](int row, int corner) {
      return source_.product<kMaxGridRank>(rows[first + row], unused + count, [&](int b) {
        return b < unused                   ? 0
               : corner >> (b - unused) & 1 ? points[b - unused].high
                                            : points[b - unused].low;
      });
    };
    for (int corner = 0; corner < 1 << count; ++corner) {
      const double divisor = source_.is_projective ? at(rank(), corner) : 1;
      if (source_.is_projective && !(divisor * at(rank(), 0) > 0)) return std::nullopt;
      for (int a = 0; a < rank(); ++a) {
        const double x = at(a, corner) / divisor;
        if (std::isnan(x)) return std::nullopt;
        box[a] = {std::min(box[a].low, x), std::max(box[a].high, x)};
      }
    }
  }
  return box;
}

AxisChunks WarpGeometry::reads(double reach, Beyond beyond) const {
  const OutputChunk* const chunk = shapes_.chunk;
  if (chunk && (field_ || host_rows().empty()))
    fail(executor_.call(), "a chunk needs a matrix on the host");
  AxisChunks reads;
  for (int axis = 0; axis < shapes_.from.size(); ++axis)
    reads.push_back(AxisChunk::of_run(0, shapes_.from[axis]));
  for (int k = 0; chunk && k < kept_; ++k) {
    const int axis = int(input_order_[k]);
    reads[axis] = AxisChunk::of_run(chunk->first[axis], chunk->first[axis] + chunk->shape[axis]);
  }
  const std::optional<Box> box = coordinate_bounds();
  for (int a = 0; box && a < rank(); ++a) {
    const int axis = int(input_order_[kept_ + a]);
    reads[axis] =
        AxisChunk::around((*box)[a].low, (*box)[a].high, reach, shapes_.from[axis], beyond);
  }
  return reads;
}

void WarpGeometry::narrow_to(const AxisChunks& reads) {
  for (int a = 0; a < rank(); ++a) origins_[a] = double(reads[input_order_[kept_ + a]].origin);
}

}  // namespace knotwork
