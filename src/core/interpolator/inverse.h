#pragma once

#include <cfloat>

#include "core/inlining.h"
#include "core/interpolator/bezier.h"
#include "core/interpolator/cells.h"
#include "core/sample/point.h"

// `Interpolator::solve`: for each point, the least coordinate on one axis at which a table equals a
// target.
//
// A spline lies within the range of its coefficients. So it cannot reach a target before their
// running maximum, or minimum, does. Those are monotone whatever the table, so bisection finds the
// first cell that may hold a root, and the search goes on from there cell by cell.
namespace knotwork {

/// Along the middle axis of a dense array of three, ignoring NaN.
struct RunningExtremes {
  const void* table;
  void *maxima, *minima;
  bool is_float32;
  std::int64_t outer, length, inner;

  std::int64_t items() const { return outer * inner; }
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t line) const {
    is_float32 ? run<float>(line) : run<double>(line);
  }

 private:
  template <typename T>
  KNOTWORK_INLINE void run(std::int64_t line) const {
    std::int64_t at = line / inner * length * inner + line % inner;
    T most = NAN, least = NAN;
    for (std::int64_t i = 0; i < length; ++i, at += inner) {
      const T value = static_cast<const T*>(table)[at];
      static_cast<T*>(maxima)[at] = most = value > most || std::isnan(most) ? value : most;
      static_cast<T*>(minima)[at] = least = value < least || std::isnan(least) ? value : least;
    }
  }
};

struct InverseProblem {
  /// The table and the points. If it is linear in its coefficients, this lacks the unknown axis.
  SampleProblem table;
  /// The unknown axis, without its logarithm. Its coordinates are the targets.
  SampleAxis along;
  bool is_log;
  /// Its first and last coordinates, as results may give them.
  double low, high;
  /// Where `table` has that axis, or -1.
  int axis;
  /// Laid out as the coefficients. If null, every search starts at the first cell.
  const void *maxima, *minima;
  /// What rounding may have done to a value, as a share of it.
  double rounding;
  /// Whether the results are float32, and not float64. They go to `table.value`.
  bool gives_float32;

  KNOTWORK_INLINE void store(std::int64_t point, std::int64_t channel, double root) const {
    double x = is_log ? std::exp(root) : root + along.grid.epoch;
    x = root <= along.grid.first || x < low ? low : root >= along.grid.last || x > high ? high : x;
    // Rounding must not take the start of a nearest cell into the one before.
    const bool is_step = along.taps == 1 && !along.is_pchip && x > low && x < high;
    if (is_step && is_log) x *= 1 + 4 * DBL_EPSILON * (1 + std::fabs(root));
    if (gives_float32) {
      const auto near = float(x);
      table.value.at<float>(point, channel) =
          is_step && near < x ? nextafterf(near, HUGE_VALF) : near;
    } else {
      table.value.at<double>(point, channel) = x;
    }
  }

  /// For each of some searches, finds the first cell that may hold its target. `reach(k, extremes)`
  /// is the furthest that the table gets in search `k`, by the coefficient at those extremes, and
  /// `size` is how large the terms of that are.
  template <typename T, int Count, typename Reach, typename Size>
  KNOTWORK_INLINE void find_first_cells(std::int64_t channel, const double (&targets)[Count],
                                        const bool (&rises)[Count], int degree, Reach reach,
                                        Size size, int (&cells)[Count]) const {
    const T* extremes[Count];
    double signs[Count], goals[Count];
    for (int k = 0; k < Count; ++k) {
      extremes[k] =
          static_cast<const T*>(rises[k] ? maxima : minima) + channel * table.channel_stride;
      signs[k] = rises[k] ? 1 : -1;
      goals[k] = signs[k] * targets[k] - rounding * std::fabs(targets[k]);
      cells[k] = 0;
    }
    // Bisects for the last coefficient that falls short.
    for (int left = along.grid.cells + degree; left > 1; left -= left / 2) {
      for (int k = 0; k < Count; ++k) {
        const double reached = reach(k, extremes[k] + (cells[k] + left / 2) * along.cell_stride);
        cells[k] += left / 2 & -int(signs[k] * reached < goals[k]);
      }
    }
    for (int k = 0; k < Count; ++k) {
      int& cell = cells[k];
      for (; cell > 0; --cell) {  // it may fall short by rounding alone
        const T* const at = extremes[k] + cell * along.cell_stride;
        if (signs[k] * reach(k, at) + rounding * size(k, at) < goals[k]) break;
      }
      cell += 1 - (degree > 0 ? degree : 1);
      cell = cell < 0 ? 0 : cell < along.grid.cells ? cell : along.grid.cells - 1;
    }
  }
};

