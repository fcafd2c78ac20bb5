#pragma once

#include <cfloat>
#include <cmath>
#include <vector>

#include "core/interrupt.h"
#include "core/splines/piece_calculus.h"

namespace knotwork {

/// Finds where each piece equals `level`. The roots of one derivative cut the piece into stretches
/// on which the derivative before it is monotone, so working up from the highest brackets them all.
///
/// For each piece the output gets `kHeader + input.powers` adjacent numbers: the header, and then
/// the roots as ascending offsets.
struct FindRoots : PieceLines {
  enum Header : std::uint8_t { kCount, kStartValue, kEndValue, kHeader };
  /// In place of a count: the piece equals the level throughout.
  static constexpr double kEverywhere = -1;

  double level;
  /// Whether the end pieces continue outwards.
  bool extrapolate;

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [from, to, piece] = item(index);
    Residual residual{from, level, from.size - 1, 0};
    while (residual.degree > 0 && residual.coefficient(residual.degree) == 0) --residual.degree;
    const double width = breaks.x[piece + 1] - breaks.x[piece];
    to.data[kStartValue] = residual.at(0).value;
    to.data[kEndValue] = residual.at(width).value;
    if (residual.degree == 0) {
      to.data[kCount] = residual.coefficient(0) == 0 ? kEverywhere : 0;
      return;
    }
    const double far = breaks.direction() * (residual.root_bound() + std::fabs(width));
    const double start = extrapolate && piece == 0 ? -far : 0;
    const double end = extrapolate && piece + 1 == breaks.pieces ? far : width;
    double* roots = to.data + kHeader;
    int count = 0;
    for (residual.order = residual.degree - 1; residual.order >= 0; --residual.order) {
      count = residual.roots_between(std::fmin(start, end), std::fmax(start, end), roots, count);
    }
    // SciPy lists a parabola's roots as the quadratic formula gives them, minus sign first.
    if (residual.degree == 2 && count == 2 && residual.coefficient(2) < 0) {
      const double lower = roots[0];
      roots[0] = roots[1];
      roots[1] = lower;
    }
    to.data[kCount] = count;
  }

 private:
  /// The `order`-th derivative of a polynomial less the level, up to a positive factor.
  struct Residual {
    static constexpr int kBriefDegree = 32;

    Polynomial<const double> polynomial;
    double level;
    int degree;
    int order;

    struct Sample {
      double value, slope;
      /// Whether the value is smaller than its own rounding error.
      bool vanishes;
    };

    KNOTWORK_HOST_DEVICE double coefficient(int power) const {
      return polynomial.of_power(power) - (power == 0 ? level : 0);
    }

    KNOTWORK_HOST_DEVICE Sample at(double x) const {
      double value = 0, slope = 0, magnitude = 0, factor = 1;
      for (int power = degree; power >= order; --power) {
        const double term = coefficient(power) * factor;
        slope = slope * x + value;
        value = value * x + term;
        magnitude = magnitude * std::fabs(x) + std::fabs(term);
        if (order > 0) factor *= double(power - order) / power;
      }
      if (order == 0) magnitude += std::fabs(level);  // it may have cancelled the constant term
      return {value, slope,
              magnitude < HUGE_VAL && std::fabs(value) <= 4 * DBL_EPSILON * magnitude};
    }

    /// Beyond Fujiwara's bound there are no roots, and so none of any derivative.
    KNOTWORK_HOST_DEVICE double root_bound() const {
      double bound = DBL_MIN;
      for (int power = 0; power < degree; ++power) {
        const double ratio = std::fabs(coefficient(power) / coefficient(degree));
        bound = std::fmax(bound, std::pow(ratio, 1.0 / (degree - power)));
      }
      return std::fmin(3 * bound, DBL_MAX / 4);
    }

    /// Replaces the `turns` turning points in `points` by the roots in [low, high].
    KNOTWORK_HOST_DEVICE int roots_between(double low, double high, double* points,
                                           int turns) const {
      int count = 0;
      double left = low;
      Sample at_left = at(left);
      bool is_listed = false;
      for (int i = 0; i <= turns; ++i) {
        const double right = i < turns ? points[i] : high;
        if (right == left) continue;
        if (degree > kBriefDegree) check_interrupt_on_host();
        const Sample at_right = at(right);
        if (at_left.vanishes) {
          // A stretch that vanishes at both ends counts as one root. If it touches an end of the
          // piece, that end is listed.
          const bool is_joined = at_right.vanishes;
          if (!is_listed && (!is_joined || left == low)) points[count++] = left, is_listed = true;
          is_listed &= is_joined;
        } else if (!at_right.vanishes &&
                   (at_left.value < 0 ? at_right.value > 0
                                      : at_left.value > 0 && at_right.value < 0)) {
          points[count++] = at_left.value < 0 ? refine(left, right) : refine(right, left);
        }
        left = right;
        at_left = at_right;
      }
      if (at_left.vanishes && !is_listed && count < degree - order) points[count++] = left;
      return count;
    }

    /// Newton's method, falling back on bisection when it leaves the bracket or converges slowly.
    KNOTWORK_HOST_DEVICE double refine(double negative, double positive) const {
      double x = negative / 2 + positive / 2, last_step = HUGE_VAL;
      for (;;) {
        const Sample here = at(x);
        if (here.value == 0) return x;
        (here.value < 0 ? negative : positive) = x;
        double next = x - here.value / here.slope;
        if (next == x && std::fabs(here.slope) < HUGE_VAL) return x;
        const bool brackets =
            next > std::fmin(negative, positive) && next < std::fmax(negative, positive);
        if (!brackets || std::fabs(next - x) > last_step / 2) next = negative / 2 + positive / 2;
        if (next == negative || next == positive) return x;
        last_step = std::fabs(next - x);
        x = next;
      }
    }
  };
};

/// Joins what `FindRoots` wrote for the pieces of one line, `stride` numbers apart, on the host.
std::vector<double> collect_roots(const double* found, std::int64_t stride, Breakpoints breaks,
                                  bool count_jumps);

}  // namespace knotwork
