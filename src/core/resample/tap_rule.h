#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/numbers.h"
#include "knotwork/resize.h"

namespace knotwork {

/// The index of a tap that reads the fill value.
inline constexpr int kFillTap = -1;

/// The taps of one resized axis, as a formula. Output `j` lies at `(start + j * step) / unit` on
/// the input. That fraction is split in integers, so ties are exact and long axes keep their phase.
struct TapRule {
  enum Shape : std::uint8_t {
    kNearest,
    kBox,
    kLinear,
    kHamming,
    kCubic,
    kLanczos,
    kBSpline,
    kArea,
    /// Equal weights on every sample that the output's pixel touches, as in PyTorch's "area".
    kPool,
    /// OpenCV's "area" if either axis grows: two taps, weighed by how the output's pixel overlaps
    /// them.
    kTwoTapArea,
  };

  Wide start = 0, step = 1, unit = 1;
  std::int64_t inputs = 1, outputs = 1;
  /// `unit` as a double, since converting 128 bits is slow.
  double pitch = 1;
  /// The width that the filter is scaled to, in units. It exceeds `pitch` when antialiasing.
  double stretch = 1;
  /// A cubic's `a`, the lobes of a Lanczos window, or the degree of a B-spline.
  double parameter = 0;
  /// What the weights add up to: a power of 2. See core/headroom.h.
  double damping = 1;
  Shape shape = kNearest;
  Tie tie = Tie::kUp;
  Edge edge = Edge::kClamp;
  /// Whether an output beyond the outer samples is the fill value, whatever the edge.
  bool fills_beyond = false;
  /// Whether weights are whole multiples of 2^-22, as Pillow's are for bytes.
  bool is_fixed_point = false;
  /// Whether the rule stands for its transpose, from `outputs` samples to `inputs`.
  bool is_transposed = false;

  friend bool operator==(const TapRule&, const TapRule&) = default;

  /// The samples from `first` to `last` that one output may read, before the edge folds them.
  struct Footprint {
    std::int64_t first, last;
    /// The output lies `phase` units after sample `origin`.
    std::int64_t origin;
    double phase;
    /// Whether the taps weigh the same, whatever the shape.
    bool is_flat;
    bool is_filled = false;
  };

  static TapRule identity(std::int64_t size) { return {.inputs = size, .outputs = size}; }
  /// Whether the axis is left as it is. For a B-spline, that holds only along with its prefilter.
  bool is_identity() const {
    return inputs == outputs && start == 0 && step == unit && stretch == pitch;
  }

  /// Whether some weights are negative.
  bool overshoots() const { return shape == kCubic || shape == kLanczos; }
  /// Whether each output is a weighted mean of the samples that the caller gave.
  bool is_mean() const { return !is_transposed && !overshoots() && shape != kBSpline; }

  /// A nearest output reads the sample at or before this many units past its position.
  KNOTWORK_HOST_DEVICE Wide nearest_lead() const {
    switch (tie) {
      case Tie::kUp: return unit >> 1;
      case Tie::kDown: return (unit - 1) >> 1;
      case Tie::kCeil: return unit - 1;
      default: return 0;
    }
  }

  /// How far taps lie from their output, in units.
  KNOTWORK_HOST_DEVICE double radius() const {
    switch (shape) {
      case kBox: return stretch / 2;
      case kCubic: return 2 * stretch;
      case kLanczos: return parameter * stretch;
      case kBSpline: return (parameter + 1) / 2 * stretch;
      case kArea: return (stretch + pitch) / 2;
      case kPool: return to_double(step + unit);
      default: return stretch;
    }
  }

  /// The most samples in a footprint.
  KNOTWORK_HOST_DEVICE std::int64_t most_taps() const {
    if (shape == kNearest) return 1;
    return std::int64_t((shape == kPool ? 1 : 2) * radius() / pitch) + 1;
  }

  KNOTWORK_HOST_DEVICE Footprint footprint(std::int64_t j) const {
    const Wide position = start + j * step;
    const std::int64_t origin = floor_div(position, unit);
    const Wide phase = position - origin * unit;
    Footprint taps{origin, origin, origin, to_double(phase), shape == kNearest || shape == kPool};
    taps.is_filled = fills_beyond && (position < 0 || position > (inputs - 1) * unit);
    if (taps.is_filled) {
      taps.is_flat = true;
    } else if (shape == kNearest) {
      taps.first = taps.last = origin + (phase + nearest_lead() >= unit);
    } else if (shape == kPool) {
      taps.last = floor_div(position + step - 1, unit);
    } else if (shape == kTwoTapArea) {
      taps.last = origin + 1;
    } else {
      taps.first += std::int64_t(std::ceil((taps.phase - radius()) / pitch));
      taps.last += std::int64_t((taps.phase + radius()) / pitch);
    }
    if (edge == Edge::kDrop && (taps.first < 0 || taps.last >= inputs)) {
      // If all the weight would be dropped, the end sample stands in.
      const std::int64_t closest = clamped(origin + (2 * phase >= unit));
      taps.first = clamped(taps.first), taps.last = clamped(taps.last);
      if (taps.first == taps.last || !(weight(taps, closest) > 0)) {
        taps.first = taps.last = closest;
        taps.is_flat = true;
      }
    }
    return taps;
  }

  /// The weight of a sample of the footprint, before the weights are scaled to add up to 1.
  KNOTWORK_HOST_DEVICE double weight(const Footprint& taps, std::int64_t sample) const {
    if (taps.is_flat) return 1;
    const double offset = double(sample - taps.origin) * pitch - taps.phase;
    const double u = std::fabs(offset) / stretch;
    switch (shape) {
      case kBox: return u < 0.5 || (u == 0.5 && offset > 0);
      case kArea: return std::clamp(radius() - std::fabs(offset), 0.0, std::min(stretch, pitch));
      case kTwoTapArea: {
        const double second =
            std::max(0.0, (taps.phase + to_double(step) - pitch) / to_double(step));
        return sample == taps.origin ? 1 - second : second;
      }
      default: return profile(u);
    }
  }

