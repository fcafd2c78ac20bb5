#pragma once

#include <optional>
#include <span>

#include "core/interrupt.h"
#include "core/labels.h"
#include "core/warp/warp.h"

// The portable warp kernel: one point at a time, in float64, for any rank, degree and dtype.
namespace knotwork {

/// A point's batch and index, and its offsets in channel 0 of the arrays that have points.
struct PointPlace {
  std::int64_t batch, index[kMaxGridRank], output = 0, field = 0, slope = 0;

  /// `flat` counts points, and then batches.
  KNOTWORK_INLINE PointPlace(const WarpProblem& problem, std::int64_t flat) {
    for (int b = problem.point_rank - 1; b >= 0; --b) {
      const PointAxis& points = problem.points[b];
      const std::int64_t rest = points.extent == 1 ? flat : flat / points.extent;
      index[b] = flat - rest * points.extent;
      flat = rest;
      output += index[b] * points.output_stride;
      field += index[b] * points.field_stride;
      slope += index[b] * points.slope_stride;
    }
    batch = flat;
    field += problem.source.field.offset(batch, 0);
  }
};

/// Calls `visit(read)`, where `read(offset)` gives a sample as a double.
template <typename Visit>
KNOTWORK_INLINE void with_reader(const WarpImages<const void>& input, Visit visit) {
#ifdef __CUDA_ARCH__
  visit([&](std::int64_t at) { return load_real(input.data, input.dtype, at); });
#else
  // For some warps the CPU has no other kernel, so each dtype gets a loop.
  visit_real(input.dtype, [&]<typename T>(Type<T>) {
    visit([&](std::int64_t at) { return double(static_cast<const T*>(input.data)[at]); });
  });
#endif
}

class WarpPoint : PointPlace {
 public:
  KNOTWORK_HOST_DEVICE WarpPoint(const WarpProblem& problem, std::int64_t flat)
      : PointPlace(problem, flat), problem_(problem) {
    for (int a = 0; a < problem.rank; ++a) {
      const double x = problem.coordinate<kMaxGridRank>(a, index, batch, field);
      cells_[a] = problem.axes[a].locate<double, std::int64_t>(problem.basis, taps(), x);
      verdict_ = detail::worse(verdict_, cells_[a].verdict);
      weigh(a, 0);
    }
  }

  /// Writes every channel.
  KNOTWORK_HOST_DEVICE void write() const {
    const WarpProblem& problem = problem_;
    bool is_value = true;
    for (int a = 0; a < problem.rank; ++a) is_value &= problem.axes[a].order == 0;
    for (std::int64_t channel = 0; channel < problem.channels; ++channel) {
      const std::int64_t target = output + problem.output.offset(batch, channel);
      if (problem.labels) {
        write_label(channel, target);
        continue;
      }
      const double result = verdict_ == detail::Verdict::kFill && is_value
                                ? problem.fill_of(batch, channel)
                                : problem.restore_any(sum(channel, is_value && taps() == 2));
      store_warped(problem.output.data, problem.output.dtype, target, result);
    }
  }

  /// Calls `add(offset in the sums, term)` for the taps of every channel.
  template <typename Add>
  KNOTWORK_HOST_DEVICE void scatter(const WarpBackProblem& back, Add add) const {
    for (std::int64_t channel = 0; channel < back.channels; ++channel) {
      const double given = cotangent(channel);
      for_each_tap([&](std::int64_t offset, double weight, bool is_fill) {
        if (!is_fill && weight != 0) add(offset + back.sums.offset(batch, channel), weight * given);
      });
    }
  }

  KNOTWORK_HOST_DEVICE void write_slopes(const WarpBackProblem& back) {
    for (int a = 0; a < back.rank; ++a) {
      weigh(a, 1);
      double total = 0;
      const bool is_flat = back.basis.taps == 1 || verdict_ != detail::Verdict::kCompute;
      for (std::int64_t c = 0; c < back.channels && !is_flat; ++c)
        total += weighted_slope(cotangent(c), sum(c, false));
      store_real(back.slopes.data, back.slopes.dtype, slope + back.slopes.offset(batch, a), total);
      weigh(a, 0);
    }
  }

