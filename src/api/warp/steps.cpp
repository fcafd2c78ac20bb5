// Shifts and zooms as steps of the resample engine.
#include "api/warp/steps.h"

#include "api/warp/geometry.h"

namespace knotwork {

namespace {

void set_positions(TapRule& rule, const Zoom& zoom) {
  if (zoom.align == Align::kCenters) {
    rule.start = rule.inputs - rule.outputs;
    rule.step = Wide{2} * rule.inputs;
    rule.unit = Wide{2} * rule.outputs;
  } else if (rule.outputs > 1) {
    rule.step = rule.inputs - 1;
    rule.unit = rule.outputs - 1;
  }
}

/// Returns false where a table's exact positions could pick other samples than SciPy does: its
/// positions are rounded, and a mirror reverses the direction of its ties.
bool set_positions(TapRule& rule, double shift, const WarpOptions& options) {
  const double from_tie_or_edge = std::abs(std::remainder(shift, 0.5));
  const bool turns = rule.edge == Edge::kMirror || rule.edge == Edge::kReflect;
  const bool has_ties = options.degree == 0 && from_tie_or_edge == 0 && shift != std::floor(shift);
  if (!(std::abs(shift) < 0x1p40) || (from_tie_or_edge > 0 && from_tie_or_edge < 1e-6) ||
      (has_ties && turns && !rule.fills_beyond)) {
    return false;
  }
  int bits = 0;
  while (bits < 60 && std::ldexp(shift, bits) != std::floor(std::ldexp(shift, bits))) ++bits;
  rule.start = -Wide(std::ldexp(shift, bits));
  rule.step = rule.unit = Wide{1} << bits;
  return true;
}

}  // namespace

std::optional<ResampleSteps> separable_steps(const Mapping& mapping, const Dims& from,
                                             const Dims& to, const WarpOptions& options) {
  const auto* const zoom = std::get_if<Zoom>(&mapping);
  const auto* const shift = std::get_if<Shift>(&mapping);
  const bool stays_inside = zoom && zoom->align == Align::kCorners;
  if (!(zoom || shift) || !options.nu.empty() || options.keys || options.like_torch ||
      (options.boundary == Boundary::kLoop && !stays_inside)) {
    return std::nullopt;
  }
  const int degree = options.degree;
  ResampleSteps steps;
  for (int a = 0; a < from.size(); ++a) {
    TapRule rule{.inputs = from[a], .outputs = to[a], .edge = edge_of(options.boundary)};
    rule.fills_beyond = options.boundary == Boundary::kFill;
    if (zoom) {
      set_positions(rule, *zoom);
    } else if (!set_positions(rule, shift->by[a], options)) {
      return std::nullopt;
    }
    rule.stretch = rule.pitch = double(rule.unit);
    // At whole positions an interpolating spline gives the samples back, so nearest will do. That
    // is not exact in the margins that SciPy pads with.
    const bool interpolates = degree < 2 || options.prefilter;
    const bool is_padded = rule.edge == Edge::kClamp || rule.edge == Edge::kConstant;
    const bool is_at_samples = rule.start % rule.unit == 0 && rule.step % rule.unit == 0;
    if (interpolates && rule.is_identity()) continue;
    if (degree > 0 && !(interpolates && is_at_samples && (zoom || !is_padded))) {
      rule.shape = degree == 1 ? TapRule::kLinear : TapRule::kBSpline;
      rule.parameter = degree;
    }
    steps.push_back({a, rule});
  }
  return steps;
}

}  // namespace knotwork