  /// A continuous filter at `u` times its stretch from its middle, up to a constant factor.
  KNOTWORK_HOST_DEVICE double profile(double u) const {
    switch (shape) {
      case kHamming: return u < 1 ? sinc(u) * hamming(u) : 0;
      case kCubic:
        if (u < 1) return (u - 1) * (((parameter + 2) * u - 1) * u - 1);
        return u < 2 ? parameter * (u - 1) * (u - 2) * (u - 2) : 0;
      case kLanczos: return u < parameter ? sinc(u) * sinc(u / parameter) : 0;
      case kBSpline: return bspline(u);
      default: return u < 1 ? 1 - u : 0;
    }
  }

  /// The sum of a footprint's weights.
  KNOTWORK_HOST_DEVICE double total(const Footprint& taps) const {
    if (taps.is_flat) return double(taps.last - taps.first + 1);
    const bool is_whole = edge != Edge::kDrop || (taps.first > 0 && taps.last < inputs - 1);
    if (is_whole && (shape == kLinear || shape == kCubic) && stretch == pitch) return 1;
    double sum = 0;
    for (std::int64_t sample = taps.first; sample <= taps.last; ++sample)
      sum += weight(taps, sample);
    return sum;
  }

  /// Divides a weight by the footprint's sum, and then damps it or rounds it to fixed point.
  KNOTWORK_HOST_DEVICE double normalised(double raw, double sum) const {
    constexpr double kFixedOne = 1 << 22;
    const double share = sum == 1 ? raw : raw / sum;
    return is_fixed_point ? std::round(share * kFixedOne) / kFixedOne : share * damping;
  }

  /// The index that a sample of the footprint reads, or `kFillTap`.
  KNOTWORK_HOST_DEVICE std::int64_t fold(const Footprint& taps, std::int64_t sample) const {
    if (taps.is_filled) return kFillTap;
    if (sample >= 0 && sample < inputs) return sample;
    if (edge == Edge::kConstant) return kFillTap;
    if (period() == 0) return clamped(sample);
    const std::int64_t index = modulo(sample, period());
    return index < inputs ? index : mirrored(index) + period();
  }

  /// The first sample from `from` on that folds onto `index`, or `kNoSample`.
  KNOTWORK_HOST_DEVICE std::int64_t next_image(std::int64_t index, std::int64_t from) const {
    if (period() > 0) {
      return from +
             std::min(modulo(index - from, period()), modulo(mirrored(index) - from, period()));
    }
    if (edge != Edge::kDrop && edge != Edge::kConstant && clamped(from) == index) return from;
    return from <= index ? index : std::int64_t{kNoSample};
  }
  static constexpr std::int64_t kNoSample = INT64_MAX;

 private:
  // 128-bit arithmetic is slow, so these use 64 bits where the numbers fit.
  KNOTWORK_HOST_DEVICE static double to_double(Wide positive) {
    return (positive >> 63) == 0 ? double(std::int64_t(positive)) : double(positive);
  }
  KNOTWORK_HOST_DEVICE static std::int64_t floor_div(Wide a, Wide b) {
    if (((a | b) >> 63) == 0) return std::int64_t(std::uint64_t(a) / std::uint64_t(b));
    return a < 0 && a >= -b ? -1 : std::int64_t((a < 0 ? a - b + 1 : a) / b);
  }
  KNOTWORK_HOST_DEVICE static std::int64_t modulo(std::int64_t a, std::int64_t b) {
    return a % b < 0 ? a % b + b : a % b;
  }
  /// Exactly zero at the other integers, so that their samples are not read.
  KNOTWORK_HOST_DEVICE static double sinc(double u) {
    if (u == std::floor(u)) return u == 0;
    return std::sin(std::numbers::pi * u) / (std::numbers::pi * u);
  }
  /// Up to a constant factor, as a sum of truncated powers.
  KNOTWORK_HOST_DEVICE double bspline(double u) const {
    const int degree = int(parameter);
    double sum = 0, binomial = 1;
    for (int j = 0; u < (degree + 1) / 2.0 - j; ++j) {
      double term = binomial;
      for (int k = 0; k < degree; ++k) term *= (degree + 1) / 2.0 - j - u;
      sum += term;
      binomial = -binomial * (degree + 1 - j) / (j + 1);
    }
    return sum;
  }
  KNOTWORK_HOST_DEVICE double hamming(double u) const {
    const double wave = std::cos(std::numbers::pi * u);
    // Pillow's constants are floats, which shows in the last bit of its weights.
    return is_fixed_point ? double(0.54F) + double(0.46F) * wave : 0.54 + 0.46 * wave;
  }

  KNOTWORK_HOST_DEVICE std::int64_t clamped(std::int64_t sample) const {
    return std::clamp<std::int64_t>(sample, 0, inputs - 1);
  }
  /// The period with which the edge rule repeats the axis, or zero if it does not.
  KNOTWORK_HOST_DEVICE std::int64_t period() const {
    if (edge == Edge::kWrap) return inputs;
    return edge == Edge::kMirror ? 2 * inputs - 2 : edge == Edge::kReflect ? 2 * inputs : 0;
  }
  /// The other sample of a period that has the same value.
  KNOTWORK_HOST_DEVICE std::int64_t mirrored(std::int64_t index) const {
    return edge == Edge::kWrap ? index : edge == Edge::kMirror ? -index : -1 - index;
  }
};

}  // namespace knotwork