  /// The offset in its image of one sample that it reads, if it reads any.
  std::optional<std::int64_t> some_tap() const {
    if (verdict_ != detail::Verdict::kCompute) return std::nullopt;
    std::int64_t offset = 0;
    for (int a = 0; a < problem_.rank; ++a) {
      const std::span taps(taps_[a], counts_[a]);
      const auto tap =
          std::ranges::find_if(taps, [](const Tap& own) { return own.offset != kFill; });
      if (tap == taps.end()) return std::nullopt;
      offset += tap->offset;
    }
    return offset;
  }

 private:
  static constexpr int kAxesBetweenInterrupts = 7;

  /// The offset of a tap that reads the fill value.
  static constexpr std::int64_t kFill = INT64_MIN;

  struct Tap {
    std::int64_t offset;
    double weight;

    KNOTWORK_INLINE Tap operator*(const Tap& inner) const {
      const bool is_fill = (offset == kFill) | (inner.offset == kFill);
      return {is_fill ? std::int64_t{kFill} : offset + inner.offset, weight * inner.weight};
    }
  };

  KNOTWORK_INLINE int taps() const { return problem_.basis.taps; }

  /// Lists the taps of one axis. Nearest and linear leave out weights of zero, and so does the fill
  /// value.
  KNOTWORK_HOST_DEVICE void weigh(int a, int further_order) {
    const WarpAxis& axis = problem_.axes[a];
    const int order = axis.order + further_order;
    double weights[kMaxWarpTaps];
    problem_.basis.weigh_any(order, cells_[a].t, weights);
    const bool has_fill = problem_.basis.boundary == Boundary::kConstant;
    int count = 0;
    for (int k = 0; k < taps(); ++k) {
      for (int n = 0; n < order; ++n) weights[k] *= cells_[a].rate * problem_.unit<double>(a);
      const std::int64_t sample = cells_[a].first + k;
      const bool is_fill = has_fill && !axis.folding.contains(sample);
      if (weights[k] == 0 && (taps() <= 2 || is_fill)) continue;
      taps_[a][count++] = {is_fill ? std::int64_t{kFill} : axis.folding(sample) * axis.stride,
                           weights[k]};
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
    partials[0] = {0, 1}, next[0] = 0;
    for (int a = 0; a >= 0;) {
      if (a == last) {
        for (int k = 0; k < counts_[a]; ++k) {
          const Tap tap = partials[a] * taps_[a][k];
          visit(tap.offset, tap.weight, tap.offset == kFill);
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
    const std::int64_t image = input.offset(batch, channel);
    double total = -0.0;  // the only start that keeps the sign of a zero
    Extremes<double> extremes;
    const double fill = problem_.fill_of(batch, channel) * problem_.damping;
    with_reader(input, [&](auto read) {
      for_each_tap([&](std::int64_t offset, double weight, bool is_fill) {
        const double sample = is_fill ? fill : read(image + offset);
        total += weight * sample;
        extremes.add(sample);
      });
    });
    return is_mean ? extremes.clamp(total) : total;
  }

  KNOTWORK_OUT_OF_LINE void write_label(std::int64_t channel, std::int64_t target) const {
    const DType dtype = problem_.input.dtype;
    visit_unsigned(dtype.bytes, [&]<typename Word>(Type<Word>) {
      const Word* const image =
          static_cast<const Word*>(problem_.input.data) + problem_.input.offset(batch, channel);
      const Word flip = sign_flip<Word>(dtype), fill = problem_.fill_label<Word>(batch, channel);
      Word& label = static_cast<Word*>(problem_.output.data)[target];
      if (verdict_ != detail::Verdict::kCompute) return void(label = fill);
      label = flip ^ heaviest_label<Word>([&](auto visit) {
                for_each_tap([&](std::int64_t offset, double weight, bool is_fill) {
                  visit(flip ^ (is_fill ? fill : image[offset]), weight);
                });
              });
    });
  }

  KNOTWORK_HOST_DEVICE double cotangent(std::int64_t channel) const {
    const WarpImages<void>& given = problem_.output;
    return load_real(given.data, given.dtype, output + given.offset(batch, channel));
  }

  const WarpProblem& problem_;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
  WarpCell<double, std::int64_t> cells_[kMaxGridRank];
  Tap taps_[kMaxGridRank][kMaxWarpTaps];
  int counts_[kMaxGridRank];
};

}  // namespace knotwork
