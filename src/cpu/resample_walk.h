#pragma once

#include "core/tap_rule.h"

namespace knotwork::cpu {

/// The taps of the simplest rules away from the ends of an axis, by stepping from one output to the
/// next. That is ten times as fast as the formula.
class TapWalk {
 public:
  static bool serves(const TapRule& rule) {
    constexpr Wide kLargest = Wide{1} << 61;
    const bool is_linear = rule.shape == TapRule::kLinear && rule.stretch == rule.pitch;
    return (is_linear || rule.shape == TapRule::kNearest || rule.shape == TapRule::kPool) &&
           !rule.is_fixed_point && rule.unit < kLargest;
  }

  /// Starts at `output`, whose position must not be negative.
  TapWalk(const TapRule& rule, std::int64_t output)
      : shape_(rule.shape),
        unit_(std::int64_t(rule.unit)),
        stride_(std::int64_t(rule.step / rule.unit)),
        gain_(std::int64_t(rule.step % rule.unit)),
        share_(1 / rule.pitch) {
    Wide position = rule.start + output * rule.step;
    if (shape_ == TapRule::kNearest) position += rule.nearest_lead();
    origin_ = std::int64_t(position / rule.unit);
    phase_ = std::int64_t(position % rule.unit);
  }

  /// Returns the sample of a nearest output, and steps on.
  std::int64_t pick() {
    const std::int64_t sample = origin_;
    phase_ += gain_;
    const bool carries = phase_ >= unit_;
    phase_ -= carries ? unit_ : 0;
    origin_ += stride_ + carries;
    return sample;
  }

  /// Calls `visit(sample, weight)` for each nonzero weight of an output, and steps on.
  template <typename Visit>
  void take(Visit visit) {
    const std::int64_t phase = phase_, first = pick();
    if (shape_ == TapRule::kLinear) {
      visit(first, phase == 0 ? 1 : double(unit_ - phase) * share_);
      if (phase != 0) visit(first + 1, double(phase) * share_);
    } else if (shape_ == TapRule::kNearest) {
      visit(first, 1.0);
    } else {
      const std::int64_t end = origin_ + (phase_ != 0);
      const double weight = 1 / double(end - first);
      for (std::int64_t sample = first; sample < end; ++sample) visit(sample, weight);
    }
  }

 private:
  TapRule::Shape shape_;
  /// A step is `stride_` samples and `gain_` units.
  std::int64_t unit_, stride_, gain_;
  double share_;
  std::int64_t origin_, phase_;
};

}  // namespace knotwork::cpu
