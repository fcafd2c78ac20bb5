#pragma once

#include <cmath>

#include "core/sample/sample.h"

namespace knotwork {

/// n (n - 1) ... (n - count + 1): what `count` derivatives put in front of the n-th power.
KNOTWORK_INLINE double falling_factorial(int n, int count) {
  double product = 1;
  for (int i = 0; i < count && product < HUGE_VAL; ++i) product *= n - i;
  return product;
}

/// The ends of the `pieces` pieces of a polynomial. They ascend or descend, and may repeat.
struct Breakpoints {
  const double* x;
  int pieces;

  KNOTWORK_INLINE double first() const { return x[0]; }
  KNOTWORK_INLINE double last() const { return x[pieces]; }
  KNOTWORK_INLINE double direction() const { return last() < first() ? -1.0 : 1.0; }

  KNOTWORK_INLINE bool covers(double q) const {
    return (q >= first() && q <= last()) || (q <= first() && q >= last());
  }

  /// A piece owns its first breakpoint, and the end pieces own all that lies beyond them.
  KNOTWORK_INLINE int piece_of(double q) const {
    const double sign = direction();
    return detail::bisect(0, pieces - 1, [&](int piece) { return sign * x[piece] <= sign * q; });
  }

  /// Shifts `q` by whole periods into the span, with a floored modulo.
  KNOTWORK_INLINE double wrap(double q) const {
    const double period = last() - first();
    const double rest = std::fmod(q - first(), period);
    return first() + (rest != 0 && (rest < 0) != (period < 0) ? rest + period : rest);
  }
};

/// The position is the offset from the piece's first breakpoint.
KNOTWORK_INLINE detail::Location locate_piece(const SampleAxis& axis, double q) {
  const Breakpoints breaks{axis.grid.nodes, axis.grid.cells};
  if (axis.periodic) q = breaks.wrap(q);
  const int piece = breaks.piece_of(q);
  auto verdict = detail::Verdict::kCompute;
  if (axis.grid.outside == Outside::kFill && !breaks.covers(q)) verdict = detail::Verdict::kFill;
  if (q != q) verdict = detail::Verdict::kNaN;
  return {piece, q - breaks.x[piece], 0.0, verdict, 1.0};
}

}  // namespace knotwork
