#pragma once

#include "core/power_basis.h"
#include "core/sample.h"
#include "knotwork/detail/bspline.h"

namespace knotwork {

/// The portable sample kernel, for one point: any rank, degree and strides, in float64.
template <typename T>
class PointSampler {
 public:
  KNOTWORK_HOST_DEVICE PointSampler(const SampleProblem& problem, std::int64_t point)
      : problem_(problem), point_(point) {
    int used = 0;
    for (int a = 0; a < problem.rank; ++a) {
      const SampleAxis& axis = problem.axes[a];
      const double x = axis.coordinates[point];
      if (problem.basis == Basis::kPower) {
        at_[a] = locate_piece(axis, x);
      } else {
        at_[a] = detail::locate(axis.grid, x, axis.taps == 2);
        first_weight_[a] = used;
        used += axis.taps;
        weigh(a, axis.order);
      }
      verdict_ = detail::worse(verdict_, at_[a].verdict);
      offset_ += at_[a].cell * axis.cell_stride;
    }
  }

  KNOTWORK_HOST_DEVICE void write(std::int64_t channel) {
    problem_.value.at<T>(point_, channel) = result(channel);
    if (!problem_.gradient.data) return;
    for (int a = 0; a < problem_.rank; ++a) {
      weigh(a, problem_.axes[a].order + 1);
      problem_.gradient.at<T>(point_, channel, a) = result(channel);
      weigh(a, problem_.axes[a].order);
    }
  }

 private:
  KNOTWORK_HOST_DEVICE void weigh(int a, int order) {
    const SampleAxis& axis = problem_.axes[a];
    detail::spline_weights<kMaxWeights>(axis.grid, at_[a], axis.taps - 1, order,
                                        weights_ + first_weight_[a]);
  }

  KNOTWORK_HOST_DEVICE double weight(int a, int tap) const {
    if (problem_.basis == Basis::kBSpline) return weights_[first_weight_[a] + tap];
    const SampleAxis& axis = problem_.axes[a];
    const int power = axis.taps - 1 - tap;
    double product = 1;
    for (int i = 0; i < power; ++i) product *= at_[a].position;
    return product * falling_factorial(power + axis.order, axis.order);
  }

  KNOTWORK_HOST_DEVICE T result(std::int64_t channel) const {
    if (verdict_ != detail::Verdict::kCompute) return problem_.decide(verdict_, T(0));
    return static_cast<T>(contract(problem_.channel<T>(channel) + offset_));
  }

  /// Counts through the taps like an odometer, last tap first, with one running sum per axis.
  KNOTWORK_HOST_DEVICE double contract(const T* coefficient) const {
    const int rank = problem_.rank;
    int high[kMaxGridRank], low[kMaxGridRank], tap[kMaxGridRank];
    double sums[kMaxGridRank];
    for (int a = 0; a < rank; ++a) {
      low[a] = 0;
      high[a] = problem_.axes[a].taps - 1;
      if (high[a] < 0) return 0;
      if (problem_.basis == Basis::kBSpline && high[a] == 1) {
        // A linear node ignores its neighbour, which may be NaN or inf.
        if (weight(a, 1) == 0) high[a] = 0;
        if (weight(a, 0) == 0) low[a] = high[a];
      }
      tap[a] = high[a];
      coefficient += tap[a] * problem_.axes[a].tap_stride;
    }
    for (;;) {
      double term = *coefficient;
      for (int a = rank - 1;; --a) {
        if (a < 0) return term;
        term *= weight(a, tap[a]);
        sums[a] = tap[a] == high[a] ? term : sums[a] + term;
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

  const SampleProblem& problem_;
  std::int64_t point_;
  std::int64_t offset_ = 0;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
  detail::Location at_[kMaxGridRank];
  int first_weight_[kMaxGridRank];
  double weights_[kMaxWeights];
};

}  // namespace knotwork
