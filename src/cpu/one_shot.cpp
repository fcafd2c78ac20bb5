// One-shot evaluation: linear and cubic tables, read as the caller gave them, with nothing
// prepared.
#include "cpu/one_shot.h"

#include <array>

#include "core/dispatch.h"
#include "core/inlining.h"
#include "knotwork/detail/stencil.h"

namespace knotwork::cpu {

namespace {

using detail::Verdict;

/// As a rank, this stands for the table's own, with any dtype.
constexpr int kAnyRank = 0;

struct Place {
  int cell;
  /// The fraction of the cell. It lies beyond [0, 1] where the table is continued.
  double t;
  /// The derivative of `t` by the coordinate.
  double rate;

  /// Whether it is so far from both ends of its cell that it cannot be a node or outside, despite
  /// rounding.
  bool is_well_inside() const {
    constexpr double kMargin = 0x1p-12;
    return std::fabs(t - 0.5) < 0.5 - kMargin;
  }
};

KNOTWORK_INLINE Place uniform_place(const OneShotAxis& axis, double x) {
  const double index = (x - axis.first) * axis.scale;
  const int cell = detail::clamped_index(index, axis.cells);
  return {cell, index - cell, axis.scale};
}

/// A node belongs to the cell before it.
template <typename Node>
KNOTWORK_INLINE Place uneven_place(const OneShotAxis& axis, double x) {
  const auto node = [&](int i) {
    return double(static_cast<const Node*>(axis.nodes)[i * axis.node_stride]);
  };
  const int cell = axis.first < axis.last
                       ? detail::bisect(
                             0, axis.cells - 1, [&](int i) { return node(i) < x; })
                       : detail::bisect(0, axis.cells - 1, [&](int i) { return node(i) >= x; });
  const double width = node(cell + 1) - node(cell);
  if (width == 0) return {cell, double(cell > 0), 0};
  return {cell, (x - node(cell)) / width, 1 / width};
}

KNOTWORK_OUT_OF_LINE Place place_among_any_nodes(const OneShotAxis& axis, double x) {
  return visit_real(axis.node_dtype,
                    [&]<typename Node>(Type<Node>) { return uneven_place<Node>(axis, x); });
}

/// Applies the outside rule, and puts a coordinate that is a node of `numpy.linspace` right on it.
KNOTWORK_INLINE Place careful_place(const OneShotAxis& axis, Outside outside, double x,
                                    Verdict& verdict) {
  Place at = !axis.nodes                   ? uniform_place(axis, x)
             : axis.node_dtype == kFloat64 ? uneven_place<double>(axis, x)
                                           : place_among_any_nodes(axis, x);
  if (at.is_well_inside()) return at;
  if (std::isnan(x)) {
    verdict = Verdict::kNaN;
  } else if (x < std::min(axis.first, axis.last) || x > std::max(axis.first, axis.last)) {
    if (outside == Outside::kFill) verdict = detail::worse(verdict, Verdict::kFill);
    if (outside == Outside::kClamp) at.t = at.t > 0.5;
  } else if (!axis.nodes) {
    const int node = at.cell + (at.t > 0.5);
    const double step = (axis.last - axis.first) / axis.cells;
    if (x == (node == axis.cells ? axis.last : node * step + axis.first)) {
      // A node belongs to the cell above it.
      at.cell = std::clamp(node - (step < 0), 0, axis.cells - 1);
      at.t = node - at.cell;
    }
  }
  return at;
}

template <int Degree>
using Weights = double[Degree + 1];

template <int Degree>
KNOTWORK_INLINE void weigh_within(const Place& at, bool is_slope, Weights<Degree>& w) {
  if constexpr (Degree == 1) {
    w[0] = is_slope ? -at.rate : 1 - at.t;
    w[1] = is_slope ? at.rate : at.t;
  } else {
    detail::uniform_cubic_weights(at.t, is_slope, at.rate, w);
  }
}

/// Beyond an edge, a cubic goes on along its tangent.
template <int Degree>
KNOTWORK_INLINE void weigh(const Place& at, bool is_slope, Weights<Degree>& w) {
  if (Degree == 1 || (at.t >= 0 && at.t <= 1)) return weigh_within<Degree>(at, is_slope, w);
  const double edge = at.t > 0;
  weigh_within<Degree>({0, edge, at.rate}, is_slope, w);
  if (is_slope) return;
  Weights<Degree> slopes;
  weigh_within<Degree>({0, edge, 1}, true, slopes);
  for (int j = 0; j <= Degree; ++j) w[j] += (at.t - edge) * slopes[j];
}

template <int Taps>
using Run = std::array<double, Taps>;

/// Contracts all axes but the last, whose taps are `step` apart.
template <int Rank, int Taps, typename T, typename Step>
KNOTWORK_INLINE Run<Taps> contract_rows(const T* first, Step step, const OneShotAxis* axes,
                                        const double (*w)[Taps]) {
  Run<Taps> sums;
  KNOTWORK_UNROLL
  for (int j = 0; j < Taps; ++j) {
    if constexpr (Rank == 1) {
      sums[j] = first[j * step];
    } else {
      const Run<Taps> row =
          contract_rows<Rank - 1>(first + j * axes->stride, step, axes + 1, w + 1);
      KNOTWORK_UNROLL
      for (int k = 0; k < Taps; ++k)
        sums[k] = j == 0 ? w[0][j] * row[k] : sums[k] + w[0][j] * row[k];
    }
  }
  return sums;
}

template <int Rank, int Taps, typename T>
KNOTWORK_INLINE double contract(const T* first, const OneShotAxis* axes, const double (*w)[Taps]) {
  const std::int64_t step = axes[Rank - 1].stride;
  // Dense rows are loaded as vectors.
  const Run<Taps> row = Rank > 2 && step == 1 ? contract_rows<Rank>(first, Int<1>{}, axes, w)
                                              : contract_rows<Rank>(first, step, axes, w);
  double sum = w[Rank - 1][0] * row[0];
  KNOTWORK_UNROLL
  for (int j = 1; j < Taps; ++j) sum += w[Rank - 1][j] * row[j];
  return sum;
}

/// Applies `join(axis, left, right)` along each axis of a linear cell, from the first.
template <int Rank, typename T, typename Join>
KNOTWORK_INLINE double join_corners(const T* first, const OneShotAxis* axes, Join join) {
  if constexpr (Rank == 0) {
    return *first;
  } else {
    return join(Rank - 1, join_corners<Rank - 1>(first, axes, join),
                join_corners<Rank - 1>(first + axes[Rank - 1].stride, axes, join));
  }
}

/// For any rank and dtype. A linear tap of weight zero is ignored, even if it is NaN.
template <int Taps>
[[gnu::noinline]] double contract_any(const OneShotTable& table, std::int64_t first, int a,
                                      const double (*w)[Taps]) {
  return detail::weighted_sum(w[a], [&](int j) {
    const std::int64_t tap = first + j * table.axes[a].stride;
    return a + 1 == table.rank ? load_real(table.coefficients, table.dtype, tap)
                               : contract_any(table, tap, a + 1, w);
  });
}

template <typename T, int Degree, int Rank>
struct Kernels {
  static constexpr int kMostAxes = Rank == kAnyRank ? kMaxGridRank : Rank;

