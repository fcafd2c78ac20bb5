#include "core/resample/resize_rules.h"

#include <bit>
#include <utility>

#include "core/error.h"

namespace knotwork {

namespace {

struct Defaults {
  Filter::Kind kind;
  bool antialias;
  Edge edge;
  Tie tie;
  double a;
  int lobes;
};

Defaults defaults_of(const ResizeOptions& options) {
  constexpr Defaults kOwn{Filter::kLinear, true, Edge::kDrop, Tie::kUp, -0.5, 3};
  if (options.method && options.method->kind == Filter::kSpline) {
    return {Filter::kSpline, false, Edge::kReflect, Tie::kUp, 0, 3};
  }
  if (!options.like) return kOwn;
  // PyTorch and OpenCV each have two nearest modes: floor from the corner, and round from centres.
  const Tie paired =
      options.align.value_or(Align::kAsymmetric) == Align::kAsymmetric ? Tie::kFloor : Tie::kUp;
  switch (*options.like) {
    case Like::kTorch: {
      const bool is_lanczos = options.method && options.method->kind == Filter::kLanczos;
      if (is_lanczos || options.antialias == true) {
        return {Filter::kNearest, true, Edge::kDrop, paired, -0.5, 3};
      }
      return {Filter::kNearest, false, Edge::kClamp, paired, -0.75, 3};
    }
    case Like::kPillow: return {Filter::kCubic, true, Edge::kDrop, Tie::kUp, -0.5, 3};
    case Like::kOpenCV: return {Filter::kLinear, false, Edge::kClamp, paired, -0.75, 4};
    case Like::kOnnx: return {Filter::kNearest, false, Edge::kClamp, Tie::kDown, -0.75, 3};
    default: return kOwn;
  }
}

struct Fraction {
  Wide numerator, denominator;
};

/// The first continued fraction that rounds to `x`, so that 1.3 is 13/10 and its ties are exact.
Fraction simplest_fraction(double x) {
  constexpr int kDigits = 53;
  const int exponent = std::max(kDigits - 1 - std::ilogb(x), 0);
  Wide above = Wide(std::ldexp(x, exponent)), below = Wide{1} << exponent;
  Fraction older{0, 1}, newer{1, 0};
  do {
    const Wide whole = above / below;
    above = std::exchange(below, above % below);
    older = std::exchange(newer, {whole * newer.numerator + older.numerator,
                                  whole * newer.denominator + older.denominator});
  } while (below != 0 && double(newer.numerator) / double(newer.denominator) != x);
  return newer;
}

double factor_of(std::string_view call, const ResizeOptions& options, int k) {
  constexpr double kLargest = 0x1p58;
  const double factor = options.scale[k];
  if (!(factor > 0) || std::isinf(factor)) {
    fail(call, "a scale must be positive and finite, but is ", factor);
  }
  if (factor > kLargest) fail<std::length_error>(call, "a scale of ", factor, " is too large");
  const double usable = std::max(factor, 1 / kLargest);
  return options.like == Like::kOnnx ? double(float(usable)) : usable;
}

Window window_of(std::string_view call, const ResizeOptions& options, int k, std::int64_t size) {
  if (options.window.empty()) return {0, double(size)};
  Window window = options.window[k];
  if (options.like == Like::kPillow) {
    const auto low = float(window.low), extent = float(window.high) - low;
    window = {low, double{low} + extent};
  }
  if (!(window.low < window.high)) {
    fail(call, "a window must have low < high, but is (", window.low, ", ", window.high, ")");
  }
  // An antialiased resize reads every sample of its window, so that must not be boundless.
  const double reach = std::min(16 * double(size) + 0x1p16, 0x1p59);
  if (window.low < -reach || window.high > double(size) + reach) {
    fail(call, "the window (", window.low, ", ", window.high,
         ") reaches too far beyond an axis of ", size, " samples");
  }
  return window;
}

/// A window in whole multiples of 1 / `pixel`, which is as fine as the arithmetic has room for.
struct FixedWindow {
  Wide low, extent, pixel;

