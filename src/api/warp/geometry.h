#pragma once

#include "api/executor.h"
#include "core/resample/chunk.h"
#include "core/warp/warp.h"

namespace knotwork {

template <typename Void>
WarpImages<Void> images_of(const detail::BasicView<Void>& flattened) {
  return {flattened.data, flattened.dtype, flattened.strides[0], flattened.strides[1]};
}

/// The rule for taps beyond the input that a boundary implies.
Edge edge_of(Boundary boundary);

/// A checked mapping between two shapes, reduced to a matrix or to a field, which here means an
/// array of stored coordinates.
class WarpGeometry {
 public:
  /// If `may_simplify`, an axis that a matrix leaves as it is counts as channels.
  WarpGeometry(const Executor& executor, const Mapping& mapping, const Dims& from, const Dims& to,
               Device device, bool may_simplify);

  /// The number of warped axes of the input, and of the output.
  int rank() const { return input_order_.size() - kept_; }
  int point_rank() const { return output_order_.size() - kept_; }

  /// These put the axes that are not warped first. `flattened` then makes them a batch and
  /// channels.
  const Dims& input_order() const { return input_order_; }
  const Dims& output_order() const { return output_order_; }
  bool can_flatten(const ArrayView& ordered) const;
  template <typename View>
  View flattened(const View& ordered) const;

  /// The shape of the gradient in the coordinates, and that as (batch, coordinates, points...).
  const Dims& slope_shape() const { return slope_shape_; }
  template <typename View>
  View as_field(const View& stored) const;

  bool may_overlap(const ArrayView& array) const;

  /// Narrows a mapping with a matrix on the host to a chunk, and returns what that reads.
  AxisChunks narrow_to(const OutputChunk& chunk, double reach, Beyond beyond);
  bool is_warped(int axis) const;

  /// Sets where the coordinates come from, and the axes of points. `output` is flattened, and
  /// `slopes` is a field or null.
  void describe(WarpProblem& problem, const ArrayView& output, const ArrayView* slopes) const;
  /// How a coordinate becomes an index of an axis that has this many samples.
  WarpScale<double> scale(std::int64_t length) const;

 private:
  /// A problem has at least three axes of points. This many of length 1 pad `count` real ones.
  static int unit_axes(int count) { return std::max(kTunedPointRank - count, 0); }

  void take(const Coordinates& coordinates);
  void take(const SamplingGrid& grid);
  void take(const Affine& affine);
  void take(const Shift& shift);
  void take(const Zoom& zoom);
  void take(const Rotation& rotation);
  void take_field(const ArrayView& array, std::string_view what);
  void take_diagonal(const std::vector<double>& diagonal, const std::vector<double>& offsets);
  void keep_other_axes(const AxisList<int>& warped);
  void simplify();

  const Executor& executor_;
  const Dims& from_;
  const Dims& to_;
  Device device_;
  Dims input_order_, output_order_, slope_shape_;
  int kept_ = 0;
  bool is_grid_ = false;
  std::optional<Align> align_;
  std::optional<Input> field_;
  Scratch device_matrix_;
  CoordinateSource source_{};
};

}  // namespace knotwork
