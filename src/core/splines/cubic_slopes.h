#pragma once

#include <algorithm>

#include "core/splines/hermite.h"

namespace knotwork {

/// What determines the slope at one end of a cubic spline.
enum class EndRule : std::uint8_t {
  kSlope,
  kCurvature,
  kNotAKnot,
  kChord,     ///< not-a-knot with two nodes
  kParabola,  ///< not-a-knot at both ends with three nodes
  kPeriodic,
};

/// The slopes that give cubic pieces a continuous second derivative. The matrix is tridiagonal and
/// serves once, so it is factored during the sweep: on a long line, making a table for the solve
/// engine costs more than all the rest of the fit.
///
/// An error in one slope at least halves from node to node. So an item solves one segment of one
/// line, from slopes of zero `kLeadIn` nodes to either side. On a periodic line, the lead-in wraps
/// around, so no cyclic solve is needed.
struct CubicSlopes : NodeLines {
  static constexpr int kSegment = 512, kLeadIn = 70;

  EndRule first, last;
  /// Two rows, laid out like the input: the derivatives given at the first and the last node.
  const double* derivatives;
  /// Scratch, laid out like the input.
  double* ratios;

  /// An item is a segment here, and not a row.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  KNOTWORK_INLINE std::int64_t items() const { return lines.size * ceil_div(unknowns(), kSegment); }

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [y, slopes, segment] = item(index);
    const Line<double> ratio{ratios + (y.data - input.data), y.stride};
    const int begin = segment * kSegment, end = std::min(begin + kSegment, unknowns());

    Link left{}, right{};
    for (int i = held(begin - kLeadIn); i < begin; ++i) left = advance(left, row(y, wrapped(i)));
    for (int i = held(end + kLeadIn) - 1; i >= end; --i) {
      right = advance(right, row(y, wrapped(i)).mirrored());
    }
    for (int i = begin; i < end; ++i) {
      left = advance(left, row(y, i));
      slopes[i] = left.base;
      ratio[i] = left.ratio;
    }
    double slope = (right.base - right.ratio * left.base) / (1 - right.ratio * left.ratio);
    for (int i = end - 1; i >= begin; --i) slopes[i] = slope = slopes[i] - ratio[i] * slope;
    if (is_periodic() && begin == 0) slopes[rows - 1] = slope;
  }

 private:
  /// One equation: the factors of a slope and of its two neighbours, and the right-hand side.
  struct Row {
    double behind, own, ahead, sum;

    KNOTWORK_INLINE Row mirrored() const { return {ahead, own, behind, sum}; }
  };

  /// A slope is `base - ratio * next`, where `next` is the one that the sweep comes to next.
  struct Link {
    double base, ratio;
  };

  KNOTWORK_INLINE static Link advance(const Link& link, const Row& next) {
    const double scale = 1 / (next.own - next.behind * link.ratio);
    return {(next.sum - next.behind * link.base) * scale, next.ahead * scale};
  }

  KNOTWORK_INLINE bool is_periodic() const { return first == EndRule::kPeriodic; }
  KNOTWORK_INLINE int unknowns() const { return is_periodic() ? rows - 1 : rows; }
  KNOTWORK_INLINE int held(int i) const {
    return is_periodic() ? i : std::max(0, std::min(i, rows));
  }
  KNOTWORK_INLINE int wrapped(int i) const {
    const int rest = i % unknowns();
    return rest < 0 ? rest + unknowns() : rest;
  }

  KNOTWORK_INLINE Row row(const Line<const double>& y, int i) const {
    if (i == 0 && !is_periodic()) return end_row(first, y, 0, 1);
    if (i == rows - 1) return end_row(last, y, i - 1, -1).mirrored();
    const detail::Secant<double> a = secant(y, i == 0 ? rows - 2 : i - 1), b = secant(y, i);
    return {b.width, 2 * (a.width + b.width), a.width, 3 * (b.width * a.slope + a.width * b.slope)};
  }

  /// The equation at an end, whose outermost cell is `cell`. `inward` is 1 at the first end, and -1
  /// at the last.
  KNOTWORK_INLINE Row end_row(EndRule rule, const Line<const double>& y, int cell,
                              int inward) const {
    const double given = derivatives[(y.data - input.data) + (inward > 0 ? 0 : y.stride)];
    const detail::Secant<double> outer = secant(y, cell);
    if (rule == EndRule::kSlope) return {0, 1, 0, given};
    if (rule == EndRule::kChord) return {0, 1, 0, outer.slope};
    if (rule == EndRule::kParabola) return {0, 1, 1, 2 * outer.slope};
    if (rule == EndRule::kCurvature) {
      return {0, 2, 1, 3 * outer.slope - inward * given * outer.width / 2};
    }
    const detail::Secant<double> inner = secant(y, cell + inward);
    const double span = outer.width + inner.width, share = outer.width / span;
    return {0, inner.width, span,
            (2 + share) * inner.width * outer.slope + share * outer.width * inner.slope};
  }
};

}  // namespace knotwork
