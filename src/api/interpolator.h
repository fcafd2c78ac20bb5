#pragma once

#include "api/spline_space.h"
#include "knotwork/interpolator.h"

namespace knotwork::detail {

/// An interpolator as it is stored, for pickles and autograd.
struct InterpolatorAccess {
  static KnotRule knot_rule(const Interpolator& spline);
  /// The coefficients on its own knots, laid out as the values were. Read them through `copy`.
  static ArrayView stored(const Interpolator& spline);
  static void copy(const Interpolator& spline, const MutableArrayView& out, const Context& context);
  /// From such coefficients.
  static Interpolator make(const Grid& grid, const ArrayView& stored, KnotRule rule,
                           const InterpolatorOptions& options, const Context& context);
};

}  // namespace knotwork::detail
