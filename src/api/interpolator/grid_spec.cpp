#include "api/interpolator/grid_spec.h"

#include <numeric>

#include <cfloat>

#include "api/checks.h"
#include "api/sample/sample.h"
#include "core/fill.h"
#include "core/interpolator/axis_fit.h"
#include "core/interpolator/table_routines.h"
#include "core/interrupt.h"
#include "core/warp/prefilter.h"

namespace knotwork {

namespace {

template <typename T>
void check_per_axis(std::string_view call, const char* name, const PerAxis<T>& setting,
                    std::size_t rank) {
  if (setting.size() != 1 && std::size_t(setting.size()) != rank) {
    fail(call, name, " must be one value or one for each of the ", rank, " axes, but has ",
         setting.size());
  }
}

GivenNodes read_nodes(const ArrayView& array, const Context& context) {
  std::vector<double> nodes = to_vector(array, context);
  const auto is_rounded = [](double x) { return std::abs(x) >= 0x1p53; };
  if (array.dtype.is_inexact() || std::ranges::none_of(nodes, is_rounded))
    return {std::move(nodes), array.dtype};
  const double epoch = std::min(nodes.front(), nodes.back());
  return {to_vector_since(epoch, array, context), array.dtype, epoch};
}

std::optional<Ends> fitted_ends(const GridSpec& spec, int a) {
  if (spec.knot_rule == KnotRule::kContinued) return std::nullopt;
  return spec.options.ends[a];
}

GivenAxis read_axis(const Executor& executor, const Grid::value_type& given, int a) {
  if (const auto* uniform = std::get_if<Uniform>(&given)) return *uniform;
  const auto& nodes = std::get<ArrayView>(given);
  check_axis(executor.call(), join("grid axis ", a), nodes, executor.device());
  return read_nodes(nodes, executor.context());
}

SplineAxis make_axis(const GridSpec& spec, int a) {
  const std::string name = join(spec.call, ": grid axis ", a);
  const InterpolatorOptions& options = spec.options;
  const Method method = options.method[a];
  if (method > Method::kPchip) fail(name, "the degree must be 0 to 5, but is ", int(method));
  const AxisSettings settings{method == Method::kPchip ? 1 : static_cast<int>(method),
                              options.outside[a], options.period[a], options.like_scipy,
                              fitted_ends(spec, a)};
  return std::visit([&](const auto& given) { return SplineAxis(given, settings, name); },
                    *spec.given_axes[a]);
}

/// How far a fit magnifies rounding errors: the greatest sum of |weight * coefficient| at a node,
/// for values of size 1. The worst case is values that alternate in sign.
double amplification_of(const SplineAxis& axis, const BandedFactors& system) {
  const std::int64_t nodes = axis.node_count(), count = axis.coefficient_count();
  std::vector<double> signs(2 * nodes), coefficients(2 * count);
  for (std::int64_t i = 0; i < nodes; ++i) {
    signs[2 * i] = i % 2 ? -1 : 1;
    // With an odd period, two neighbours must have the same sign. A second right-hand side puts
    // that pair in the middle, rather than at the seam.
    signs[2 * i + 1] = signs[2 * i] * (axis.is_periodic() && 2 * i > nodes ? -1 : 1);
  }
  Executor host("knotwork", Device::cpu(), {});
  LineSolver(system, *host.new_storage())
      .solve(host, {signs, {nodes, 2}}, {coefficients, {count, 2}}, 0);
  double greatest = 0;
  for (int node = 0; node < nodes; ++node) {
    const std::int64_t cell = axis.cell_of(node);
    double weights[kMaxBand + 1], sum = 0;
    axis.weights_at(int(cell), node, 0, weights);
    for (int j = 0; j <= axis.degree(); ++j) {
      const double* const pair = &coefficients[2 * (cell + j)];
      sum += weights[j] * std::max(std::fabs(pair[0]), std::fabs(pair[1]));
    }
    greatest = std::max(greatest, sum);
  }
  return greatest;
}

bool has_ordinary_steps(const SplineAxis& axis) {
  const std::vector<double>& knots = axis.knots();
  const auto is_extreme = [](double a, double b) { return a < b && !is_ordinary_step(b - a); };
  return std::ranges::adjacent_find(knots, is_extreme) == knots.end();
}

}  // namespace

std::vector<double> to_vector_since(double epoch, const ArrayView& array, const Context& context) {
  const Executor host("knotwork", Device::cpu(), context);
  const Input given = host.input(array, array.dtype);
  return to_vector(measure_since(host, epoch, given.view).view, context);
}

GridSpec::GridSpec(const Executor& executor, const Grid& grid, InterpolatorOptions chosen,
                   KnotRule rule)
    : call(executor.call()), options(std::move(chosen)), knot_rule(rule) {
  options.owner = nullptr;  // it belongs with one set of values, not with all that share the grid
  if (grid.empty() || grid.size() > kMaxGridRank) {
    fail(call, "a grid has 1 to ", kMaxGridRank, " axes, but this has ", grid.size());
  }
  check_per_axis(call, "method", options.method, grid.size());
  check_per_axis(call, "ends", options.ends, grid.size());
  check_per_axis(call, "outside", options.outside, grid.size());
  check_per_axis(call, "period", options.period, grid.size());
  if (options.skipna && !(*options.skipna >= 0 && *options.skipna <= 1)) {
    fail(call, "skipna is a least weight from 0 to 1, but is ", *options.skipna);
  }
  for (int a = 0; a < std::ssize(grid); ++a) {
    given_axes.push_back(std::make_shared<GivenAxis>(read_axis(executor, grid[a], a)));
    axes.push_back(make_axis(*this, a));
    if (options.skipna && (axes[a].degree() > 1 || is_pchip(a))) {
      fail(call, "skipna needs nearest or linear axes, but grid axis ", a, " is neither");
    }
  }
}

GridSpec::GridSpec(const GridSpec& other, KnotRule rule)
    : call(other.call), options(other.options), knot_rule(rule), given_axes(other.given_axes) {
  for (int a = 0; a < other.rank(); ++a)
    axes.push_back(other.axes[a].with_knots(fitted_ends(*this, a)));
}

GridSpec::GridSpec(const GridSpec& other, const std::vector<int>& kept, const Fill& fill)
    : call(other.call), options(other.options), knot_rule(other.knot_rule) {
  const auto keep = [&]<typename T>(PerAxis<T>& setting) {
    std::vector<T> each(kept.size());
    std::ranges::transform(kept, each.begin(), [&](int a) { return setting[a]; });
    setting = PerAxis<T>(std::move(each));
  };
  keep(options.method), keep(options.ends), keep(options.outside), keep(options.period);
  for (const int a : kept) {
    given_axes.push_back(other.given_axes[a]);
    axes.push_back(other.axes[a]);
  }
  options.fill = fill;
  if (options.axis < 0) options.axis += other.rank() - rank();
}

void GridSpec::factorise(bool with_transposes) {
  systems.resize(rank());
  transposes.resize(rank());
  if (knot_rule == KnotRule::kContinued && has_two_bases()) return;  // such a grid is never fitted
  for (int a = 0; a < rank(); ++a) {
    const SplineAxis& axis = axes[a];
    if (axis.degree() <= 1 || axis.node_count() < least_nodes(axis, options.ends[a])) continue;
    BandedFactors factors = knotwork::factorise(axis, options.ends[a]);
    if (!factors.is_regular())
      fail(call, "grid axis ", a, " is too uneven for a spline in float64");
    if (with_transposes) transposes[a].emplace(factors.transposed());
    systems[a].emplace(std::move(factors));
  }
}

bool GridSpec::has_pchip() const {
  for (int a = 0; a < rank(); ++a) {
    if (is_pchip(a)) return true;
  }
  return false;
}

bool GridSpec::is_nearest() const {
  for (int a = 0; a < options.method.size(); ++a) {
    if (options.method[a] != Method::kNearest) return false;
  }
  return true;
}

bool GridSpec::needs_fit() const { return std::ranges::any_of(axes, &SplineAxis::needs_fit); }

bool GridSpec::solves() const {
  return std::ranges::any_of(axes, [](const SplineAxis& axis) { return axis.degree() > 1; });
}

bool GridSpec::has_two_bases() const {
  return std::ranges::any_of(axes, &SplineAxis::has_two_bases);
}

int GridSpec::common_degree() const {
  int degree = -1;
  for (const SplineAxis& axis : axes) {
    if (axis.node_count() == 1) continue;
    if (degree >= 0 && axis.degree() != degree) return -1;
    degree = axis.degree();
  }
  return degree;
}

Dims GridSpec::extents(Given given) const {
  Dims shape;
  for (const SplineAxis& axis : axes) {
    shape.push_back(given == Given::kValues ? axis.node_count() : axis.coefficient_count());
  }
  return shape;
}

DType GridSpec::table_dtype(DType given) const {
  return is_nearest() && !given.is_inexact() ? given : working_dtype(given);
}

bool GridSpec::is_too_fine_for_float32() const {
  // A cubic whose steps vary threefold stays below this.
  constexpr double kMostOnOneAxis = 48;
  std::call_once(measured_, [&] {
    // No signal handlers in here: one that re-entered this `call_once` would deadlock.
    const InterruptWatch::Scope unwatched(nullptr);
    double product = 1;
    for (int a = 0; a < rank(); ++a) {
      product *= uniform_amplification(axes[a].degree());
      if (!systems[a] || axes[a].is_uniform()) continue;
      is_too_fine_ |= axes[a].is_clamped() || !has_ordinary_steps(axes[a]) ||
                      !(amplification_of(axes[a], *systems[a]) <= kMostOnOneAxis);
    }
    is_too_fine_ |= product > kMostFloat32Amplification;
  });
  return is_too_fine_;
}

void GridSpec::check_shape(const Dims& shape, Given given) const {
  const int first = first_axis(shape.size()), last = first + rank();
  if (first < 0 || first >= std::max(shape.size(), 1)) {
    fail(call, "axis ", options.axis, " is out of range for an array of shape ", shape);
  }
  const Dims expected = extents(given);
  for (int a = 0; a < rank(); ++a) {
    if (last <= shape.size() && shape[first + a] == expected[a]) continue;
    fail(call, "this grid needs ", given == Given::kValues ? "values" : "coefficients",
         " of shape ", expected, " from axis ", first, " on, but their shape is ", shape,
         last <= shape.size() ? join(", which does not match grid axis ", a) : "");
  }
}

void GridSpec::check_array(const ArrayView& array, Given given) const {
  const char* what = given == Given::kValues ? "values" : "coefficients";
  check_number(call, what, array.dtype);
  check_shape(array.shape, given);
  if (options.skipna || has_pchip())
    check_real(call, join(what, " for ", options.skipna ? "skipna" : "pchip"), array.dtype);
  const Fill& fill = options.fill;
  if (fill.imag() != 0 && !array.dtype.is_complex()) {
    fail<DTypeError>(call, "fill must be a real number, since the ", what, " have dtype ",
                     array.dtype);
  }
  if (!table_dtype(array.dtype).is_inexact() && !std::isnan(fill.real()) &&
      !holds(array.dtype, fill)) {
    fail(call, "nearest keeps the dtype ", array.dtype, ", which cannot hold a fill of ",
         fill.real());
  }
}

void GridSpec::check_node_counts() const {
  for (int a = 0; a < rank(); ++a) {
    const SplineAxis& axis = axes[a];
    if (const int least = least_nodes(axis, options.ends[a]);
        axis.degree() > 1 && axis.node_count() < least) {
      fail(call, "grid axis ", a, ": a spline of degree ", axis.degree(), " with these ends needs ",
           least, " nodes, but this has ", axis.node_count());
    }
  }
}

void GridSpec::check_derivative(const Orders& nu) const {
  constexpr int kMostOnLogAxis = 64;
  check_orders(call, nu, rank());
  const std::int64_t total = std::accumulate(nu.begin(), nu.end(), std::int64_t{0});
  if (total <= 2) return;
  if (skips_nan() || has_pchip()) {
    fail(call, "with pchip or skipna, the orders in nu add up to at most 2, but these give ",
         total);
  }
  for (int a = 0; a < nu.size(); ++a) {
    if (axes[a].on_host().is_log && nu[a] > kMostOnLogAxis) {
      fail(call, "the order on a log axis is at most ", kMostOnLogAxis, ", but is ", nu[a]);
    }
  }
}

void GridSpec::check_inside(const Query& query, const Context& context) const {
  for (int a = 0; a < rank(); ++a) {
    if (axes[a].refuses_outside()) check_inside(a, query.coordinates(a), context);
  }
}

void GridSpec::check_inside(int a, const ArrayView& coordinates, const Context& context) const {
  const double epoch = axes[a].epoch();
  const auto [low, high] = axes[a].reach();
  const Executor executor(call, coordinates.device, context);
  const Input measured = measure_since(executor, epoch, coordinates);
  if (const auto outlier = find_outside(measured.view, low, high, options.like_scipy, context)) {
    fail(call, "the point at index ", outlier->index, " is outside the grid: its coordinate ", a,
         " is ", outlier->value + epoch, ", not in [", axes[a].ends().first, ", ",
         axes[a].ends().second, "]");
  }
}

void GridSpec::check_have_values(int a, const ArrayView& coordinates, DType result,
                                 const Context& context) const {
  const detail::Axis grid = axes[a].on_host();
  const double far = axes[a].is_periodic() ? DBL_MAX : HUGE_VAL;
  const auto [low, high] = grid.outside == Outside::kFill ? axes[a].reach() : std::pair(-far, far);
  const Executor executor(call, coordinates.device, context);
  const Input measured = measure_since(executor, grid.epoch, coordinates);
  if (const auto outlier = find_outside(measured.view, low, high, true, context)) {
    ask_for_fill(join("the point at index ", outlier->index, ", whose coordinate ", a, " is ",
                      outlier->value + grid.epoch, ","),
                 result);
  }
}

void GridSpec::ask_for_fill(std::string_view point, DType result) const {
  fail(call, point, " has no value on this grid, and nearest keeps the dtype ", result,
       ", which has no NaN; give a fill that it can hold, or floating values");
}

}  // namespace knotwork
