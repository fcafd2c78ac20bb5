#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "knotwork/resize.h"

namespace knotwork {

/// Brings an index that is a little beyond an axis back onto it. `Edge::kConstant` clamps.
class Folding {
 public:
  Folding() = default;
  Folding(std::int64_t length, Edge edge) : length_(length), above_(length - 1) {
    if (length == 1 || edge == Edge::kClamp || edge == Edge::kConstant) return;
    sign_ = edge == Edge::kWrap ? 1 : -1;
    below_ = edge == Edge::kWrap ? length : edge == Edge::kMirror ? 0 : -1;
    above_ = edge == Edge::kWrap ? -length : 2 * length - (edge == Edge::kMirror ? 2 : 1);
  }

  KNOTWORK_INLINE std::int64_t length() const { return length_; }

  template <typename Index>
  KNOTWORK_INLINE bool contains(Index index) const {
    using Unsigned = std::make_unsigned_t<Index>;
    return Unsigned(index) < Unsigned(length_);
  }

  template <typename Index>
  KNOTWORK_INLINE Index operator()(Index index) const {
    while (!contains(index)) index = Index(index < 0 ? below_ : above_) + sign_ * index;
    return index;
  }

  /// With which the edge repeats the axis, or zero if it does not.
  KNOTWORK_INLINE std::int64_t period() const {
    return sign_ > 0 ? length_ : -sign_ * (above_ - below_);
  }

  /// An index near the axis, around which all within `reach` read what they do around `index`.
  KNOTWORK_INLINE std::int64_t nearby(double index, double reach) const {
    if (sign_ != 0) return std::int64_t(std::fmod(index, double(period())));
    return std::int64_t(std::fmin(std::fmax(index, -reach - 1), double(length_) + reach + 1));
  }

 private:
  std::int64_t length_ = 1, below_ = 0, above_ = 0;
  int sign_ = 0;
};

}  // namespace knotwork
