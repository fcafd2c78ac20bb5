#pragma once

#include "knotwork/config.h"
#include "knotwork/detail/ieee.h"
#include "knotwork/options.h"

namespace knotwork::detail {

/// An ascending grid axis, as a kernel sees it. Cells run from node to node under an odd degree,
/// and lie around the nodes under an even one.
struct Axis {
  /// Null on a uniform axis. Otherwise the cells' ends, with `degree` more knots before and after.
  const double* nodes;
  /// Coordinates in bucket `b` lie in cells `buckets[b]` to `buckets[b + 1]`.
  const int* buckets;
  /// On a uniform axis, the cells' ends if they differ from the computed ones by rounding. Else
  /// null.
  const double* edges;
  double first, last;
  /// A coordinate in [low, high] is inside: each end is widened by one ulp of the axis's own dtype.
  double low, high;
  /// Buckets per unit. On a uniform axis, the buckets are the cells.
  double scale;
  /// On a uniform axis, the fraction of the first cell that lies before `first`.
  double lead;
  /// Uniform node `i` is `(i - origin_index) * step + origin`, rounded as `numpy.linspace` does.
  double origin, origin_index, step;
  /// A coordinate this close to a uniform node is at it.
  double snap;
  /// If not zero, a coordinate that is outside is moved inside by a multiple of this.
  double period;
  /// The whole number that coordinates are measured from, if they are too large for float64.
  double epoch;
  int cells;
  int bucket_count;
  /// The most cells that one bucket touches.
  int widest_bucket;
  Outside outside;
  /// Whether all of the above is in terms of the logarithm of a coordinate.
  bool is_log;
};

/// Whether a point's result is computed, is the fill value, or is NaN. Where axes disagree, the
/// last of these wins.
enum class Verdict : std::uint8_t { kCompute, kFill, kNaN };

KNOTWORK_INLINE Verdict worse(Verdict a, Verdict b) { return a < b ? b : a; }

struct Location {
  int cell;
  /// The fraction of the cell on a uniform axis, else the coordinate itself.
  double position;
  /// How far the coordinate lies past the edge that it was moved to, or zero.
  double beyond;
  Verdict verdict;
  /// The derivative of the logarithm on a log axis, and else 1.
  double rate;
};

/// `x - epoch`, without first rounding a 64-bit integer.
template <typename Coordinate>
KNOTWORK_INLINE double since(double epoch, Coordinate x) {
  if constexpr (std::is_integral_v<Coordinate> && sizeof(Coordinate) == 8) {
    const Coordinate low = x & 0xffffffff;
    return force_rounding(static_cast<double>(x - low) - epoch) + static_cast<double>(low);
  } else {
    return static_cast<double>(x) - epoch;
  }
}

/// floor(x) clamped to [0, count), and 0 for NaN.
KNOTWORK_INLINE int clamped_index(double x, int count) {
#ifdef __CUDA_ARCH__
  return min(max(__double2int_rd(x), 0), count - 1);  // this conversion saturates
#else
  return x > 0 ? static_cast<int>(x < count - 1 ? x : count - 1) : 0;
#endif
}

/// The last index in [low, high] for which `starts_by(index)` holds, or `low` if none does.
template <typename Predicate>
KNOTWORK_INLINE int bisect(int low, int high, Predicate starts_by) {
  for (int count = high - low + 1; count > 1;) {
    const int half = count / 2;
    low += starts_by(low + half) ? half : 0;
    count -= half;
  }
  return low;
}

KNOTWORK_INLINE int bucket_of(const Axis& axis, double x) {
  return clamped_index((x - axis.first) * axis.scale, axis.bucket_count);
}

KNOTWORK_INLINE int uneven_cell(const Axis& axis, double x) {
  const int bucket = bucket_of(axis, x);
  return bisect(axis.buckets[bucket], axis.buckets[bucket + 1],
                [&](int cell) { return axis.nodes[cell] <= x; });
}

KNOTWORK_INLINE double uniform_node(const Axis& axis, double index) {
  // A fused multiply-add would round differently from numpy.linspace.
#ifdef __CUDA_ARCH__
  const double product = __dmul_rn(index - axis.origin_index, axis.step);
#else
  const volatile double product = (index - axis.origin_index) * axis.step;
#endif
  return force_rounding(product + axis.origin);
}

/// Moves `x` onto a periodic axis, by whole periods. Infinity gives NaN.
KNOTWORK_INLINE double wrapped(const Axis& axis, double x) {
  x = std::fma(-std::floor((x - axis.first) / axis.period), axis.period, x);
  return x < axis.first ? axis.first : x > axis.last ? axis.last : x;
}

KNOTWORK_INLINE double log_of(double x) { return x <= 0 ? -KNOTWORK_INFINITY : std::log(x); }
KNOTWORK_INLINE double rate_of_log(double x) { return x > 0 ? 1 / x : 0; }

/// Compares `x` with the nearer end of its uniform cell, and mends a location on the wrong side.
KNOTWORK_INLINE void settle_near_edge(const Axis& axis, double x, Location& at) {
  const int edge = at.cell + (at.position > 0.5);
  double at_edge = axis.edges ? axis.edges[edge] : uniform_node(axis, edge - axis.lead);
  if (axis.lead == 0) at_edge = edge == 0 ? axis.first : edge == axis.cells ? axis.last : at_edge;
  const double gap = std::fabs(x - at_edge) <= axis.snap ? 0 : x - at_edge;
  const double found = at.position - (edge - at.cell);
  if ((gap > 0) == (found > 0) && gap != 0 && found != 0) return;  // each test is predictable
  at.cell = gap < 0 ? (edge > 0 ? edge - 1 : 0) : (edge < axis.cells ? edge : edge - 1);
  at.position = gap * axis.scale + (edge - at.cell);
}

/// Whether a result can jump at the end of a cell: a linear axis's, which drops a tap on a node, or
/// a derivative that is not continuous.
KNOTWORK_INLINE constexpr bool has_jumps(int degree, int order) {
  return degree == 1 || (degree > 1 && order >= degree);
}

/// Finds the cell of `x`. If `is_exact`, rounding cannot move a point across the end of a uniform
/// cell, and a point at an end gets a position of exactly 0 or 1.
KNOTWORK_INLINE Location locate(const Axis& axis, double x, bool is_exact) {
  Location at{0, 0.0, 0.0, Verdict::kCompute, 1.0};
  if (kIsFastMath && (is_nan(x) || (axis.period != 0 && !is_finite(x))))
    return {0, axis.nodes ? axis.first : 0, 0.0, Verdict::kNaN, 1.0};
  if (axis.is_log) {
    at.rate = rate_of_log(x);
    x = log_of(x);
  }
  const auto is_within = [&] { return x >= axis.first && x <= axis.last; };
  if (!is_within() && axis.period != 0) x = wrapped(axis, x);
  if (!is_within()) {
    const double edge = x > axis.last ? axis.last : axis.first;
    const bool inside = x >= axis.low && x <= axis.high;
    if (x != x || (!inside && axis.outside == Outside::kError)) {
      at.verdict = Verdict::kNaN;
    } else if (!inside && axis.outside == Outside::kFill) {
      at.verdict = Verdict::kFill;
    } else if (!inside && axis.outside != Outside::kExtend) {
      at.beyond = x - edge;
    }
    if (inside || axis.outside != Outside::kExtend) x = edge;
  }
  if (axis.nodes) {
    at.cell = uneven_cell(axis, x);
    at.position = x;
  } else {
    const double index = (x - axis.first) * axis.scale + axis.lead;
    at.cell = clamped_index(index, axis.cells);
    at.position = index - at.cell;
    if (is_exact) settle_near_edge(axis, x, at);
  }
  return at;
}

}  // namespace knotwork::detail
