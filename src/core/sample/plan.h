#pragma once

#include <bit>

#include "core/sample/axis_weights.h"
#include "core/sample/sample.h"

namespace knotwork {

/// Fills in one window of a `PlannedPoints`: sort the points from `first` on by `key`, keeping the
/// order of ties, into `order`, and then `weigh` each of the `slots`, which include any padding.
struct PlanProblem {
  std::int64_t first, points, slots, pitch;
  int* order;
  int* cells;
  double* weights;
  int rank;
  SampleAxis axes[kMaxGridRank];

  int key_bits() const {
    std::uint64_t keys = axes[0].grid.cells + static_cast<int>(detail::Verdict::kNaN);
    for (int a = 1; a < rank; ++a) keys *= axes[a].grid.cells;
    return static_cast<int>(std::bit_width(keys - 1));
  }

  /// The flat index of the point's cell.
  KNOTWORK_HOST_DEVICE std::uint64_t key(std::int64_t point) const {
    std::uint64_t flat = 0, inner_cells = 1;
    auto verdict = detail::Verdict::kCompute;
    for (int a = 0; a < rank; ++a) {
      const detail::Location at = locate(a, point);
      verdict = detail::worse(verdict, at.verdict);
      flat = flat * axes[a].grid.cells + at.cell;
      if (a > 0) inner_cells *= axes[a].grid.cells;
    }
    return verdict == detail::Verdict::kCompute ? flat : past_the_end(verdict) * inner_cells;
  }

  KNOTWORK_HOST_DEVICE void weigh(std::int64_t slot) const {
    const int point = order[slot < points ? slot : 0];
    auto verdict = detail::Verdict::kCompute;
    double* row = weights + slot;
    for (int a = 0; a < rank; ++a) {
      const detail::Location at = locate(a, point);
      verdict = detail::worse(verdict, at.verdict);
      cells[a * pitch + slot] = at.cell;
      const int taps = axes[a].taps;
      double w[kMaxGridTaps];
      detail::spline_weights<kMaxGridTaps>(axes[a].grid, at, taps - 1, 0, w);
      for (int j = taps - PlannedPoints::rows(taps); j < taps; ++j, row += pitch) *row = w[j];
    }
    if (verdict != detail::Verdict::kCompute) cells[slot] = past_the_end(verdict);
  }

 private:
  KNOTWORK_INLINE detail::Location locate(int a, std::int64_t point) const {
    return detail::locate(axes[a].grid, axes[a].coordinates[point], axes[a].taps == 2);
  }
  KNOTWORK_INLINE int past_the_end(detail::Verdict verdict) const {
    return axes[0].grid.cells - 1 + static_cast<int>(verdict);
  }
};

}  // namespace knotwork
