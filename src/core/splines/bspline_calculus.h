#pragma once

#include <cfloat>
#include <cmath>

#include "core/splines/lines.h"
#include "core/splines/piece_calculus.h"

// Routines on a B-spline, along one of its axes.
namespace knotwork {

/// The knots of one axis. Cell `i` starts at knot `i + degree`, and its taps at coefficient `i`.
struct Knots {
  const double* t;
  int count;
  int degree;

  KNOTWORK_INLINE int coefficients() const { return count - degree - 1; }
  KNOTWORK_INLINE Breakpoints domain() const { return {t + degree, coefficients() - degree}; }

  /// An end cell serves all that lies beyond it. If it is empty, the spline is zero there, unless
  /// the degree is 0.
  KNOTWORK_INLINE bool vanishes_before() const { return degree > 0 && t[degree] == t[degree + 1]; }
  KNOTWORK_INLINE bool vanishes_after() const {
    return degree > 0 && t[coefficients() - 1] == t[coefficients()];
  }

  /// All but the cells at the ends in which the spline vanishes.
  KNOTWORK_INLINE PieceRange live_cells() const {
    const Breakpoints cells = domain();
    if (degree == 0) return {0, cells.pieces};
    const int last = cells.pieces - 1;
    const int begin = detail::bisect(0, last, [&](int i) { return cells.x[i] <= cells.first(); });
    return {begin,
            1 + detail::bisect(begin, last, [&](int i) { return cells.x[i] < cells.last(); })};
  }

  KNOTWORK_INLINE int cell_of(double x) const {
    const PieceRange live = live_cells();
    return detail::bisect(live.begin, live.end - 1, [&](int i) { return t[degree + i] <= x; });
  }

  /// Writes the `order`-th derivatives at `x` of the B-splines of a cell.
  KNOTWORK_INLINE void weigh(int cell, double x, int order, double* weights) const {
    const double* start = t + degree + cell;
    detail::bspline_weights([start](int i) { return start[i]; }, x, degree, order, weights);
  }
};

/// Readies one axis for the sample engine. A coordinate becomes NaN where the spline has no value,
/// and infinite exactly where the spline vanishes.
struct ScreenCoordinates {
  Knots knots;
  bool bounded, periodic;
  /// Whether what is sampled is constant in each cell, and so has a value at infinity.
  bool is_stepped;
  Line<const double> given;
  double* screened;
  /// At least 1.
  std::int64_t count;
  /// Receives the first and the last cell. That is the bucket table of an axis with a single
  /// bucket, so the engine bisects all of it.
  int* bucket;

  KNOTWORK_INLINE std::int64_t items() const { return count; }
  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const Breakpoints domain = knots.domain();
    if (index == 0) {
      bucket[0] = 0;
      bucket[1] = domain.pieces - 1;
    }
    const double x = given[index];
    screened[index] = x >= domain.first() && x < domain.last() ? x : beyond(domain, x);
  }

 private:
  KNOTWORK_INLINE double beyond(const Breakpoints& domain, double x) const {
    if (periodic) x = domain.wrap(x);
    if (x != x || (bounded && x != domain.last())) return NAN;
    if (x < domain.first() && knots.vanishes_before()) return HUGE_VAL;
    if (x >= domain.last() && knots.vanishes_after()) return HUGE_VAL;
    if (std::fabs(x) <= DBL_MAX) return x;
    return is_stepped ? std::copysign(DBL_MAX, x) : NAN;
  }
};

/// The derivative, on all the knots but the outer two. Any surplus rows are zero.
struct DifferenceCoefficients : Lines {
  Knots knots;

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [from, to, i] = item(index);
    const int k = knots.degree;
    to[i] = i + 1 < knots.coefficients()
                ? (from[i + 1] - from[i]) * k / (knots.t[i + k + 1] - knots.t[i + 1])
                : 0;
  }
};

/// The antiderivative, on knots whose outer two are doubled. It is a running sum, which `sum_line`
/// runs. Any surplus rows repeat the total.
struct SumCoefficients : Lines {
  using Offsets = LoopNest<2>::Offsets;

  Knots knots;

  KNOTWORK_INLINE PieceRange range() const { return {0, rows}; }
  KNOTWORK_INLINE double term(const Offsets& line, int i) const {
    if (i >= knots.coefficients()) return 0;
    return at(line, i).input[i] * (knots.t[i + knots.degree + 1] - knots.t[i]);
  }
  KNOTWORK_INLINE void visit(const Offsets& line, int i, double before) const {
    at(line, i).output[i] = before / (knots.degree + 1);
  }
  KNOTWORK_INLINE void finish(const Offsets& /*line*/, double /*total*/) const {}
};

/// How much each line of an antiderivative rises from `a` to `b`, into one number.
struct MeasureRise : Lines {
  Knots knots;
  double a, b;
  bool bounded, periodic;

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const Item line = item(index);
    const Breakpoints domain = knots.domain();
    const double from = confine(a), to = confine(b);
    double rise = value(line.input, to) - value(line.input, from);
    if (periodic) {
      const double periods = std::rint(((b - to) - (a - from)) / (domain.last() - domain.first()));
      rise += periods * (value(line.input, domain.last()) - value(line.input, domain.first()));
    }
    line.output[0] = rise;
  }

 private:
  KNOTWORK_INLINE double confine(double x) const {
    const Breakpoints domain = knots.domain();
    if (periodic) return domain.wrap(x);
    if (bounded || knots.vanishes_before()) x = std::fmax(x, domain.first());
    return bounded || knots.vanishes_after() ? std::fmin(x, domain.last()) : x;
  }

  KNOTWORK_HOST_DEVICE double value(const Line<const double>& c, double x) const {
    const int cell = knots.cell_of(x);
    double weights[kMaxWeights], sum = 0;
    knots.weigh(cell, x, 0, weights);
    for (int j = 0; j <= knots.degree; ++j) sum += weights[j] * c[cell + j];
    return sum;
  }
};

/// Boehm's rule for one more knot at `x`, which lies in `cell`.
struct InsertKnot : Lines {
  Knots knots;
  double x;
  int cell;

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [from, to, i] = item(index);
    if (i <= cell || i > cell + knots.degree) {
      to[i] = from[i <= cell ? i : i - 1];
    } else {
      const double share = (x - knots.t[i]) / (knots.t[i + knots.degree] - knots.t[i]);
      to[i] = share * from[i] + (1 - share) * from[i - 1];
    }
  }
};

/// Each coefficient is the blossom, at its three inner knots, of a piece that lies under it. The
/// input lines hold the highest power of each piece.
struct FromCubicPieces : Lines {
  Knots knots;
  Breakpoints breaks;
  std::int64_t power_stride;

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [pieces, to, i] = item(index);
    const double* const inner = knots.t + i + 1;
    const int piece = breaks.piece_of(inner[1]);
    const double start = breaks.x[piece];
    const double u = inner[0] - start, v = inner[1] - start, w = inner[2] - start;
    const Line<const double> c{&pieces[piece], power_stride};
    to[i] = c[3] + (c[2] * (u + v + w) + c[1] * (u * v + v * w + w * u)) / 3 + c[0] * (u * v * w);
  }
};

}  // namespace knotwork
