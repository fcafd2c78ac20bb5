#pragma once

#include <cfloat>
#include <cmath>

#include "core/splines/lines.h"
#include "knotwork/detail/pchip.h"

// Routines that choose a slope at each node, and one that joins the nodes with cubic pieces.
namespace knotwork {

/// Each input line holds the values at the nodes `x`.
struct NodeLines : Lines {
  const double* x;

  KNOTWORK_INLINE detail::Secant<double> secant(const Line<const double>& y, int cell) const {
    const double width = x[cell + 1] - x[cell];
    return {width, (y[cell + 1] - y[cell]) / width};
  }
};

/// The output has a row for each piece, which starts at its highest power.
struct HermitePieces : NodeLines {
  /// Laid out like the input.
  const double* slopes;
  std::int64_t power_stride;

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [y, pieces, i] = item(index);
    const Line<const double> slope{slopes + (y.data - input.data), y.stride};
    const auto [width, chord] = secant(y, i);
    const double value = y[i], start = slope[i], bend = (start + slope[i + 1] - 2 * chord) / width;
    const Line<double> c{&pieces[i], power_stride};
    c[0] = bend / width;
    c[1] = (chord - start) / width - bend;
    // PCHIP's steepest end slope makes this zero. A rounding error there would split a root in two.
    if (start == 0 && std::fabs(c[1]) < 8 * DBL_EPSILON * std::fabs(bend)) c[1] = 0;
    c[2] = start;
    c[3] = value;
  }
};

struct PchipSlopes : NodeLines {
  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    const auto [y, slopes, i] = item(index);
    if (rows == 2) {
      slopes[i] = secant(y, 0).slope;
    } else if (i == 0) {
      slopes[i] = detail::pchip_end_slope(secant(y, 0), secant(y, 1));
    } else if (i == rows - 1) {
      slopes[i] = detail::pchip_end_slope(secant(y, i - 1), secant(y, i - 2));
    } else {
      slopes[i] = detail::pchip_inner_slope(secant(y, i - 1), secant(y, i));
    }
  }
};

struct AkimaSlopes : NodeLines {
  bool modified;

  KNOTWORK_INLINE void operator()(std::int64_t index) const {
    // Where two straight stretches meet, both weights are mere rounding errors compared with the
    // change of slope, and must count as zero.
    constexpr double kNegligible = 1e-9;
    const auto [y, slopes, i] = item(index);
    const double m0 = chord(y, i - 2), m1 = chord(y, i - 1), m2 = chord(y, i), m3 = chord(y, i + 1);
    const double before = unevenness(m0, m1), total = unevenness(m2, m3) + before;
    const bool is_weighed = total > kNegligible * std::fabs(m2 - m1);
    slopes[i] = is_weighed ? m1 + before / total * (m2 - m1) : 0.5 * (m0 + m3);
  }

 private:
  KNOTWORK_INLINE double unevenness(double a, double b) const {
    return std::fabs(b - a) + (modified ? 0.5 * std::fabs(b + a) : 0);
  }

  /// The slopes of the chords, continued linearly for two cells past each end.
  KNOTWORK_INLINE double chord(const Line<const double>& y, int cell) const {
    const int last = rows - 2, edge = cell < 0 ? 0 : cell > last ? last : cell;
    const double outer = secant(y, edge).slope;
    if (cell == edge || last == 0) return outer;
    const double next = 2 * outer - secant(y, cell < 0 ? 1 : last - 1).slope;
    return cell == -1 || cell == last + 1 ? next : 2 * next - outer;
  }
};

}  // namespace knotwork
