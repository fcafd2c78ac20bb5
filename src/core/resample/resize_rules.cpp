#include "core/resample/resize_rules.h"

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

/// What the options give the `k`-th resized axis.
AxisOptions given_for(const ResizeOptions& options, int k) {
  const AxisOptions own = k < options.per_axis.size() ? options.per_axis[k] : AxisOptions{};
  return {own.method ? own.method : options.method,
          own.antialias ? own.antialias : options.antialias, own.edge ? own.edge : options.edge};
}

Defaults defaults_of(const ResizeOptions& options, const AxisOptions& given) {
  constexpr Defaults kOwn{Filter::kLinear, true, Edge::kDrop, Tie::kUp, -0.5, 3};
  if (given.method && given.method->kind == Filter::kSpline) {
    return {Filter::kSpline, false, Edge::kReflect, Tie::kUp, 0, 3};
  }
  if (!options.like) return kOwn;
  // PyTorch and OpenCV each have two nearest modes: floor from the corner, and round from centres.
  const Tie paired =
      options.align.value_or(Align::kAsymmetric) == Align::kAsymmetric ? Tie::kFloor : Tie::kUp;
  switch (*options.like) {
    case Like::kTorch: {
      const bool is_lanczos = given.method && given.method->kind == Filter::kLanczos;
      if (is_lanczos || given.antialias == true) {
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

Filter::Kind kind_of(const ResizeOptions& options, const AxisOptions& given) {
  const Filter filter = given.method.value_or(defaults_of(options, given).kind);
  if (filter.kind != Filter::kSpline) return filter.kind;
  return filter.degree == 0 ? Filter::kNearest : filter.degree == 1 ? Filter::kLinear : filter.kind;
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

/// Checked, and ascending.
Window window_of(std::string_view call, const ResizeOptions& options, Window given,
                 std::int64_t size) {
  const Window window = AxisRule::ascending(given, options.like == Like::kPillow);
  const AxisRule::Fault fault = AxisRule::fault_of(window, size);
  if (fault == AxisRule::kEmpty)
    fail(call, "a window must have a width, but is (", given.low, ", ", given.high, ")");
  if (fault == AxisRule::kTooFar) {
    fail(call, "the window (", given.low, ", ", given.high, ") reaches too far beyond an axis of ",
         size, " samples");
  }
  return window;
}

}  // namespace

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

void check_filter(std::string_view call, double a, int lobes, int degree) {
  if (!std::isfinite(a)) fail(call, "a cubic's a must be finite, but is ", a);
  if (lobes < 2 || lobes > 5) fail(call, "Lanczos takes 2 to 5 lobes, not ", lobes);
  if (degree < 0 || degree > 5) fail(call, "a spline's degree must be 0 to 5, but is ", degree);
}

bool is_nearest(const ResizeOptions& options) {
  for (int k = 0; k < std::max(options.per_axis.size(), 1); ++k) {
    if (kind_of(options, given_for(options, k)) != Filter::kNearest) return false;
  }
  return true;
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
       {std::pair("scale", options.scale.size()), std::pair("window", options.window.size()),
        std::pair("a list of methods, edges or antialias", options.per_axis.size())}) {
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
  const Window window = options.window.empty() ? Window{0, double(size)}
                                               : window_of(call, options, options.window[k], size);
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
    : call_(call),
      options_(options),
      from_(from),
      to_(to),
      axes_(resized_axes(call, options, from.size())) {
  for (int k = 0; k < std::max(options.per_axis.size(), 1); ++k) check(settings(k));
  check_shapes();
}

ResizeRules::Settings ResizeRules::settings(int k) const {
  const AxisOptions given = given_for(options_, k);
  const Defaults defaults = defaults_of(options_, given);
  const Filter filter = given.method.value_or(defaults.kind);
  const Filter::Kind kind = kind_of(options_, given);
  const Tie tie = filter.tie.value_or(defaults.tie);
  const bool floors_from_corner = kind == Filter::kNearest && tie == Tie::kFloor &&
                                  (is_like(Like::kTorch) || is_like(Like::kOpenCV));
  return {kind,
          given.antialias.value_or(defaults.antialias),
          options_.align.value_or(floors_from_corner ? Align::kAsymmetric : Align::kCenters),
          given.edge.value_or(defaults.edge),
          tie,
          filter.a.value_or(defaults.a),
          filter.lobes.value_or(defaults.lobes),
          filter.degree.value_or(3)};
}

void ResizeRules::check(const Settings& own) const {
  check_filter(call_, own.a, own.lobes, own.degree);
  if (own.kind == Filter::kSpline && own.edge == Edge::kDrop) {
    fail(call_, "a spline needs samples beyond the edge, which 'drop' lacks; choose another edge");
  }
  const bool overshoots =
      own.kind == Filter::kCubic || own.kind == Filter::kLanczos || own.kind == Filter::kSpline;
  if (overshoots && (options_.labels || options_.skipna)) {
    fail(call_, options_.labels ? "labels need" : "skipna needs",
         " a method with no negative weights, such as linear or area");
  }
}

void ResizeRules::check_shapes() const {
  Dims expected = from_;
  for (int k = 0; k < axes_.size() && to_.size() == from_.size(); ++k) {
    const int axis = axes_[k];
    if (!options_.window.empty()) window_of(call_, options_, options_.window[k], from_[axis]);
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
  // Pillow rounds after each axis. PyTorch does too, but that shows only with filters that
  // overshoot.
  bool overshoots = false;
  for (int k = 0; k < axes_.size(); ++k) {
    if (kind(k) == Filter::kSpline) return false;
    overshoots |= kind(k) == Filter::kCubic || kind(k) == Filter::kLanczos;
  }
  return is_like(Like::kPillow) || (is_like(Like::kTorch) && overshoots);
}

AxisRule ResizeRules::axis_rule(int k) const {
  const Settings own = settings(k);
  AxisRule rule{
      .taps = {.inputs = from_[axes_[k]],
               .outputs = to_[axes_[k]],
               .tie = own.tie,
               .edge = own.edge},
      .align = own.align,
      .stretches = own.antialias && own.kind != Filter::kNearest,
      .like_torch = is_like(Like::kTorch),
      .like_pillow = is_like(Like::kPillow),
      .crops_like_onnx = is_like(Like::kOnnx) && (!options_.window.empty() || options_.windows)};
  set_shape(rule.taps, k);
  if (keeps_scale(k)) {
    const Fraction factor = simplest_fraction(factor_of(call_, options_, k));
    rule.spacing = {factor.denominator, factor.numerator};
  }
  return rule;
}

TapRule ResizeRules::rule(int k, std::optional<Window> window) const {
  const std::int64_t size = from_[axes_[k]];
  TapRule rule;
  const AxisRule::Fault fault = axis_rule(k).place(
      window ? window_of(call_, options_, *window, size) : Window{0, double(size)}, rule);
  if (fault == AxisRule::kTooThinForCorners)
    fail(call_, "a window aligned by its corners must be at least 1 wide");
  if (fault == AxisRule::kLeavesAxis && window) {
    fail(call_, "the window leaves axis ", axes_[k],
         ", where the edge 'drop' has no samples to read; choose another edge");
  }
  return rule;
}

void ResizeRules::set_shape(TapRule& rule, int k) const {
  const Settings own = settings(k);
  constexpr TapRule::Shape kShapes[] = {TapRule::kNearest, TapRule::kLinear, TapRule::kCubic,
                                        TapRule::kLanczos, TapRule::kArea,   TapRule::kBox,
                                        TapRule::kHamming, TapRule::kBSpline};
  rule.shape = kShapes[own.kind];
  rule.parameter = own.kind == Filter::kCubic     ? own.a
                   : own.kind == Filter::kLanczos ? own.lobes
                                                  : 0;
  if (own.kind == Filter::kSpline) rule.parameter = own.degree;
  if (own.kind != Filter::kArea) return;
  if (is_like(Like::kTorch)) rule.shape = TapRule::kPool;
  if (!is_like(Like::kOpenCV)) return;
  bool grows = false;
  for (int j = 0; j < axes_.size(); ++j) {
    grows |= keeps_scale(j) ? options_.scale[j] > 1 : to_[axes_[j]] > from_[axes_[j]];
  }
  if (grows) {
    rule.shape = TapRule::kTwoTapArea;
  } else if (!given_for(options_, k).edge) {
    rule.edge = Edge::kDrop;
  }
}

bool ResizeRules::keeps_scale(int k) const {
  if (options_.scale.empty() || !options_.window.empty()) return false;
  if (is_like(Like::kOpenCV)) return from_ != to_;
  if (!is_like(Like::kTorch)) return true;
  const Settings own = settings(k);
  if (own.kind == Filter::kArea || own.align == Align::kCorners) return false;
  const bool copies_equal_sizes =
      own.kind == Filter::kLinear || (own.antialias && own.kind != Filter::kNearest);
  return !copies_equal_sizes || from_[axes_[k]] != to_[axes_[k]];
}

}  // namespace knotwork
