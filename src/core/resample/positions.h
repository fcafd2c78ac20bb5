#pragma once

#include <bit>

#include "core/resample/tap_rule.h"

// Where the outputs of a resize lie on its input. A GPU does this too, for windows that it holds.
namespace knotwork {

struct Fraction {
  Wide numerator, denominator;
};

/// The first continued fraction that rounds to a positive `x`, so that 1.3 is 13/10 and its ties
/// are exact.
Fraction simplest_fraction(double x);

/// An antialiased resize reads every sample of its window, so that may lie only so far beyond an
/// axis.
KNOTWORK_INLINE double window_reach(std::int64_t size) {
  return std::fmin(16 * double(size) + 0x1p16, 0x1p59);
}

/// A window in whole multiples of 1 / `pixel`, which is as fine as the arithmetic has room for.
struct FixedWindow {
  Wide low, extent, pixel;

  KNOTWORK_HOST_DEVICE FixedWindow(Window window, std::int64_t inputs, std::int64_t outputs)
      : low(0), extent(inputs), pixel(1) {
    if (window.low == 0 && window.high == double(inputs)) return;
    const double largest = std::fmax(std::fmax(-window.low, window.high), 1.0);
    const int room = 119 - std::ilogb(largest) - std::ilogb(double(outputs));
    const int bits = std::clamp(room, 0, 60);
    low = Wide(std::ldexp(window.low, bits));
    extent = std::max<Wide>(Wide(std::ldexp(window.high, bits)) - low, 1);
    pixel = Wide{1} << bits;
    const auto all = std::uint64_t(low | extent | pixel);
    const int zeros = std::ilogb(double(all & -all));
    low >>= zeros, extent >>= zeros, pixel >>= zeros;
  }
};

/// One axis of a resize, settled but for its window.
struct AxisRule {
  enum Fault : std::uint8_t { kNone, kEmpty, kTooFar, kTooThinForCorners, kLeavesAxis };

  /// It lacks only its positions and its stretch.
  TapRule taps;
  Align align;
  /// Whether shrinking widens the filter.
  bool stretches;
  bool like_torch, like_pillow, crops_like_onnx;
  /// If its denominator is not zero, the input samples per output, whatever the sizes.
  Fraction spacing = {0, 0};

  /// The window from its lower end, and rounded as the library that is followed does.
  KNOTWORK_HOST_DEVICE static Window ascending(Window window, bool like_pillow) {
    if (window.low > window.high) window = {window.high, window.low};
    if (!like_pillow) return window;
    const auto low = float(window.low), extent = float(window.high) - low;
    return {low, double{low} + extent};
  }

  KNOTWORK_HOST_DEVICE static Fault fault_of(Window ascending, std::int64_t size) {
    if (!(ascending.low < ascending.high)) return kEmpty;
    const double reach = window_reach(size);
    return ascending.low < -reach || ascending.high > double(size) + reach ? kTooFar : kNone;
  }

  /// Completes `rule` for a window that ascends and has no fault of its own.
  KNOTWORK_HOST_DEVICE Fault place(Window window, TapRule& rule) const {
    rule = taps;
    const std::int64_t outputs = rule.outputs;
    const auto [low, extent, pixel] = FixedWindow(window, rule.inputs, outputs);
    // The input samples per output, and those of a resize by corners.
    Fraction ratio = spacing.denominator != 0 ? spacing : Fraction{extent, pixel * outputs};
    const Fraction corner_ratio =
        outputs > 1 ? Fraction{extent - pixel, pixel * (outputs - 1)} : Fraction{0, pixel};

    Align by = align;
    if (rule.shape == TapRule::kPool || rule.shape == TapRule::kTwoTapArea) {
      by = Align::kAsymmetric;
    } else if (by == Align::kCorners) {
      if (extent < pixel) return kTooThinForCorners;
      rule.fills_beyond = crops_like_onnx;
      if (rule.fills_beyond && outputs == 1) by = Align::kSymmetric;
      // PyTorch's antialiasing takes the spacing of corners, and then aligns by centres.
      if (like_torch && stretches) ratio = corner_ratio, by = Align::kCenters;
    }

    const Fraction apart = by == Align::kCorners ? corner_ratio : ratio;
    const Wide per_pixel = apart.denominator / pixel;
    rule.unit = 2 * apart.denominator;
    rule.step = 2 * apart.numerator;
    rule.start = 2 * low * per_pixel;
    if (by == Align::kCenters) rule.start += apart.numerator - apart.denominator;
    if (by == Align::kSymmetric)
      rule.start += (extent - pixel) * per_pixel - (outputs - 1) * apart.numerator;

    // ONNX widens its filters by the ratio of the whole axis, even when it crops.
    set_stretch(rule, rule.fills_beyond ? Fraction{rule.inputs, outputs} : ratio);
    const bool leaves = rule.start <= -rule.unit ||
                        rule.start + (outputs - 1) * rule.step >= rule.inputs * rule.unit;
    return leaves && rule.edge == Edge::kDrop && !rule.fills_beyond ? kLeavesAxis : kNone;
  }

 private:
  KNOTWORK_HOST_DEVICE void set_stretch(TapRule& rule, Fraction ratio) const {
    constexpr double kThinnestArea = 0x1p-40;  // a thinner one would be lost to rounding
    const double unit = rule.pitch = double(rule.unit);
    const double width = ratio.numerator == ratio.denominator
                             ? unit
                             : double(ratio.numerator) * (unit / double(ratio.denominator));
    rule.stretch = rule.shape == TapRule::kArea ? std::fmax(width, unit * kThinnestArea)
                   : stretches                  ? std::fmax(width, unit)
                                                : unit;
  }
};

}  // namespace knotwork
