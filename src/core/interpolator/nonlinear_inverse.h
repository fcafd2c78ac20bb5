#pragma once

#include "core/interpolator/inverse.h"

namespace knotwork {

/// `Interpolator::solve` under PCHIP or `skipna`. It looks for a change of sign between samples.
template <typename T>
class NonlinearSearch {
 public:
  KNOTWORK_HOST_DEVICE NonlinearSearch(const InverseProblem& problem, std::int64_t point)
      : problem_(problem),
        sampler_(problem.table, point),
        target_(problem.along.coordinates[point]),
        has_bounds_(problem.maxima) {
    // The table is monotone in each cell of a PCHIP axis that is reduced last, and under `skipna`.
    constexpr int kPartsIfItTurns = 8;
    for (int a = 0; a < problem.table.rank; ++a) {
      const SampleAxis& axis = problem.table.axes[a];
      if (a == problem.axis) continue;
      has_bounds_ &= !extrapolates(axis, point);
      if (axis.is_pchip && (a < problem.axis || !problem.along.is_pchip)) parts_ = kPartsIfItTurns;
    }
  }

  KNOTWORK_HOST_DEVICE double least_root(std::int64_t channel) {
    if (sampler_.stencils().verdict() != detail::Verdict::kCompute || !std::isfinite(target_))
      return NAN;
    channel_ = channel;
    const detail::Axis& grid = problem_.along.grid;
    const int degree = problem_.along.is_pchip ? 1 : problem_.along.taps - 1;
    int start[] = {0};
    Sample last = sample(grid.first);
    if (has_bounds_ && last.has_value() && !is_root(last)) {
      const bool rises = last.excess < 0;
      problem_.find_first_cells<T>(
          channel, {target_}, {rises}, degree,
          [&](int, const T* at) { return extreme_of_taps(at, rises); },
          [&](int, const T* at) { return size_of_taps(at); }, start);
    }
    for (int cell = start[0]; cell < grid.cells; ++cell) {
      const double left = std::fmax(cell_edge(grid, cell), grid.first),
                   right = std::fmin(cell_edge(grid, cell + 1), grid.last);
      if (cell == start[0] || degree == 0) last = sample(left);
      if (is_root(last)) return last.x;
      for (int part = 1; degree > 0 && part <= parts_; ++part) {
        const Sample next = sample(part == parts_ ? right : left + (right - left) * part / parts_);
        if (const double root = root_between(last, next); root == root) return root;
        last = next;
      }
    }
    return NAN;
  }

 private:
  struct Sample {
    double x, excess;
    KNOTWORK_INLINE bool has_value() const { return std::isfinite(excess); }
  };

  KNOTWORK_OUT_OF_LINE Sample sample(double x) {
    return {x, sampler_.value_at(problem_.axis, x, channel_) - target_};
  }

  /// Whether rounding the values at the nearest node explains the difference.
  KNOTWORK_OUT_OF_LINE bool is_root(const Sample& at) const {
    const SampleAxis& along = problem_.along;
    const int cell = detail::locate(along.grid, at.x, true).cell;
    const bool is_past_middle =
        2 * at.x > cell_edge(along.grid, cell) + cell_edge(along.grid, cell + 1);
    const int node =
        cell + (along.is_pchip ? is_past_middle : (along.taps - 1 + is_past_middle) / 2);
    const double size =
        size_of_taps(problem_.table.channel<T>(channel_) + node * along.cell_stride);
    return at.has_value() &&
           std::fabs(at.excess) <= problem_.rounding * std::fmax(size, std::fabs(target_));
  }

  KNOTWORK_INLINE double size_of_taps(const T* first) const {
    const double size = std::fmax(extreme_of_taps(first, true), -extreme_of_taps(first, false));
    return std::isfinite(size) ? size : 0;
  }

  /// Over the taps of the known axes. A value lies between the least and the greatest of them.
  KNOTWORK_OUT_OF_LINE double extreme_of_taps(const T* first, bool is_maximum) const {
    double found = NAN;
    for (std::int64_t taps = 0;; ++taps) {
      std::int64_t rest = taps, offset = 0;
      for (int a = 0; a < problem_.table.rank; ++a) {
        const SampleAxis& axis = problem_.table.axes[a];
        if (a == problem_.axis) continue;
        const int count = axis.is_pchip ? 2 : axis.taps;
        offset += (sampler_.stencils().location(a).cell + rest % count) * axis.cell_stride;
        rest /= count;
      }
      if (rest > 0) return found;
      found = is_maximum ? std::fmax(found, double(first[offset]))
                         : std::fmin(found, double(first[offset]));
    }
  }

  /// The sample nearest to `hole` that has a value, given that `valid` has one.
  KNOTWORK_HOST_DEVICE Sample shore(Sample valid, double hole) {
    for (int step = 0; step < DBL_MANT_DIG; ++step) {
      const Sample middle = sample(valid.x + (hole - valid.x) / 2);
      middle.has_value() ? void(valid = middle) : void(hole = middle.x);
    }
    return valid;
  }

  /// By false position. An end that stays is halved, which is the Illinois rule.
  KNOTWORK_HOST_DEVICE double root_between(Sample a, Sample b) {
    constexpr int kMostSteps = 200;
    if (!a.has_value() && !b.has_value()) return NAN;
    if (!a.has_value()) a = shore(b, a.x);
    if (!b.has_value()) b = shore(a, b.x);
    if (is_root(a)) return a.x;
    if ((a.excess < 0) == (b.excess < 0) || b.excess == 0) return is_root(b) ? b.x : NAN;
    for (int step = 0; step < kMostSteps; ++step) {
      const Sample next = sample(b.x + (a.x - b.x) * (b.excess / (b.excess - a.excess)));
      if (next.excess == 0 || next.x == a.x || next.x == b.x) return next.x;
      (next.excess < 0) == (b.excess < 0) ? void(a.excess /= 2) : void(a = b);
      b = next;
    }
    return b.x;
  }

  const InverseProblem& problem_;
  NonlinearSampler<T> sampler_;
  double target_;
  bool has_bounds_;
  int parts_ = 1;
  std::int64_t channel_ = 0;
};

template <typename T>
struct NonlinearInverse : InverseProblem {
  KNOTWORK_HOST_DEVICE std::int64_t items() const { return table.points; }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t point) const {
    NonlinearSearch<T> search(*this, point);
    for (std::int64_t channel = 0; channel < table.channels; ++channel)
      store(point, channel, search.least_root(channel));
  }
};

/// Calls `visit(task)`, whose items solve the points. The commonest take `Batch` points each.
template <int Batch, typename Visit>
void dispatch_inverse(const InverseProblem& problem, Visit visit) {
  const int degree = problem.along.taps - 1, count = problem.table.rank;
  const bool is_unrolled =
      (degree == 1 || degree == 3) && count <= 2 && problem.table.is_spline_of_degree(degree);
  dispatch_float(problem.table.dtype, [&]<typename T>(Type<T>) {
    if (problem.axis >= 0) return visit(NonlinearInverse<T>{problem});
    if (!is_unrolled) return visit(SplineInverse<T, kAny, kAny, 1>{problem});
    dispatch_int<1, 3>(degree, [&]<int Degree>(Int<Degree>) {
      dispatch_int<0, 1, 2>(count, [&]<int Count>(Int<Count>) {
        visit(SplineInverse<T, Degree, Count, Batch>{problem});
      });
    });
  });
}

}  // namespace knotwork
