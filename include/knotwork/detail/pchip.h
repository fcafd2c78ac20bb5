#pragma once

#include "knotwork/config.h"
#include "knotwork/detail/axis.h"
#include "knotwork/detail/dual.h"

// The piecewise cubic that is monotone between nodes (Fritsch and Butland). A `Number` is a double
// or a `Dual`.
namespace knotwork::detail {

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
  if (!have_one_sign(a.slope, b.slope)) return Number{0};
  const double share = (a.width + 2 * b.width) / (3 * (a.width + b.width));
  // Dividing first keeps the product of two slopes from overflowing or vanishing.
  return a.slope * (b.slope / (b.slope * share + a.slope * (1 - share)));
}

/// At an end node: the slope of the parabola through three nodes, limited so as to keep the cubic
/// monotone.
template <typename Number>
KNOTWORK_INLINE Number pchip_end_slope(const Secant<Number>& outer, const Secant<Number>& inner) {
  const Number slope =
      outer.slope + (outer.slope - inner.slope) * (outer.width / (outer.width + inner.width));
  if (!have_one_sign(slope, outer.slope)) return Number{0};
  const Number most = outer.slope * 3;
  return have_one_sign(slope - most, most) ? most : slope;
}

/// Where a point lies on a PCHIP axis. Lengths are in units of the point's cell.
struct PchipPlace {
  /// The outer two taps, counted from the cell's first node.
  int previous, next;
  /// The widths of the cells on either side, or zero at an end.
  double before, after;
  double t, beyond;
  /// The position's derivative by the coordinate.
  double dt_dx;

  PchipPlace() = default;
  KNOTWORK_INLINE PchipPlace(const Axis& axis, const Location& at) {
    const auto knot = [&](int i) { return axis.nodes[at.cell + i]; };
    const double width = axis.nodes ? knot(1) - knot(0) : 1,
                 scale = axis.nodes ? 1 / width : axis.scale;
    const bool wraps = axis.period != 0, is_first = at.cell == 0,
               is_last = at.cell == axis.cells - 1;
    previous = !is_first ? -1 : wraps ? axis.cells - 1 : 0;
    next = !is_last ? 2 : wraps ? 2 - axis.cells : 1;
    before = is_first && !wraps ? 0 : axis.nodes ? (knot(0) - knot(-1)) * scale : 1;
    after = is_last && !wraps ? 0 : axis.nodes ? (knot(2) - knot(1)) * scale : 1;
    t = axis.nodes ? (at.position - knot(0)) / width : at.position;
    const bool is_clamped = at.beyond != 0 && axis.outside != Outside::kLinear;
    beyond = is_clamped ? 0 : at.beyond * scale;
    dt_dx = is_clamped ? 0 : at.rate * scale;
  }

  KNOTWORK_INLINE int node(int tap) const {
    return tap == 0 ? previous : tap == 3 ? next : tap - 1;
  }
};

/// The cell of a point along one PCHIP axis.
class PchipCell {
 public:
  static constexpr int kTaps = 4;

  PchipCell() = default;
  KNOTWORK_INLINE PchipCell(const Axis& axis, const Location& at, std::int64_t stride, int index)
      : at_(axis, at),
        stride_(stride),
        index_(index),
        relative_curvature_(axis.is_log ? -at.rate : 0) {}

  /// From the cell's first node to each of the four around the point.
  KNOTWORK_INLINE std::int64_t offset(int tap) const { return stride_ * at_.node(tap); }

  template <typename Number>
  KNOTWORK_HOST_DEVICE Number interpolate(const Number* y, Directions directions) const {
    const Secant<Number> own{1, y[2] - y[1]};
    const Secant<Number> before{at_.before, (y[1] - y[0]) * (at_.before > 0 ? 1 / at_.before : 0)};
    const Secant<Number> after{at_.after, (y[3] - y[2]) * (at_.after > 0 ? 1 / at_.after : 0)};
    const Number left = slope_between(before, own, after),
                 right = slope_between(after, own, before);
    if (at_.beyond != 0) {
      const Number distance = as_variable<Number>(at_.beyond, directions);
      return at_.beyond < 0 ? y[1] + left * distance : y[2] + right * distance;
    }
    // Starting from the nearer node keeps both nodes, and a flat stretch, exact.
    const Number t = as_variable<Number>(at_.t, directions), s = Number{1} - t;
    const Number chord = at_.t < 0.5 ? y[1] + own.slope * t : y[2] - own.slope * s;
    return chord + t * s * (s * (left - own.slope) - t * (right - own.slope));
  }

 private:
  /// At the node that the cell shares with `near`. A secant of no width is absent.
  template <typename Number>
  KNOTWORK_INLINE static Number slope_between(const Secant<Number>& near, const Secant<Number>& own,
                                              const Secant<Number>& far) {
    if (near.width > 0) return pchip_inner_slope(near, own);
    return far.width > 0 ? pchip_end_slope(own, far) : own.slope;
  }

  template <typename Number>
  KNOTWORK_INLINE Number as_variable(double position,
                                     [[maybe_unused]] Directions directions) const {
    if constexpr (std::is_same_v<Number, Dual>) {
      const bool first = directions.first == index_, second = directions.second == index_;
      return {position, first ? at_.dt_dx : 0, second ? at_.dt_dx : 0,
              first && second ? at_.dt_dx * relative_curvature_ : 0};
    } else {
      return position;
    }
  }

  PchipPlace at_;
  std::int64_t stride_;
  int index_;
  /// The position's second derivative, as a multiple of its first. Zero except on a log axis.
  double relative_curvature_;
};

/// Reduces `count` axes, at most `Capacity`, from the last to the first. `node(offset)` is the
/// number at an offset from the first node of the point's cell.
template <typename Number, int Capacity, typename Node>
KNOTWORK_INLINE Number reduce_pchip(const PchipCell* cells, int count, Directions directions,
                                    Node node) {
  Number gathered[Capacity][PchipCell::kTaps];
  // `taps` counts in base 4: each pair of bits is the tap on one axis.
  for (unsigned taps = 0;; ++taps) {
    const auto tap_on = [&](int a) { return int(taps >> 2 * (count - 1 - a) & 3); };
    std::int64_t offset = 0;
    for (int a = 0; a < count; ++a) offset += cells[a].offset(tap_on(a));
    Number y = node(offset);
    for (int a = count - 1;; --a) {
      if (a < 0) return y;
      gathered[a][tap_on(a)] = y;
      if (tap_on(a) < PchipCell::kTaps - 1) break;
      y = cells[a].interpolate(gathered[a], directions);
    }
  }
}

}  // namespace knotwork::detail