  FixedWindow(Window window, std::int64_t inputs, std::int64_t outputs)
      : low(0), extent(inputs), pixel(1) {
    if (window.low == 0 && window.high == double(inputs)) return;
    const double largest = std::max({-window.low, window.high, 1.0});
    const int room = 120 - std::ilogb(largest) - int(std::bit_width(std::uint64_t(outputs)));
    const int bits = std::clamp(room, 0, 60);
    low = Wide(std::ldexp(window.low, bits));
    extent = std::max<Wide>(Wide(std::ldexp(window.high, bits)) - low, 1);
    pixel = Wide{1} << bits;
    while (((low | extent | pixel) & 1) == 0) low /= 2, extent /= 2, pixel /= 2;
  }
};

}  // namespace

Filter::Kind filter_kind(const ResizeOptions& options) {
  const Filter filter = options.method.value_or(defaults_of(options).kind);
  if (filter.kind != Filter::kSpline) return filter.kind;
  return filter.degree == 0 ? Filter::kNearest : filter.degree == 1 ? Filter::kLinear : filter.kind;
}

AxisList<int> resized_axes(std::string_view call, const ResizeOptions& options, int rank) {
  AxisList<int> axes;
  for (int a = 0; options.axes.empty() && a < rank; ++a) axes.push_back(a);
  for (const int given : options.axes) {
    const int axis = checked_axis(call, given, rank);
    if (std::ranges::find(axes, axis) != axes.end()) fail(call, "axis ", axis, " is repeated");
    axes.push_back(axis);
  }
  for (const auto& [what, count] :
       {std::pair("scale", options.scale.size()), std::pair("window", options.window.size())}) {
    if (count != 0 && count != axes.size()) {
      fail(call, what, " must have one entry for each of the ", axes.size(),
           " resized axes, but has ", count);
    }
  }
  return axes;
}

std::int64_t scaled_size(std::string_view call, const ResizeOptions& options, int k,
                         std::int64_t size) {
  const double factor = factor_of(call, options, k);
  const Window window = window_of(call, options, k, size);
  const double extent = window.high - window.low, scaled = extent * factor;
  if (scaled > 0x1p58) {
    fail<std::length_error>(call, "a scale of ", factor, " makes an axis of ", size, " too large");
  }
  if (options.like == Like::kOpenCV) return std::llrint(scaled);
  if (options.like == Like::kTorch || options.like == Like::kOnnx || extent != std::floor(extent)) {
    return std::int64_t(scaled);
  }
  const Fraction exact = simplest_fraction(factor);
  return std::int64_t((options.window.empty() ? Wide{size} : Wide(extent)) * exact.numerator /
                      exact.denominator);
}

ResizeRules::ResizeRules(std::string_view call, const ResizeOptions& options, const Dims& from,
                         const Dims& to)
    : call_(call), options_(options), from_(from), to_(to) {
  const Defaults defaults = defaults_of(options);
  const Filter filter = options.method.value_or(defaults.kind);
  axes_ = resized_axes(call, options, from.size());
  kind_ = filter_kind(options);
  degree_ = filter.degree.value_or(3);
  antialias_ = options.antialias.value_or(defaults.antialias);
  edge_ = options.edge.value_or(defaults.edge);
  tie_ = filter.tie.value_or(defaults.tie);
  a_ = filter.a.value_or(defaults.a);
  lobes_ = filter.lobes.value_or(defaults.lobes);
  const bool floors_from_corner =
      is_nearest() && tie_ == Tie::kFloor && (is_like(Like::kTorch) || is_like(Like::kOpenCV));
  align_ = options.align.value_or(floors_from_corner ? Align::kAsymmetric : Align::kCenters);

  if (!std::isfinite(a_)) fail(call, "a cubic's a must be finite, but is ", a_);
  if (lobes_ < 2 || lobes_ > 5) fail(call, "Lanczos takes 2 to 5 lobes, not ", lobes_);
  if (degree_ < 0 || degree_ > 5) fail(call, "a spline's degree must be 0 to 5, but is ", degree_);
  if (kind_ == Filter::kSpline && edge_ == Edge::kDrop) {
    fail(call, "a spline needs samples beyond the edge, which 'drop' lacks; choose another edge");
  }
  check_shapes();
}

void ResizeRules::check_shapes() const {
  Dims expected = from_;
  for (int k = 0; k < axes_.size() && to_.size() == from_.size(); ++k) {
    const int axis = axes_[k];
    window_of(call_, options_, k, from_[axis]);
    expected[axis] =
        options_.scale.empty() ? to_[axis] : scaled_size(call_, options_, k, from_[axis]);
    if (from_[axis] == 0 && expected[axis] > 0) {
      fail(call_, "axis ", axis, " is empty, and cannot be resized to ", expected[axis]);
    }
  }
  if (expected != to_) {
    fail(call_, "these options cannot resize shape ", from_, " to ", to_,
         to_.size() == from_.size() ? join("; it would be ", expected) : "");
  }
}

bool ResizeRules::rounds_each_axis() const {
  if (kind_ == Filter::kSpline) return false;
  // Pillow rounds after each axis. PyTorch does too, but that shows only with filters that
  // overshoot.
  const bool overshoots = kind_ == Filter::kCubic || kind_ == Filter::kLanczos;
  return is_like(Like::kPillow) || (is_like(Like::kTorch) && overshoots);
}

TapRule ResizeRules::rule(int k) const {
  TapRule rule{.inputs = from_[axes_[k]], .outputs = to_[axes_[k]], .tie = tie_, .edge = edge_};
  set_shape(rule);
  set_positions(rule, k);
  const Wide last = rule.start + (rule.outputs - 1) * rule.step;
  if (edge_ == Edge::kDrop && !rule.fills_beyond && !options_.window.empty() &&
      (rule.start <= -rule.unit || last >= rule.inputs * rule.unit)) {
    fail(call_, "the window leaves axis ", axes_[k],
         ", where the edge 'drop' has no samples to read; choose another edge");
  }
  return rule;
}

void ResizeRules::set_shape(TapRule& rule) const {
  constexpr TapRule::Shape kShapes[] = {TapRule::kNearest, TapRule::kLinear, TapRule::kCubic,
                                        TapRule::kLanczos, TapRule::kArea,   TapRule::kBox,
                                        TapRule::kHamming, TapRule::kBSpline};
  rule.shape = kShapes[kind_];
  rule.parameter = kind_ == Filter::kCubic ? a_ : kind_ == Filter::kLanczos ? lobes_ : 0;
  if (kind_ == Filter::kSpline) rule.parameter = degree_;
  if (kind_ != Filter::kArea) return;
  if (is_like(Like::kTorch)) rule.shape = TapRule::kPool;
  if (!is_like(Like::kOpenCV)) return;
  bool grows = false;
  for (int k = 0; k < axes_.size(); ++k) {
    grows |= keeps_scale(k) ? options_.scale[k] > 1 : to_[axes_[k]] > from_[axes_[k]];
  }
  if (grows) {
    rule.shape = TapRule::kTwoTapArea;
  } else if (!options_.edge) {
    rule.edge = Edge::kDrop;
  }
}

bool ResizeRules::keeps_scale(int k) const {
  if (options_.scale.empty() || !options_.window.empty()) return false;
  if (is_like(Like::kOpenCV)) return from_ != to_;
  if (!is_like(Like::kTorch)) return true;
  if (kind_ == Filter::kArea || align_ == Align::kCorners) return false;
  const bool copies_equal_sizes = kind_ == Filter::kLinear || (antialias_ && !is_nearest());
  return !copies_equal_sizes || from_[axes_[k]] != to_[axes_[k]];
}

void ResizeRules::set_positions(TapRule& rule, int k) const {
  const std::int64_t outputs = rule.outputs;
  const auto [low, extent, pixel] =
      FixedWindow(window_of(call_, options_, k, rule.inputs), rule.inputs, outputs);
  // The input samples per output, and those of a resize by corners.
  Fraction ratio{extent, pixel * outputs};
  if (keeps_scale(k)) {
    const Fraction factor = simplest_fraction(factor_of(call_, options_, k));
    ratio = {factor.denominator, factor.numerator};
  }
  const Fraction corner_ratio =
      outputs > 1 ? Fraction{extent - pixel, pixel * (outputs - 1)} : Fraction{0, pixel};

  Align align = align_;
  const bool stretches = antialias_ && !is_nearest();
  if (rule.shape == TapRule::kPool || rule.shape == TapRule::kTwoTapArea) {
    align = Align::kAsymmetric;
  } else if (align == Align::kCorners) {
    if (extent < pixel) fail(call_, "a window aligned by its corners must be at least 1 wide");
    rule.fills_beyond = is_like(Like::kOnnx) && !options_.window.empty();
    if (rule.fills_beyond && outputs == 1) align = Align::kSymmetric;
    if (is_like(Like::kTorch) && stretches) {
      // PyTorch's antialiasing takes the spacing of corners, and then aligns by centres.
      ratio = corner_ratio;
      align = Align::kCenters;
    }
  }

  const Fraction spacing = align == Align::kCorners ? corner_ratio : ratio;
  const Wide per_pixel = spacing.denominator / pixel;
  rule.unit = 2 * spacing.denominator;
  rule.step = 2 * spacing.numerator;
  rule.start = 2 * low * per_pixel;
  if (align == Align::kCenters) rule.start += spacing.numerator - spacing.denominator;
  if (align == Align::kSymmetric) {
    rule.start += (extent - pixel) * per_pixel - (outputs - 1) * spacing.numerator;
  }

  // ONNX widens its filters by the ratio of the whole axis, even when it crops.
  if (rule.fills_beyond) ratio = {rule.inputs, outputs};
  constexpr double kThinnestArea = 0x1p-40;  // a thinner one would be lost to rounding
  const double unit = rule.pitch = double(rule.unit);
  const double width = double(ratio.numerator) * (unit / double(ratio.denominator));
  const double exact_width = ratio.numerator == ratio.denominator ? unit : width;
  rule.stretch = rule.shape == TapRule::kArea ? std::max(exact_width, unit * kThinnestArea)
                 : stretches                  ? std::max(exact_width, unit)
                                              : unit;
}

}  // namespace knotwork
