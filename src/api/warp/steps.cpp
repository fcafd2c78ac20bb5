// Shifts, zooms and diagonal matrices as steps of the resample engine.
#include "api/warp/steps.h"

#include "api/warp/options.h"
#include "core/resample/positions.h"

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

/// Takes a rate for the simplest fraction that rounds to it, as a resize takes a scale, and an
/// offset for the multiple of half its denominator that it is within rounding of. Returns false if
/// they are out of range.
bool set_positions(TapRule& rule, double offset, double rate) {
  constexpr int kBits = 58;
  if (!(std::abs(rate) >= 0x1p-20 && std::abs(rate) <= 0x1p20 && std::abs(offset) < 0x1p40))
    return false;
  const auto [numerator, denominator] = simplest_fraction(std::abs(rate));
  if (denominator >= Wide{1} << 50) return false;
  const double halves = offset * 2 * double(denominator), whole = std::round(halves);
  const bool is_whole = std::abs(halves - whole) <=
                        0x1p-50 * (std::abs(halves) + 2 * double(numerator + denominator));
  const int bits = is_whole ? 0 : kBits - std::ilogb(double(denominator));
  rule.unit = 2 * denominator << bits, rule.step = 2 * numerator << bits;
  rule.start = Wide(is_whole ? whole : std::ldexp(halves, bits));
  if (rate < 0) rule.start -= (rule.outputs - 1) * rule.step;
  return true;
}

void set_shape(TapRule& rule, const WarpOptions& options) {
  rule.shape = options.keys          ? TapRule::kCubic
               : options.method      ? TapRule::kLanczos
               : options.degree == 1 ? TapRule::kLinear
                                     : TapRule::kBSpline;
  rule.parameter =
      options.keys.value_or(options.method ? (options.degree + 1) / 2 : options.degree);
}

std::optional<FlippedSteps> diagonal_steps(const WarpGeometry& geometry, const WarpShapes& shapes,
                                           const WarpOptions& options) {
  const auto rows = geometry.affine_rows();
  const int rank = geometry.rank(), first = 1 + geometry.unit_axes(rank);
  const bool fills =
      options.boundary == Boundary::kPixelFill || options.boundary == Boundary::kConstant;
  if (std::ssize(rows) != rank || options.degree == 0 || (options.fills && fills) ||
      options.boundary == Boundary::kFill || options.boundary == Boundary::kLoop) {
    return std::nullopt;
  }
  FlippedSteps all;
  for (int a = 0; a < rank; ++a) {
    for (int b = 0; b < rank; ++b) {
      if (a != b && rows[a][first + b] != 0) return std::nullopt;
    }
    const int axis = int(geometry.input_order()[shapes.from.size() - rank + a]);
    TapRule rule{.inputs = shapes.from[axis], .outputs = shapes.to[axis], .edge = edge_of(options)};
    if (!set_positions(rule, rows[a][0], rows[a][first + a])) return std::nullopt;
    rule.pitch = double(rule.unit);
    rule.stretch = options.antialias ? std::max(double(rule.step), rule.pitch) : rule.pitch;
    set_shape(rule, options);
    // Outputs far beyond the input would go to the slowest of the resample kernels.
    const Wide margin = 4 * std::max(rule.step, rule.unit),
               last = rule.start + (rule.outputs - 1) * rule.step;
    const bool leaves = rule.start < -margin || last > rule.inputs * rule.unit + margin;
    if (leaves && rule.edge != Edge::kClamp && options.boundary != Boundary::kPixelFill &&
        !options.antialias)
      return std::nullopt;
    all.steps.push_back({axis, rule});
    if (rows[a][first + a] < 0) all.flipped.push_back(axis);
  }
  return all;
}

}  // namespace

std::int64_t keep_outputs_on_pixels(TapRule& rule, double slack) {
  const auto first_from = [&](Wide halves) {
    const Wide distance = halves * rule.unit / 2 - rule.start - Wide(slack * rule.pitch);
    return std::int64_t(std::clamp<Wide>((distance + rule.step - 1) / rule.step, 0, rule.outputs));
  };
  const std::int64_t first = first_from(-1);
  rule.outputs = first_from(2 * rule.inputs - 1) - first;
  rule.start += first * rule.step;
  return first;
}

std::optional<FlippedSteps> separable_steps(const Mapping& mapping, const WarpGeometry& geometry,
                                            const WarpShapes& shapes, const WarpOptions& options) {
  if (!options.nu.empty() || options.like_torch) return std::nullopt;
  if (std::holds_alternative<Transform>(mapping)) return diagonal_steps(geometry, shapes, options);
  const Dims &from = shapes.from, &to = shapes.to;
  const auto* const zoom = std::get_if<Zoom>(&mapping);
  const auto* const shift = std::get_if<Shift>(&mapping);
  const bool stays_inside = zoom && zoom->align == Align::kCorners;
  if (!(zoom || shift) || options.keys || options.method || options.antialias || options.fills ||
      options.boundary == Boundary::kPixelFill ||
      (options.boundary == Boundary::kLoop && !stays_inside)) {
    return std::nullopt;
  }
  const int degree = options.degree;
  ResampleSteps steps;
  for (int a = 0; a < from.size(); ++a) {
    TapRule rule{.inputs = from[a], .outputs = to[a], .edge = edge_of(options)};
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
    if (degree > 0 && !(interpolates && is_at_samples && (zoom || !is_padded)))
      set_shape(rule, options);
    steps.push_back({a, rule});
  }
  return FlippedSteps{steps, {}};
}

}  // namespace knotwork
