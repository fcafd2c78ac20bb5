#include "api/warp/options.h"

#include "core/error.h"
#include "core/resample/resize_rules.h"

namespace knotwork {

namespace {

void take_method(std::string_view call, const Filter filter, WarpOptions& options) {
  const double a = filter.a.value_or(-0.5);
  const int lobes = filter.lobes.value_or(3), degree = filter.degree.value_or(3);
  check_filter(call, a, lobes, degree);
  options.keys.reset();
  switch (filter.kind) {
    case Filter::kNearest: options.degree = 0; break;
    case Filter::kLinear: options.degree = 1; break;
    case Filter::kCubic: options.degree = 3, options.keys = a; break;
    case Filter::kLanczos: options.degree = 2 * lobes - 1; break;
    case Filter::kSpline: options.degree = degree; break;
    default:
      fail(call, "the method must be nearest, linear, cubic, lanczos or spline; to average where ",
           "the mapping shrinks, use antialias");
  }
  if (filter.kind != Filter::kLanczos && options.degree > 0) options.method.reset();
}

/// The offset in a cell from which nearest takes the next sample.
double threshold_of(Tie tie, double slack) {
  switch (tie) {
    case Tie::kUp: return 0.5 - slack;
    case Tie::kDown: return std::nextafter(0.5 + slack, 1);
    case Tie::kCeil: return std::max(slack, std::numeric_limits<double>::min());
    default: return slack > 0 ? 1 - slack : 2;
  }
}

}  // namespace

WarpOptions settled(std::string_view call, WarpOptions options) {
  if (options.method) {
    take_method(call, *options.method, options);
  } else if (options.degree < 0 || options.degree > 5) {
    fail(call, "the degree must be 0 to 5, but is ", options.degree);
  } else if (options.keys && options.degree != 3) {
    fail(call, "Keys's cubic has degree 3, not ", options.degree);
  }
  if (options.degree == 0) options.labels = options.antialias = false;
  if (options.labels && (options.degree != 1 || options.antialias || !options.nu.empty()))
    fail(call, "labels need the linear or the nearest method, and no antialias");
  return options;
}

WarpBasis basis_of(const WarpOptions& options, const Mapping& mapping) {
  WarpBasis basis{options.degree + 1, options.boundary, options.like_torch,
                  options.keys.has_value(), options.keys.value_or(0)};
  // A matrix's rounding errors depend on the order of its axes, and must not decide a tie or an
  // edge.
  const auto* const transform = std::get_if<Transform>(&mapping);
  basis.slack = transform && transform->matrix ? 0x1p-36 : 0;
  if (!options.method) return basis;
  basis.is_lanczos = options.degree > 0;
  basis.rounds_first = options.degree == 0;
  if (basis.rounds_first)
    basis.rounds_up_from = threshold_of(options.method->tie.value_or(Tie::kUp), basis.slack);
  return basis;
}

bool is_smoothing(const WarpOptions& options) {
  return options.degree > 1 && !options.keys && !options.method;
}

Edge edge_of(const WarpOptions& options) {
  if (options.boundary == Boundary::kPixelFill)
    return is_smoothing(options) ? Edge::kMirror : Edge::kClamp;
  constexpr Edge kEdges[] = {Edge::kMirror,  Edge::kConstant, Edge::kClamp, Edge::kMirror,
                             Edge::kReflect, Edge::kWrap,     Edge::kMirror};
  return kEdges[int(options.boundary)];
}

}  // namespace knotwork