  struct Point {
    Place places[kMostAxes];
    std::int64_t first = 0;
    Verdict verdict = Verdict::kCompute;
  };

  static int rank_of(const OneShotTable& table) { return Rank == kAnyRank ? table.rank : Rank; }

  template <typename Coordinate>
  KNOTWORK_INLINE static void locate(const OneShotTable& table, Coordinate x, Point& point) {
    const int rank = rank_of(table);
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < rank; ++a) {
      point.places[a] = careful_place(table.axes[a], table.outside, x(a), point.verdict);
      point.first += point.places[a].cell * table.axes[a].stride;
    }
  }

  KNOTWORK_INLINE static void write_channels(const OneShotTable& table, const Point& point,
                                             Slopes slopes, std::int64_t channels, double* out,
                                             std::int64_t stride) {
    Weights<Degree> w[kMostAxes];
    const int rank = rank_of(table);
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < rank; ++a) weigh<Degree>(point.places[a], slopes >> a & 1, w[a]);
    for (std::int64_t c = 0; c < channels; ++c) {
      const std::int64_t first = point.first + c * table.channel_stride;
      double& result = out[c * stride];
      if (point.verdict != Verdict::kCompute) {
        result = point.verdict == Verdict::kFill ? 0 : NAN;
      } else if constexpr (Rank == kAnyRank) {
        result = contract_any(table, first, 0, w);
      } else {
        const T* const corner = static_cast<const T*>(table.coefficients) + first;
        if constexpr (Degree == 1) {
          // Differences keep a plateau exact.
          result = join_corners<Rank>(corner, table.axes, [&](int a, double left, double right) {
            const double rise = w[a][1] * (right - left);
            return slopes >> a & 1 ? rise : w[a][1] == 1 ? right : left + rise;
          });
          // A tap of weight zero may have spoiled the result: a NaN or inf by spreading, or any by
          // changing the sign of a zero. `contract_any` ignores such taps.
          if (result == 0 || !std::isfinite(result)) result = contract_any(table, first, 0, w);
        } else {
          result = contract<Rank>(corner, table.axes, w);
        }
      }
    }
  }

