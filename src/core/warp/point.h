#pragma once

#include <optional>
#include <span>

#include "core/interrupt.h"
#include "core/warp/warp.h"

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
    field += problem.source.field.offset(batch_, 0);
    for (int a = 0; a < problem.rank; ++a) {
      const double x = problem.coordinate<kMaxGridRank>(a, index, field);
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
    double result = problem.fill;
    if (verdict_ != detail::Verdict::kFill || !is_value) {
      result = sum(channel, is_value && taps() == 2);
      if (problem.gain != 1) {
        result = problem.is_double ? restored(result, problem.gain)
                                   : restored(float(result), float(problem.gain));
      }
    }
    store_warped(problem.output.data, problem.output.dtype, target, result);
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
      const bool is_flat = back.basis.taps == 1 || verdict_ != detail::Verdict::kCompute;
      for (std::int64_t c = 0; c < back.channels && !is_flat; ++c)
        slope += weighted_slope(cotangent(c), sum(c, false));
      store_real(back.slopes.data, back.slopes.dtype, slope_ + back.slopes.offset(batch_, a),
                 slope);
      weigh(a, 0);
    }
  }

  /// The offset in its image of one sample that it reads, if it reads any.
  std::optional<std::int64_t> some_tap() const {
    if (verdict_ != detail::Verdict::kCompute) return std::nullopt;
    std::int64_t offset = 0;
    for (int a = 0; a < problem_.rank; ++a) {
      const std::span taps(taps_[a], counts_[a]);
      const auto tap = std::ranges::find(taps, false, &Tap::is_fill);
      if (tap == taps.end()) return std::nullopt;
      offset += tap->offset;
    }
    return offset;
  }

 private:
  static constexpr int kAxesBetweenInterrupts = 7;

  struct Tap {
    std::int64_t offset;
    double weight;
    bool is_fill;

    KNOTWORK_INLINE Tap operator*(const Tap& inner) const {
      return {offset + inner.offset, weight * inner.weight, bool(is_fill | inner.is_fill)};
    }
  };

  KNOTWORK_INLINE int taps() const { return problem_.basis.taps; }

  /// Lists the taps of one axis. Nearest and linear leave out weights of zero.
  KNOTWORK_HOST_DEVICE void weigh(int a, int further_order) {
    const WarpAxis& axis = problem_.axes[a];
    const int order = axis.order + further_order;
    double weights[kMaxWarpTaps];
    problem_.basis.weigh(taps(), order, cells_[a].t, weights);
    const bool has_fill = problem_.basis.boundary == Boundary::kConstant;
    int count = 0;
    for (int k = 0; k < taps(); ++k) {
      for (int n = 0; n < order; ++n) weights[k] *= cells_[a].rate * problem_.unit<double>(a);
      if (weights[k] == 0 && taps() <= 2) continue;
      const std::int64_t index = cells_[a].first + k;
      taps_[a][count++] = {axis.folding(index) * axis.stride, weights[k],
                           has_fill && !axis.folding.contains(index)};
    }
    counts_[a] = count;
  }

  /// Calls `visit(offset, weight, is_fill)`.
  template <typename Visit>
  KNOTWORK_INLINE void for_each_tap(Visit visit) const {
    if (verdict_ != detail::Verdict::kCompute) return;
    const int last = problem_.rank - 1;
    // For each axis: the product of the current taps on the axes before it, and its own next tap.
    Tap partials[kMaxGridRank];
    int next[kMaxGridRank];
    partials[0] = {0, 1, false}, next[0] = 0;
    for (int a = 0; a >= 0;) {
      if (a == last) {
        for (int k = 0; k < counts_[a]; ++k) {
          const Tap tap = partials[a] * taps_[a][k];
          visit(tap.offset, tap.weight, tap.is_fill);
        }
        --a;
      } else if (next[a] == counts_[a]) {
        --a;
      } else {
        if (last - a == kAxesBetweenInterrupts) check_interrupt_on_host();
        partials[a + 1] = partials[a] * taps_[a][next[a]++];
        next[++a] = 0;
      }
    }
  }

  KNOTWORK_OUT_OF_LINE double sum(std::int64_t channel, bool is_mean) const {
    if (verdict_ != detail::Verdict::kCompute) return verdict_ == detail::Verdict::kNaN ? NAN : 0;
    const WarpImages<const void>& input = problem_.input;
    const std::int64_t image = input.offset(batch_, channel);
    double total = -0.0;  // the only start that keeps the sign of a zero
    Extremes<double> extremes;
    const auto add_all = [&](auto read) {
      for_each_tap([&](std::int64_t offset, double weight, bool is_fill) {
        const double sample = is_fill ? problem_.damped_fill : read(image + offset);
        total += weight * sample;
        extremes.add(sample);
      });
    };
#ifdef __CUDA_ARCH__
    add_all([&](std::int64_t at) { return load_real(input.data, input.dtype, at); });
#else
    // Above degree 1 the CPU has no other kernel for many axes, so each dtype gets a loop.
    visit_real(input.dtype, [&]<typename T>(Type<T>) {
      add_all([&](std::int64_t at) { return double(static_cast<const T*>(input.data)[at]); });
    });
#endif
    return is_mean ? extremes.clamp(total) : total;
  }

  KNOTWORK_HOST_DEVICE double cotangent(std::int64_t channel) const {
    const WarpImages<void>& output = problem_.output;
    return load_real(output.data, output.dtype, output_ + output.offset(batch_, channel));
  }

  const WarpProblem& problem_;
  std::int64_t batch_, output_ = 0, slope_ = 0;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
  WarpCell<double, std::int64_t> cells_[kMaxGridRank];
  Tap taps_[kMaxGridRank][kMaxWarpTaps];
  int counts_[kMaxGridRank];
};

}  // namespace knotwork
