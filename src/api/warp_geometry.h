#pragma once

#include "api/queue.h"
#include "core/excerpt.h"
#include "core/warp.h"

namespace knotwork {

/// The edge that a boundary gives taps.
Edge edge_of(Boundary boundary);

/// A mapping between two shapes, checked, and as a field or a matrix.
class WarpGeometry {
 public:
  /// If `may_simplify`, an axis that a matrix leaves as it is counts as channels.
  WarpGeometry(const Queue& queue, const Mapping& mapping, const Dims& from, const Dims& to,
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

  /// Narrows a mapping with a matrix on the host to a piece, and returns what that reads.
  Excerpts narrow_to(const ResultPiece& piece, double reach, Beyond beyond);
  bool is_warped(int axis) const;

  /// Sets where the coordinates come from, and the axes of points. `output` is flattened, and
  /// `slopes` is a field or null.
  void describe(WarpProblem& problem, const ArrayView& output, const ArrayView* slopes) const;
  /// How a coordinate becomes an index of an axis that has this many samples.
  WarpScale<double> scale(std::int64_t length) const;

 private:
  /// The axes of length 1 that come before `count` axes of points, to make up a problem's three.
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

  const Queue& queue_;
  const Dims& from_;
  const Dims& to_;
  Device device_;
  Dims input_order_, output_order_, slope_shape_;
  int kept_ = 0;
  bool is_grid_ = false;
  std::optional<Align> align_;
  std::optional<Input> field_;
  Scratch remote_matrix_;
  WarpProblem::MatrixRow matrix_[kMaxGridRank];
  double first_point_[kMaxGridRank] = {}, origin_[kMaxGridRank] = {};
};

}  // namespace knotwork