/// Whether a point's weights on this axis may be negative.
KNOTWORK_INLINE bool extrapolates(const SampleAxis& axis, std::int64_t point) {
  const detail::Axis& grid = axis.grid;
  if (grid.outside != Outside::kLinear && grid.outside != Outside::kExtend) return false;
  const double given = axis.coordinates[point], x = grid.is_log ? detail::log_of(given) : given;
  return x < grid.first || x > grid.last;
}

struct Magnitude {
  template <typename T>
  KNOTWORK_INLINE static T read(T coefficient) {
    return std::fabs(coefficient);
  }
};

/// Contracts a table over the known axes at one point: `Count` of them, of the one `Degree`.
template <typename T, int Degree, int Count>
class KnownAxes {
 public:
  KNOTWORK_INLINE KnownAxes(const SampleProblem& table, std::int64_t point) {
    KNOTWORK_UNROLL
    for (int a = 0; a < Count; ++a) {
      const SampleAxis& axis = table.axes[a];
      strides_[a] = axis.tap_stride;
      offset_ += stencils_[a].place(axis.grid, axis.coordinates[point], 0, verdict_) * strides_[a];
    }
  }

  KNOTWORK_INLINE detail::Verdict verdict() const { return verdict_; }
  template <typename Reading = detail::AsItIs>
  KNOTWORK_INLINE double sum(const T* first) const {
    return [&]<int... A>(std::integer_sequence<int, A...>) {
      return detail::contract<Reading>(first + offset_, strides_, stencils_[A]...).terms[0];
    }(std::make_integer_sequence<int, Count>());
  }

 private:
  detail::Stencil<T, Degree> stencils_[Count + 1];
  std::int64_t strides_[Count + 1], offset_ = 0;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
};

template <typename T>
class KnownAxes<T, kAny, kAny> : public PointStencils {
 public:
  using PointStencils::PointStencils;
  template <typename Reading = detail::AsItIs>
  KNOTWORK_OUT_OF_LINE double sum(const T* first) const {
    return contract<Reading>(first + offset());
  }
};

