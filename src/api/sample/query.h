#pragma once

#include <string_view>

#include "knotwork/points.h"

namespace knotwork {

struct detail::PointsAccess {
  static const Points::Arrays& arrays(const Points& points) { return points.arrays_; }
  static bool is_per_axis(const Points& points) { return points.per_axis_; }
};

/// Points that have been checked against the function they are for.
class Query {
 public:
  /// With `elementwise`, a single array holds 1-d points and has no axis of coordinates.
  Query(std::string_view call, const Points& points, int rank, Device device, bool elementwise);

  /// Points that a plan has located, and that have no coordinates any more.
  Query(const Dims& shape, int rank);

  int rank() const { return rank_; }
  const Dims& shape() const { return shape_; }
  /// The shape of the results, with the points after the first `leading` value axes.
  Dims result_shape(const Dims& value_shape, int leading) const;
  /// Coordinate `axis` of the points. It broadcasts to `shape()`.
  ArrayView coordinates(int axis) const;
  bool may_overlap(const ArrayView& other) const;

 private:
  const Points::Arrays& arrays_;
  int rank_;
  bool rows_;
  Dims shape_;
};

/// Throws unless there are `rank` orders, none negative.
void check_orders(std::string_view call, const Orders& nu, int rank);

}  // namespace knotwork
