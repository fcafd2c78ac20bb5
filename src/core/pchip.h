#pragma once

#include "knotwork/config.h"

// The slopes that keep a piecewise cubic monotone (Fritsch and Butland). A `Number` is a double, or
// something with the same arithmetic that can be compared with one.
namespace knotwork {

/// The width of a cell, and the slope of its chord.
template <typename Number>
struct Secant {
  double width;
  Number slope;
};

template <typename Number>
KNOTWORK_INLINE bool have_one_sign(const Number& a, const Number& b) {
  return (a > 0 && b > 0) || (a < 0 && b < 0);
}

/// At the node between two cells: a weighted harmonic mean, or zero at an extremum.
template <typename Number>
KNOTWORK_INLINE Number pchip_inner_slope(const Secant<Number>& a, const Secant<Number>& b) {
  if (!have_one_sign(a.slope, b.slope)) return Number(0);
  const double share = (a.width + 2 * b.width) / (3 * (a.width + b.width));
  // Dividing first keeps the product of two slopes from overflowing or vanishing.
  return a.slope * (b.slope / (b.slope * share + a.slope * (1 - share)));
}

/// At an end node: the slope of the parabola through three nodes, held to what keeps the shape.
template <typename Number>
KNOTWORK_INLINE Number pchip_end_slope(const Secant<Number>& outer, const Secant<Number>& inner) {
  const Number slope =
      outer.slope + (outer.slope - inner.slope) * (outer.width / (outer.width + inner.width));
  if (!have_one_sign(slope, outer.slope)) return Number(0);
  const Number most = outer.slope * 3;
  return have_one_sign(slope - most, most) ? most : slope;
}

}  // namespace knotwork
