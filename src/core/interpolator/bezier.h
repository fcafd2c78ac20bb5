#pragma once

#include <cmath>

#include "core/inlining.h"
#include "core/sample/axis_weights.h"

namespace knotwork {

/// For a template argument that is known only at run time.
inline constexpr int kAny = -1;

/// A polynomial on [0, 1] in Bernstein's basis. It lies between its least and its greatest control
/// point, and has no more roots than they have changes of sign.
template <int Degree>
struct Bezier {
  static constexpr int kCapacity = Degree == kAny ? kMaxGridTaps : Degree + 1;

  double points[kCapacity];
  int given_degree;

  KNOTWORK_INLINE int degree() const { return Degree == kAny ? given_degree : Degree; }
  KNOTWORK_INLINE double front() const { return points[0]; }
  KNOTWORK_INLINE double back() const { return points[degree()]; }

  /// Turns the B-spline coefficients of the cell from `knot(0)` to `knot(1)` into its control
  /// points, by inserting those two knots.
  template <typename Knots>
  KNOTWORK_INLINE void insert_knots(Knots knot) {
    const int k = degree();
    for (int r = 1; r < k; ++r) {
      for (int j = 0; j < k - r; ++j) {
        const double left = knot(j - k + r);
        points[j] = between(j, (knot(0) - left) / (knot(j + 1) - left));
      }
    }
    for (int r = 1; r < k; ++r) {
      for (int j = k; j > r; --j)
        points[j] = between(j - 1, (knot(1) - knot(0)) / (knot(j - r + 1) - knot(0)));
    }
  }

  /// 1 if every control point is above `margin`, -1 if every one is below `-margin`, and else 0.
  /// `skipped` leaves out so many of the last.
  KNOTWORK_INLINE int side(double margin, int skipped = 0) const {
    const int last = degree() - skipped;
    bool is_above = true, is_below = true;
    for (int j = 0; j <= last; ++j) is_above &= points[j] > margin, is_below &= points[j] < -margin;
    return int(is_above) - int(is_below);
  }

  /// The same polynomial on a part of [0, 1], by de Casteljau's rule. Needs `stop > 0`.
  KNOTWORK_INLINE Bezier from_to(double start, double stop) const {
    Bezier part = *this;
    const int k = degree();
    for (int r = 0; r < k; ++r) {
      for (int j = k; j > r; --j) part.points[j] = part.between(j - 1, stop);
    }
    for (int r = 0; r < k; ++r) {
      for (int j = 0; j < k - r; ++j) part.points[j] = part.between(j, start / stop);
    }
    return part;
  }

  KNOTWORK_INLINE bool crosses_once() const {
    int changes = 0;
    for (int j = 0; j < degree(); ++j) changes += (points[j] < 0) != (points[j + 1] < 0);
    return changes == 1 && front() != 0 && back() != 0;
  }

  struct ValueAndSlope {
    double value, slope;
  };
  KNOTWORK_INLINE ValueAndSlope at(double t) const {
    Bezier line = *this;
    for (int k = degree(); k > 1; --k) {
      for (int j = 0; j < k; ++j) line.points[j] = line.between(j, t);
    }
    return {line.between(0, t), degree() * (line.points[1] - line.points[0])};
  }

 private:
  KNOTWORK_INLINE double between(int j, double t) const {
    return points[j] + t * (points[j + 1] - points[j]);
  }
};

/// A root that lies between `left` and `right`, where `piece` crosses zero once. If those are
/// equal, or are NaN for no root, there is nothing more to find.
template <int Degree>
struct Bracket {
  Bezier<Degree> piece;
  double left, right;

  KNOTWORK_INLINE static Bracket at(double x) { return {{{}, 0}, x, x}; }
  KNOTWORK_INLINE bool has_root() const { return left == left; }
  KNOTWORK_INLINE double coordinate(double t) const {
    return t == 1 ? right : left + t * (right - left);
  }
};

/// Brackets the least root of `whole.piece` from `start` to `end`, which are within [0, 1]. To come
/// within `margin` of zero counts, so that rounding loses no root at an end or at a turning point.
template <int Degree>
KNOTWORK_OUT_OF_LINE Bracket<Degree> isolate_root(Bracket<Degree> whole, double start, double end,
                                                  double margin) {
  constexpr double kNarrowest = 0x1p-40;
  // From the left: halve a part until it is clear of zero, or crosses it once.
  for (double width = end - start;;) {
    const double stop = width < end - start ? start + width : end;
    const Bezier<Degree> part =
        start == 0 && stop == 1 ? whole.piece : whole.piece.from_to(start, stop);
    if (part.crosses_once()) return {part, whole.coordinate(start), whole.coordinate(stop)};
    if (std::fabs(part.front()) <= margin) return whole.at(whole.coordinate(start));
    if (part.side(margin, 1) == 0 && width > kNarrowest) {
      width /= 2;
      continue;
    }
    if (std::fabs(part.back()) <= margin) return whole.at(whole.coordinate(stop));
    if (stop == end) return whole.at(NAN);
    start = stop, width *= 2;
  }
}

/// Newton's method in each of some brackets, which bisects if it would leave one. They step
/// together, so a CPU need not wait for one to go on with the next. It ends at steps as small as
/// `precision`.
template <int Degree, int Count>
KNOTWORK_INLINE void find_roots(const Bracket<Degree> (&brackets)[Count], double precision,
                                double (&roots)[Count]) {
  constexpr int kMostSteps = 100;
  double low[Count], high[Count], change[Count];
  for (int k = 0; k < Count; ++k) {
    const Bezier<Degree>& piece = brackets[k].piece;
    const bool is_open = brackets[k].left < brackets[k].right;
    roots[k] = is_open ? piece.front() / (piece.front() - piece.back()) : 0;
    low[k] = 0, high[k] = 1, change[k] = is_open && piece.degree() > 1;
  }
  for (int step = 0, open = Degree != 1; open > 0 && step < kMostSteps; ++step) {
    open = 0;
    for (int k = 0; k < Count; ++k) {
      const double t = roots[k];
      const auto [value, slope] = brackets[k].piece.at(t);
      const bool is_done = (change[k] <= precision) | (value == 0);
      const bool is_before = (value < 0) == (brackets[k].piece.front() < 0);
      low[k] = is_before ? t : low[k], high[k] = is_before ? high[k] : t;
      const double next = t - value / slope;
      const bool is_inside = (next >= low[k]) & (next <= high[k]);
      roots[k] = is_done ? t : is_inside ? next : (low[k] + high[k]) / 2;
      change[k] = is_done ? 0 : is_inside ? std::fabs(next - t) : 1;
      open += change[k] > precision;
    }
  }
  for (int k = 0; k < Count; ++k) roots[k] = brackets[k].coordinate(roots[k]);
}

}  // namespace knotwork
