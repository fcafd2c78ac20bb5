#pragma once

#include "core/sample/axis_weights.h"
#include "core/sample/sample.h"
#include "knotwork/detail/stencil.h"

namespace knotwork {

/// The stencils of one point of a sample problem: any rank, degree and strides, in float64.
class PointStencils {
 public:
  /// Under a plan, `point` is a slot.
  KNOTWORK_HOST_DEVICE PointStencils(const SampleProblem& problem, std::int64_t point)
      : problem_(problem) {
    for (int a = 0, used = 0, row = 0; a < problem.rank; used += problem.axes[a++].taps) {
      const SampleAxis& axis = problem.axes[a];
      first_weight_[a] = used;
      if (problem.basis == Basis::kPower) {
        at_[a] = locate_piece(axis, axis.coordinates[point]);
      } else if (problem.planned.order) {
        at_[a].cell = problem.planned.cell(a, point);
        at_[a].verdict = PlannedPoints::take_verdict(at_[a].cell, axis.grid.cells);
        problem.planned.read(row, axis.taps, point, weights_ + used);
        row += PlannedPoints::rows(axis.taps);
      } else {
        at_[a] = detail::locate(axis.grid, axis.coordinates[point],
                                axis.has_jumps(problem.derivatives()));
        weigh(a, axis.order);
      }
      verdict_ = detail::worse(verdict_, at_[a].verdict);
      offset_ += at_[a].cell * axis.cell_stride;
    }
  }

  KNOTWORK_HOST_DEVICE detail::Verdict verdict() const { return verdict_; }
  KNOTWORK_HOST_DEVICE const detail::Location& location(int a) const { return at_[a]; }
  /// From the start of the coefficients to the first tap.
  KNOTWORK_HOST_DEVICE std::int64_t offset() const { return offset_; }

  /// Gives a spline's point another coordinate on one axis, which is inside the grid.
  KNOTWORK_HOST_DEVICE void move(int a, double x) {
    const SampleAxis& axis = problem_.axes[a];
    offset_ -= at_[a].cell * axis.cell_stride;
    at_[a] = detail::locate(axis.grid, x, true);
    offset_ += at_[a].cell * axis.cell_stride;
    weigh(a, axis.order);
  }

  /// Sets the order of derivative along one axis of a spline.
  KNOTWORK_HOST_DEVICE void weigh(int a, int order) {
    const SampleAxis& axis = problem_.axes[a];
    double* const w = weights_ + first_weight_[a];
    if (axis.is_pchip) {
      w[0] = order == 0 ? 1 : 0;
    } else {
      weigh_bsplines<kMaxWeights>(axis, at_[a], order, w);
    }
  }

  /// Counts through the taps like an odometer, last tap first, with one running sum per axis.
  /// Linear axes follow `detail::weighted_sum`.
  template <typename Reading = detail::AsItIs, typename T>
  KNOTWORK_HOST_DEVICE double contract(const T* coefficient) const {
    const int rank = problem_.rank;
    int high[kMaxGridRank], low[kMaxGridRank], tap[kMaxGridRank];
    double sums[kMaxGridRank], latest[kMaxGridRank];
    for (int a = 0; a < rank; ++a) {
      low[a] = 0;
      high[a] = problem_.axes[a].taps - 1;
      if (high[a] < 0) return 0;
      if (is_linear(a)) {
        // Skip a tap of weight zero, so that a point on a node ignores a NaN or inf beside it.
        if (weight(a, 1) == 0) high[a] = 0;
        if (weight(a, 0) == 0) low[a] = high[a];
      }
      tap[a] = high[a];
      coefficient += tap[a] * problem_.axes[a].tap_stride;
    }
    for (;;) {
      double term = Reading::read(*coefficient);
      for (int a = rank - 1;; --a) {
        if (a < 0) return term;
        if (tap[a] == high[a]) {
          sums[a] = term * weight(a, tap[a]);
        } else if (is_linear(a) && term == latest[a]) {
          sums[a] = weight(a, 0) == -weight(a, 1) ? 0 * term : term;
        } else {
          sums[a] += term * weight(a, tap[a]);
        }
        latest[a] = term;
        if (tap[a] > low[a]) {
          --tap[a];
          coefficient -= problem_.axes[a].tap_stride;
          break;
        }
        term = sums[a];
        tap[a] = high[a];
        coefficient += (high[a] - low[a]) * problem_.axes[a].tap_stride;
      }
    }
  }

 private:
  KNOTWORK_HOST_DEVICE bool is_linear(int a) const {
    return problem_.basis == Basis::kBSpline && problem_.axes[a].taps == 2;
  }

  KNOTWORK_HOST_DEVICE double weight(int a, int tap) const {
    if (problem_.basis == Basis::kBSpline) return weights_[first_weight_[a] + tap];
    return power_weight(problem_.axes[a], at_[a], tap);
  }

  const SampleProblem& problem_;
  std::int64_t offset_ = 0;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
  detail::Location at_[kMaxGridRank];
  int first_weight_[kMaxGridRank];
  double weights_[kMaxWeights];
};

}  // namespace knotwork
