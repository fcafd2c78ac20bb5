#pragma once

#include "knotwork/detail/standard.h"

namespace knotwork {

/// The value of each but the last is the degree of its spline.
enum class Method : std::uint8_t {
  kNearest,  ///< a tie goes to the higher index
  kLinear,
  kQuadratic,
  kCubic,
  kQuartic,
  kQuintic,
  kPchip,  ///< a cubic that is monotone between nodes
};

/// What settles the coefficients that the values leave free: degree / 2 conditions at each end.
enum class Ends : std::uint8_t {
  kNotAKnot,  ///< the outermost pieces are one polynomial
  kNatural,   ///< the second derivative vanishes, or from degree 4 on, the third and fourth
  kFlat,      ///< the first derivative vanishes, and from degree 4 on, the second too
  kMirror,    ///< the spline is symmetric about the end node
  kReflect,   ///< it is symmetric about the point half a step beyond that
};

/// Where the knots of an uneven axis lie beyond its ends, which settles what coefficients mean.
enum class KnotRule : std::uint8_t {
  kContinued,  ///< at the end spacings: the coefficients that users see
  kFitted,     ///< likewise, but clamped beside an end whose steps differ widely, as a fit needs
};

/// What a coordinate beyond the grid gives.
enum class Outside : std::uint8_t {
  kFill,    ///< the fill value
  kClamp,   ///< the value at the edge
  kLinear,  ///< the tangent at the edge
  kExtend,  ///< the outermost piece, continued
  kError,   ///< an exception, before anything is written
};

}  // namespace knotwork
