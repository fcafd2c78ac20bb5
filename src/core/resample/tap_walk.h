#pragma once

#include <optional>

#include "core/resample/tap_rule.h"

namespace knotwork {

/// The taps of the simplest rules away from the ends of an axis, by stepping from one output to the
/// next. That is ten times as fast as the formula.
class TapWalk {
 public:
  static bool serves(const TapRule& rule) {
    constexpr Wide kFinest = Wide{1} << 61;
    constexpr double kFarthest = 0x1p48;
    const bool is_linear = rule.shape == TapRule::kLinear && rule.stretch == rule.pitch;
    return (is_linear || rule.shape == TapRule::kNearest || rule.shape == TapRule::kPool) &&
           !rule.is_fixed_point && rule.unit < kFinest &&
           std::fabs(double(rule.start)) / rule.pitch + double(rule.inputs) < kFarthest;
  }

  explicit TapWalk(const TapRule& rule)
      : shape_(rule.shape),
        unit_(std::int64_t(rule.unit)),
        step_samples_(std::int64_t(rule.step / rule.unit)),
        step_units_(std::int64_t(rule.step % rule.unit)),
        inverse_unit_(1 / rule.pitch),
        step_(rule.step) {
    start_ = Position(rule.start + (shape_ == TapRule::kNearest ? rule.nearest_lead() : 0));
  }

  /// A walk that starts at `output`, which must lie on the axis. A GPU would take long to divide,
  /// so this estimates the sample in float64, to within one, and corrects it by the phase, which is
  /// exact modulo 2^64.
  KNOTWORK_INLINE TapWalk from(std::int64_t output) const {
    TapWalk walk = *this;
    const auto guess =
        std::int64_t((start_.rounded + double(output) * step_.rounded) * inverse_unit_);
    const auto rest =
        std::int64_t(start_.wrapped + output * step_.wrapped - std::uint64_t(guess) * unit_);
    const int error = (rest >= unit_) - (rest < 0);
    walk.origin_ = guess + error, walk.phase_ = rest - error * unit_;
    return walk;
  }

  /// The units from here to the next sample.
  KNOTWORK_INLINE std::int64_t gap() const { return unit_ - phase_; }

  /// Returns the sample of a nearest output, and steps on.
  KNOTWORK_INLINE std::int64_t pick() {
    const std::int64_t sample = origin_;
    phase_ += step_units_;
    const bool carries = phase_ >= unit_;
    phase_ -= carries ? unit_ : 0;
    origin_ += step_samples_ + carries;
    return sample;
  }

  /// Calls `visit(sample, weight)` for each nonzero weight of an output, and steps on.
  template <typename Visit>
  KNOTWORK_INLINE void take(Visit visit) {
    const std::int64_t phase = phase_, first = pick();
    if (shape_ == TapRule::kLinear) {
      visit(first, phase == 0 ? 1 : double(unit_ - phase) * inverse_unit_);
      if (phase != 0) visit(first + 1, double(phase) * inverse_unit_);
    } else if (shape_ == TapRule::kNearest) {
      visit(first, 1.0);
    } else {
      const std::int64_t end = origin_ + (phase_ != 0);
      const double weight = 1 / double(end - first);
      for (std::int64_t sample = first; sample < end; ++sample) visit(sample, weight);
    }
  }

 private:
  struct Position {
    double rounded = 0;
    std::uint64_t wrapped = 0;

    Position() = default;
    explicit Position(Wide units) : rounded(double(units)), wrapped(std::uint64_t(units)) {}
  };

  TapRule::Shape shape_;
  /// A step is `step_samples_` whole samples, and `step_units_` units more.
  std::int64_t unit_, step_samples_, step_units_;
  double inverse_unit_;
  Position start_, step_;
  std::int64_t origin_ = 0, phase_ = 0;
};

/// The inverse walk: for each sample in turn, it gives the first output that lies at most `lead`
/// units before it. The rule's step must be positive.
inline std::optional<TapWalk> walk_of_readers(const TapRule& rule, Wide lead) {
  const auto pitch = double(rule.step);
  const TapRule inverse{
      .start = rule.step - 1 - rule.start - lead,
      .step = rule.unit,
      .unit = rule.step,
      .inputs = std::int64_t(std::min(double(rule.inputs) * rule.pitch / pitch, 0x1p62)),
      .pitch = pitch,
      .tie = Tie::kFloor};
  return TapWalk::serves(inverse) ? std::optional<TapWalk>(inverse) : std::nullopt;
}

/// Under a nearest enlargement, each sample is read by a run of outputs. This walks through the
/// starts of those runs, which are fewer steps than the outputs.
inline std::optional<TapWalk> walk_of_runs(const TapRule& rule) {
  if (rule.shape != TapRule::kNearest || rule.step <= 0 || rule.step > rule.unit)
    return std::nullopt;
  return walk_of_readers(rule, rule.nearest_lead());
}

}  // namespace knotwork
