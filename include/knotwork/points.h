#pragma once

#include <concepts>

#include "knotwork/array_view.h"

namespace knotwork {

namespace detail {
struct PointsAccess;
}  // namespace detail

/// One small number per interpolated axis, such as an order of derivative.
using Orders = detail::FixedVector<int, kMaxGridRank>;

/// Where to evaluate. Coordinates may have any real dtype.
class Points {
 public:
  using Arrays = detail::FixedVector<ArrayView, kMaxGridRank>;

  /// One array of shape (..., d).
  template <std::convertible_to<ArrayView> Array>
  Points(const Array& rows) : arrays_{ArrayView(rows)}, per_axis_(false) {}

  /// One array per axis. They broadcast together, and a 0-d one may always be on the host.
  static Points per_axis(const Arrays& coordinates) { return {coordinates, true}; }

 private:
  friend struct detail::PointsAccess;
  Points(const Arrays& arrays, bool per_axis) : arrays_(arrays), per_axis_(per_axis) {}

  Arrays arrays_;
  bool per_axis_;
};

}  // namespace knotwork
