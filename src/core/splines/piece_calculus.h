#pragma once

#include <cmath>

#include "core/loop_nest.h"
#include "core/sample/power_basis.h"
#include "knotwork/detail/bspline.h"

// Routines on the coefficients of a piecewise polynomial, along one of its axes. A "line" is one
// setting of all the other indices.
namespace knotwork {

/// One polynomial's coefficients, highest power first.
template <typename Real>
struct Polynomial {
  Real* data;
  std::int64_t stride;
  int size;

  KNOTWORK_INLINE Real& of_power(int power) const { return data[(size - 1 - power) * stride]; }

  /// The integral from 0 to `x`.
  KNOTWORK_INLINE double integral(double x) const {
    double sum = 0, monomial = 1;
    for (int power = 0; power < size; ++power) {
      monomial *= x;
      sum += of_power(power) * monomial / (power + 1);
    }
    return sum;
  }
};

template <typename Real>
struct PieceArray {
  Real* data;
  std::int64_t power_stride;
  std::int64_t piece_stride;
  int powers;

  KNOTWORK_INLINE Polynomial<Real> at(std::int64_t line_offset, std::int64_t piece) const {
    return {data + line_offset + piece * piece_stride, power_stride, powers};
  }
};

/// What every routine reads and writes.
struct PieceLines {
  PieceArray<const double> input;
  PieceArray<double> output;
  LoopNest<2> lines;
  Breakpoints breaks;

  struct Item {
    Polynomial<const double> input;
    Polynomial<double> output;
    int piece;
  };

  KNOTWORK_INLINE int length() const { return breaks.pieces; }
  /// The number of (piece, line) pairs, and one of them.
  KNOTWORK_INLINE std::int64_t items() const { return lines.size * breaks.pieces; }
  KNOTWORK_INLINE Item item(std::int64_t index) const {
    const std::int64_t piece = index / lines.size;
    const auto line = lines.offsets(index - piece * lines.size);
    return {input.at(line.of[0], piece), output.at(line.of[1], piece), static_cast<int>(piece)};
  }
};

/// Differentiates each piece `order` times. An order of -1 integrates it from its own start.
struct ShiftPowers : PieceLines {
  int order;

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [from, to, piece] = item(index);
    for (int power = 0; power < to.size; ++power) {
      const std::int64_t source = std::int64_t{power} + order;
      if (source < 0 || source >= from.size) {
        to.of_power(power) = 0;
      } else {
        const double coefficient = from.of_power(static_cast<int>(source));
        to.of_power(power) =
            order < 0 ? coefficient / power : coefficient * falling_factorial(power + order, order);
      }
    }
  }
};

/// Converts each piece from the Bernstein basis, lowest index first.
struct FromBernstein : PieceLines {
  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [from, to, piece] = item(index);
    const int degree = to.size - 1;
    const double width = breaks.x[piece + 1] - breaks.x[piece];
    for (int j = 0; j <= degree; ++j) to.of_power(j) = from.data[j * from.stride];
    // Power p takes the p-th forward difference, times C(degree, p) / width^p.
    for (int p = 1; p <= degree; ++p) {
      const double factor = (degree - p + 1) / (p * width);
      for (int j = degree; j >= p; --j)
        to.of_power(j) = (to.of_power(j) - to.of_power(j - 1)) * factor;
    }
  }
};

/// Expands a B-spline about each of its knots. The input has one coefficient per "piece".
struct FromBSpline : PieceLines {
  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [from, to, piece] = item(index);
    const int degree = to.size - 1;
    const double x = breaks.x[piece];
    const Breakpoints domain{breaks.x + degree, breaks.pieces - 2 * degree};
    int cell = domain.piece_of(x);
    // An empty cell at an end has no polynomial of its own, except a constant.
    while (degree > 0 && cell > 0 && domain.x[cell] == domain.last()) --cell;
    while (degree > 0 && cell + 1 < domain.pieces && domain.x[cell + 1] == domain.first()) ++cell;
    const double* knots = domain.x + cell;
    const double* taps = from.data + (cell - piece) * input.piece_stride;
    for (int power = 0; power <= degree; ++power) {
      double weights[kMaxWeights], sum = 0;
      detail::bspline_weights([knots](int i) { return knots[i]; }, x, degree, power, weights);
      for (int j = 0; j <= degree; ++j) sum += weights[j] * taps[j * input.piece_stride];
      to.of_power(power) = sum / falling_factorial(power, power);
    }
  }
};

// The remaining routines are running sums along each line, which `sum_line` runs.

struct PieceRange {
  int begin, end;
};

template <typename Routine>
KNOTWORK_INLINE void sum_line(const Routine& routine, std::int64_t index) {
  const auto line = routine.lines.offsets(index);
  const PieceRange range = routine.range();
  double sum = 0;
  for (int piece = range.begin; piece < range.end; ++piece) {
    routine.visit(line, piece, sum);
    sum += routine.term(line, piece);
  }
  routine.finish(line, sum);
}

/// Sets the constant terms of the output so that the integral of the input is continuous.
struct CarryConstants : PieceLines {
  using Line = LoopNest<2>::Offsets;

  KNOTWORK_INLINE PieceRange range() const { return {0, breaks.pieces}; }
  KNOTWORK_INLINE double term(const Line& line, int piece) const {
    return input.at(line.of[0], piece).integral(breaks.x[piece + 1] - breaks.x[piece]);
  }
  KNOTWORK_INLINE void visit(const Line& line, int piece, double before) const {
    output.at(line.of[1], piece).of_power(0) = before;
  }
  KNOTWORK_INLINE void finish(const Line& /*line*/, double /*total*/) const {}
};

/// Integrates each line from `a` to `b`, into one number.
struct IntegrateLines : PieceLines {
  using Line = LoopNest<2>::Offsets;

  double a, b;
  bool bounded, periodic;

  KNOTWORK_INLINE PieceRange range() const {
    if (periodic) return {0, breaks.pieces};
    const int from = breaks.piece_of(a), to = breaks.piece_of(b);
    return from < to ? PieceRange{from, to + 1} : PieceRange{to, from + 1};
  }
  KNOTWORK_INLINE double term(const Line& line, int piece) const {
    const auto polynomial = input.at(line.of[0], piece);
    const double from = periodic ? breaks.wrap(a) : a, to = periodic ? breaks.wrap(b) : b;
    const double part =
        polynomial.integral(reach(piece, to)) - polynomial.integral(reach(piece, from));
    if (!periodic) return part;
    const double periods = std::rint(((b - to) - (a - from)) / (breaks.last() - breaks.first()));
    return part + periods * polynomial.integral(breaks.x[piece + 1] - breaks.x[piece]);
  }
  KNOTWORK_INLINE void visit(const Line& /*line*/, int /*piece*/, double /*before*/) const {}
  KNOTWORK_INLINE void finish(const Line& line, double total) const {
    const bool defined = !bounded || (breaks.covers(a) && breaks.covers(b));
    output.data[line.of[1]] = defined ? total : NAN;
  }

 private:
  /// The offset of `q` from the piece's start, clamped to the piece. An end piece extends outwards.
  KNOTWORK_INLINE double reach(int piece, double q) const {
    const double sign = breaks.direction(), start = breaks.x[piece], end = breaks.x[piece + 1];
    if (piece > 0 && sign * q < sign * start) return 0;
    if (piece + 1 < breaks.pieces && sign * q > sign * end) return end - start;
    return q - start;
  }
};

}  // namespace knotwork