/// For a table that is linear in its coefficients, and so a polynomial in each cell. Each item is a
/// batch of points, whose searches step together.
template <typename T, int Degree, int Count, int Batch>
struct SplineInverse : InverseProblem {
  KNOTWORK_HOST_DEVICE std::int64_t items() const { return (table.points + Batch - 1) / Batch; }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t item) const {
    solve(item * Batch, std::make_integer_sequence<int, Batch>());
  }

 private:
  using Known = KnownAxes<T, Degree, Count>;

  template <int... K>
  KNOTWORK_INLINE void solve(std::int64_t first, std::integer_sequence<int, K...>) const {
    const std::int64_t points[] = {(first + K < table.points ? first + K : first)...};
    const Known known[] = {Known(table, points[K])...};
    const double targets[] = {along.coordinates[points[K]]...};
    for (std::int64_t channel = 0; channel < table.channels; ++channel) {
      const T* const coefficients = table.channel<T>(channel);
      int cells[Batch] = {};
      if (maxima) {
        bool rises[Batch], is_bounded[Batch];
        for (int k = 0; k < Batch; ++k) {
          const double start = known[k].sum(coefficients);
          rises[k] = start < targets[k];
          is_bounded[k] = start == start;
          for (int a = 0; a < table.rank; ++a)
            is_bounded[k] &= !extrapolates(table.axes[a], points[k]);
        }
        find_first_cells<T>(
            channel, targets, rises, along.taps - 1,
            [&](int k, const T* at) { return known[k].sum(at); },
            [&](int k, const T* at) { return size_of(known[k], at); }, cells);
        for (int k = 0; k < Batch; ++k) cells[k] = is_bounded[k] ? cells[k] : 0;
      }
      Bracket<Degree> brackets[Batch];
      for (int k = 0; k < Batch; ++k)
        brackets[k] = search(known[k], coefficients, targets[k], cells[k]);
      double roots[Batch];
      find_roots(brackets, sizeof(T) == 4 ? 0x1p-15 : 0x1p-30, roots);
      for (int k = 0; k < Batch; ++k) store(points[k], channel, roots[k]);
    }
  }

  KNOTWORK_INLINE static double size_of(const Known& known, const T* at) {
    return std::fabs(known.template sum<Magnitude>(at));
  }

  KNOTWORK_INLINE Bracket<Degree> search(const Known& known, const T* coefficients, double target,
                                         int cell) const {
    if (known.verdict() != detail::Verdict::kCompute || !std::isfinite(target))
      return Bracket<Degree>::at(NAN);
    Bezier<Degree> window{{}, along.taps - 1};
    const int degree = window.degree();
    // A node's value is the target if rounding explains the difference. Above degree 1, the
    // coefficients have no such meaning, and a whole cell shares one margin.
    double margins[Bezier<Degree>::kCapacity];
    const auto read = [&](int j) {
      const T* const at = coefficients + (cell + j) * along.cell_stride;
      const double excess = known.sum(at) - target;
      margins[j] = rounding * size_of(known, at);
      window.points[j] =
          degree <= 1 && std::isfinite(excess) && std::fabs(excess) <= margins[j] ? 0 : excess;
    };
    for (int j = 0; j < degree; ++j) read(j);
    for (; cell < along.grid.cells; ++cell) {
      read(degree);
      double margin = 0;
      for (int j = 0; degree > 1 && j <= degree; ++j)
        margin = margins[j] > margin ? margins[j] : margin;
      if (const auto found = bracket_in(cell, window, 2 * margin); found.has_root()) return found;
      for (int j = 0; j < degree; ++j) margins[j] = margins[j + 1];
      for (int j = 0; j < degree; ++j) window.points[j] = window.points[j + 1];
    }
    return Bracket<Degree>::at(NAN);
  }

  /// `piece` holds the cell's coefficients, less the target.
  KNOTWORK_INLINE Bracket<Degree> bracket_in(int cell, Bezier<Degree> piece, double margin) const {
    using Found = Bracket<Degree>;
    const detail::Axis& grid = along.grid;
    const int degree = piece.degree();
    double sum = 0;
    for (int j = 0; j <= degree; ++j) sum += piece.points[j];
    if (degree == 0 || !std::isfinite(sum)) {  // then only the nodes may have values
      const bool is_left = piece.front() == 0, is_right = piece.back() == 0;
      return Found::at(degree <= 1 && (is_left || is_right) ? cell_edge(grid, cell + !is_left)
                                                            : NAN);
    }
    if (grid.nodes) {
      if (piece.side(margin) != 0) return Found::at(NAN);  // which spares the divisions
      piece.insert_knots([&](int i) { return grid.nodes[cell + i]; });
    } else {
      piece.insert_knots([](int i) { return double(i); });
    }
    if (piece.side(margin) != 0) return Found::at(NAN);
    const Found whole{piece, cell_edge(grid, cell), cell_edge(grid, cell + 1)};
    if (degree % 2 == 1 && piece.crosses_once()) return whole;
    const auto fraction = [&](double x) { return (x - whole.left) / (whole.right - whole.left); };
    return isolate_root(whole, whole.left < grid.first ? fraction(grid.first) : 0,
                        whole.right > grid.last ? fraction(grid.last) : 1, margin);
  }
};

}  // namespace knotwork