  static void run(const OneShotTable& table, const OneShotQuery& query) {
    for (std::int64_t n = 0; n < query.points; ++n) {
      const auto x = [&](int a) {
        return query.coordinates[a].data[n * query.coordinates[a].stride];
      };
      Point point;
      locate(table, x, point);
      for (std::int64_t k = 0; k < query.terms; ++k) {
        write_channels(table, point, query.slopes[k], table.channels,
                       query.out + n * query.point_stride + k * query.term_stride,
                       query.channel_stride);
      }
    }
  }

  [[gnu::noinline]] static double careful_value(const OneShotTable* table, const double* x) {
    Point point;
    locate(*table, [&](int a) { return x[a]; }, point);
    double result = 0;
    write_channels(*table, point, 0, 1, &result, 0);
    return result;
  }

  /// Handles only a point that is well inside its cell, and so needs no stack frame. The rest go to
  /// `careful_value`.
  static double value(const OneShotTable* table, const double* x) {
    const T* first = static_cast<const T*>(table->coefficients);
    Weights<Degree> w[kMostAxes];
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) {
      const OneShotAxis& axis = table->axes[a];
      const bool is_uniform = Degree == 3 || !axis.nodes;
      if (!is_uniform && axis.node_dtype != kFloat64) return careful_value(table, x);
      const Place at = is_uniform ? uniform_place(axis, x[a]) : uneven_place<double>(axis, x[a]);
      if (!at.is_well_inside()) return careful_value(table, x);
      weigh_within<Degree>(at, false, w[a]);
      first += at.cell * axis.stride;
    }
    if constexpr (Degree == 1) {
      const double result = join_corners<Rank>(
          first, table->axes,
          [&](int a, double left, double right) { return left + w[a][1] * (right - left); });
      return std::isfinite(result) ? result : careful_value(table, x);
    } else {
      return contract<Rank>(first, table->axes, w);
    }
  }

  static PointFunction point_function() {
    if constexpr (Rank == kAnyRank) {
      return careful_value;
    } else {
      return value;
    }
  }
};

/// Calls `visit(Kernels<...>{})`.
template <typename Visit>
KNOTWORK_INLINE void dispatch(int degree, int rank, DType dtype, Visit visit) {
  dispatch_int<1, 3>(degree, [&]<int Degree>(Int<Degree>) {
    constexpr int kMostTuned = Degree == 1 ? 6 : kMaxTunedRank;
    if (rank > kMostTuned || (dtype != kFloat64 && dtype != kFloat32))
      return visit(Kernels<double, Degree, kAnyRank>{});
    dispatch_float(dtype, [&]<typename T>(Type<T>) {
      dispatch_int<1, 2, 3, 4, 5, 6>(rank, [&]<int Rank>(Int<Rank>) {
        if constexpr (Rank <= kMostTuned) visit(Kernels<T, Degree, Rank>{});
      });
    });
  });
}

}  // namespace

void run(const OneShotTable& table, const OneShotQuery& query) {
  dispatch(table.degree, table.rank, table.dtype,
           [&]<typename Chosen>(Chosen) { Chosen::run(table, query); });
}

PointFunction point_function(int degree, int rank, DType dtype) {
  PointFunction found = nullptr;
  dispatch(degree, rank, dtype, [&]<typename Chosen>(Chosen) { found = Chosen::point_function(); });
  return found;
}

}  // namespace knotwork::cpu
