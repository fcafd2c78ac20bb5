#pragma once

#include <cstdint>

namespace knotwork {

/// Each value is the degree of its spline.
enum class Method : std::uint8_t { kLinear = 1, kCubic = 3, kQuintic = 5 };

/// What settles the coefficients that the values leave free.
enum class Ends : std::uint8_t {
  kNotAKnot,  ///< the outermost pieces are one polynomial
  kNatural,   ///< a cubic's second derivative, or a quintic's third and fourth, vanish at the ends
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
