#pragma once

#include "api/executor.h"
#include "core/resample/chunk.h"
#include "core/warp/warp.h"

namespace knotwork {

template <typename Void>
WarpImages<Void> images_of(const detail::BasicView<Void>& flattened) {
  return {flattened.data, flattened.dtype, flattened.strides[0], flattened.strides[1]};
}

/// The arrays that a warp maps between.
struct WarpShapes {
  Dims from, to;
  Device device;
  /// The output's strides, if it exists yet.
  Dims layout = {};
  /// If set, the call makes only this box of the output.
  const OutputChunk* chunk = nullptr;
};

/// What a call needs of its geometry.
struct GeometryNeeds {
  /// Whether an axis that a matrix leaves as it is may count as channels.
  bool may_simplify;
  bool wants_slopes;
  /// Whether points look at their neighbours, so that their axes must not be merged.
  bool wants_neighbours;
};

/// A checked mapping between two shapes, reduced to matrices or to a field, which here means an
/// array with d numbers for each point, or to both.
class WarpGeometry {
 public:
  WarpGeometry(const Executor& executor, const Mapping& mapping, const WarpShapes& shapes,
               GeometryNeeds needs);

  /// The number of warped axes of the input, and of the output.
  int rank() const { return input_order_.size() - kept_; }
  int point_rank() const { return output_order_.size() - kept_; }

  /// These put the axes that are not warped first. `flattened` then makes them a batch and
  /// channels.
  const Dims& input_order() const { return input_order_; }
  const Dims& output_order() const { return output_order_; }
  /// Unless the mapping has settled which axes are the batch, chooses them so that two arrays can
  /// be flattened, if there is a way.
  void group_axes_for(const ArrayView& input, const ArrayView& output);
  bool can_flatten(const ArrayView& ordered) const;
  template <typename View>
  View flattened(const View& ordered) const;
  /// The place of the mapping's coordinate `a` among the problem's, and the reverse.
  int reordered(int a) const { return is_reversed_ ? rank() - 1 - a : a; }

  /// The shape of the gradient in the coordinates, and that as (batch, coordinates, points...).
  const Dims& slope_shape() const { return slope_shape_; }
  template <typename View>
  View as_field(const View& stored) const;

  /// Values for the axes that the caller does not warp, with all the input's axes. The warped ones
  /// have length 1.
  ArrayView spread_over_images(std::string_view what, ArrayView values) const;

  bool may_overlap(const ArrayView& array) const;
  bool is_projective() const { return source_.is_projective; }
  /// The matrices, if they are the whole mapping, and affine, and on the host.
  std::span<const CoordinateSource::MatrixRow> affine_rows() const;
  int rows_per_matrix() const {
    return source_.batch_rows > 0 ? int(source_.batch_rows) : rank() + is_projective();
  }
  /// Whether the points may have too many axes, unless those merge.
  bool needs_dense_points() const {
    return form_ != kCoordinatesLast && point_rank() > kTunedPointRank;
  }

  /// What the call's outputs read, to within `reach` of their coordinates. That is everything, if
  /// only a GPU could tell.
  AxisChunks reads(double reach, Beyond beyond) const;
  /// From here on, the input is only those samples.
  void narrow_to(const AxisChunks& reads);

  /// Sets where the coordinates come from, and the axes of points. `output` is flattened, and
  /// `slopes` is a field or null.
  void describe(WarpProblem& problem, const ArrayView& output, const ArrayView* slopes) const;
  /// How coordinate `a` becomes an index.
  WarpScale<double> scale(int a) const;

  /// A problem has at least three axes of points. This many of length 1 pad `count` real ones.
  static int unit_axes(int count) { return std::max(kTunedPointRank - count, 0); }

 private:
  struct Interval {
    double low, high;
  };
  using Box = detail::FixedVector<Interval, kMaxGridRank>;
  struct PackedRow {
    CoordinateSource::MatrixRow of;
  };

  void take(const Coordinates& coordinates);
  void take(const SamplingGrid& grid);
  void take(const Affine& affine);
  void take(const Shift& shift);
  void take(const Zoom& zoom);
  void take(const Rotation& rotation);
  void take(const Transform& transform);
  void check_warped_axes(int count) const;
  void check_equal_ranks() const;
  void take_field(const ArrayView& array, std::string_view what);
  void take_diagonal(const std::vector<double>& diagonal, const std::vector<double>& offsets);
  int checked_batch_axes(std::string_view what, const ArrayView& array, int own_axes,
                         const AxisList<int>& warped) const;
  ArrayView over_batch(ArrayView array, int own_axes) const;
  void take_matrices(const ArrayView& matrix);
  void keep_other_axes(const AxisList<int>& warped);
  void simplify();

  std::span<const CoordinateSource::MatrixRow> host_rows() const;
  std::optional<Box> field_bounds() const;
  std::optional<Box> coordinate_bounds() const;

  const Executor& executor_;
  WarpShapes shapes_;
  GeometryNeeds needs_;
  Dims input_order_, output_order_, slope_shape_;
  /// The axes that the caller does not warp.
  Dims unwarped_;
  /// How many axes are not warped, how many of those are the batch, and over how many of those the
  /// mapping runs.
  int kept_ = 0, batch_axes_ = 0, mapped_axes_ = 0;
  /// How a field's array is laid out: as `Coordinates`, a `SamplingGrid` or a `Transform` has it.
  enum Form : std::uint8_t { kCoordinatesFirst, kGrid, kCoordinatesLast } form_ = kCoordinatesFirst;
  /// Whether the warped axes are taken from the last to the first, as the output lies in memory.
  bool is_reversed_ = false;
  std::optional<Align> align_;
  std::optional<Input> field_;
  std::vector<PackedRow> host_matrices_;
  Scratch device_matrices_;
  CoordinateSource source_{};
  double origins_[kMaxGridRank] = {};
};

}  // namespace knotwork
