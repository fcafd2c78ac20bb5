#pragma once

#include "core/warp.h"

// The portable warp kernel: one point at a time, in float64, for any rank, degree and dtype.
namespace knotwork {

class WarpPoint {
 public:
  /// `flat` counts points, and then batches.
  KNOTWORK_HOST_DEVICE WarpPoint(const WarpProblem& problem, std::int64_t flat)
      : problem_(problem) {
    std::int64_t index[kMaxGridRank], field = 0;
    for (int b = problem.point_rank - 1; b >= 0; --b) {
      const PointAxis& points = problem.points[b];
      const std::int64_t rest = points.extent == 1 ? flat : flat / points.extent;
      index[b] = flat - rest * points.extent;
      flat = rest;
      output_ += index[b] * points.output_stride;
      field += index[b] * points.field_stride;
      slope_ += index[b] * points.slope_stride;
    }
    batch_ = flat;
    field += problem.field.offset(batch_, 0);
    for (int a = 0; a < problem.rank; ++a) {
      const auto computed = [&](const WarpProblem::MatrixRow* rows) {
        return problem.computed_coordinate(rows, a, index, problem.point_rank);
      };
      const double x = problem.is_matrix_remote ? computed(problem.remote_matrix)
                       : !problem.is_stored     ? computed(problem.matrix)
                       : problem.field.dtype == kFloat32
                           ? problem.stored_coordinate<float>(a, field)
                           : problem.stored_coordinate<double>(a, field);
      cells_[a] = problem.axes[a].locate<double, std::int64_t>(problem.basis, taps(), x);
      verdict_ = detail::worse(verdict_, cells_[a].verdict);
      weigh(a, 0);
    }
  }

  KNOTWORK_HOST_DEVICE void write(std::int64_t channel) const {
    const WarpProblem& problem = problem_;
    const std::int64_t target = output_ + problem.output.offset(batch_, channel);
    bool is_value = true;
    for (int a = 0; a < problem.rank; ++a) is_value &= problem.axes[a].order == 0;
    store_warped(problem.output.data, problem.output.dtype, target,
                 verdict_ == detail::Verdict::kFill && is_value ? problem.fill : sum(channel));
  }

  /// Calls `add(offset in the sums, term)` for the taps of every channel.
  template <typename Add>
  KNOTWORK_HOST_DEVICE void scatter(const WarpBackProblem& back, Add add) const {
    for (std::int64_t channel = 0; channel < back.channels; ++channel) {
      const double given = cotangent(channel);
      for_each_tap([&](std::int64_t offset, double weight, bool is_fill) {
        if (!is_fill) add(offset + back.sums.offset(batch_, channel), weight * given);
      });
    }
  }

  KNOTWORK_HOST_DEVICE void write_slopes(const WarpBackProblem& back) {
    for (int a = 0; a < back.rank; ++a) {
      weigh(a, 1);
      double slope = 0;
      for (std::int64_t c = 0; c < back.channels && verdict_ != detail::Verdict::kFill; ++c)
        slope += cotangent(c) * sum(c);
      store_real(back.slopes.data, back.slopes.dtype, slope_ + back.slopes.offset(batch_, a),
                 slope);
      weigh(a, 0);
    }
  }

 private:
  KNOTWORK_INLINE int taps() const { return problem_.basis.taps; }

  KNOTWORK_HOST_DEVICE void weigh(int a, int further_order) {
    const int order = problem_.axes[a].order + further_order;
    problem_.basis.weigh(taps(), order, cells_[a].t, weights_[a]);
    for (int n = 0; n < order; ++n) {
      for (int k = 0; k < taps(); ++k) weights_[a][k] *= cells_[a].rate * problem_.unit<double>(a);
    }
  }

  /// Calls `visit(offset, weight, is_fill)`. Nearest and linear leave out weights of zero.
  template <typename Visit>
  KNOTWORK_INLINE void for_each_tap(Visit visit) const {
    if (verdict_ != detail::Verdict::kCompute) return;
    struct Partial {
      std::int64_t offset;
      double weight;
      bool is_fill;
      int next_tap;
    } partials[kMaxGridRank];
    const bool has_fill = problem_.basis.boundary == Boundary::kConstant;
    partials[0] = {0, 1, false, 0};
    for (int a = 0; a >= 0;) {
      Partial& outer = partials[a];
      if (outer.next_tap == taps()) {
        --a;
        continue;
      }
      const WarpAxis& axis = problem_.axes[a];
      const std::int64_t index = cells_[a].first + outer.next_tap;
      const double weight = weights_[a][outer.next_tap++];
      if (weight == 0 && taps() <= 2) continue;
      const Partial inner{outer.offset + axis.folding(index) * axis.stride, outer.weight * weight,
                          outer.is_fill || (has_fill && !axis.folding.contains(index)), 0};
      if (a + 1 < problem_.rank) {
        partials[++a] = inner;
      } else {
        visit(inner.offset, inner.weight, inner.is_fill);
      }
    }
  }

  KNOTWORK_OUT_OF_LINE double sum(std::int64_t channel) const {
    if (verdict_ != detail::Verdict::kCompute) return verdict_ == detail::Verdict::kNaN ? NAN : 0;
    const Images<const void>& input = problem_.input;
    const std::int64_t image = input.offset(batch_, channel);
    double total = -0.0;  // the only start that keeps the sign of a zero
    for_each_tap([&](std::int64_t offset, double weight, bool is_fill) {
      total +=
          weight * (is_fill ? problem_.fill : load_real(input.data, input.dtype, image + offset));
    });
    return total;
  }

  KNOTWORK_HOST_DEVICE double cotangent(std::int64_t channel) const {
    const Images<void>& output = problem_.output;
    return load_real(output.data, output.dtype, output_ + output.offset(batch_, channel));
  }

  const WarpProblem& problem_;
  std::int64_t batch_, output_ = 0, slope_ = 0;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
  WarpCell<double, std::int64_t> cells_[kMaxGridRank];
  double weights_[kMaxGridRank][kMaxWarpTaps];
};

}  // namespace knotwork
