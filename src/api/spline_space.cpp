#include "api/spline_space.h"

#include "api/checks.h"
#include "api/sample.h"
#include "core/axis_fit.h"
#include "core/table_routines.h"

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

SplineAxis make_axis(const Queue& queue, const Grid::value_type& given, int a,
                     const InterpolatorOptions& options) {
  const std::string what = join("grid axis ", a), name = join(queue.call(), ": ", what);
  const Method method = options.method[a];
  if (method > Method::kPchip) fail(name, "the degree must be 0 to 5, but is ", int(method));
  const AxisSettings settings{method == Method::kPchip ? 1 : static_cast<int>(method),
                              options.outside[a], options.period[a], options.like_scipy};
  if (const auto* uniform = std::get_if<Uniform>(&given)) return {*uniform, settings, name};
  const auto& nodes = std::get<ArrayView>(given);
  check_axis(queue.call(), what, nodes, queue.device());
  return {read_nodes(nodes, queue.context()), settings, name};
}

bool holds(DType integers, double number) {
  std::uint64_t element = 0;
  store_real(&element, integers, 0, number);
  return load_real(&element, integers, 0) == number && (integers != kBool || number <= 1);
}

}  // namespace

std::vector<double> to_vector_since(double epoch, const ArrayView& array, const Context& context) {
  const Queue host("knotwork", Device::cpu(), context);
  const Input given = host.input(array, array.dtype);
  return to_vector(measure_since(host, epoch, given.view).view, context);
}

SplineSpace::SplineSpace(const Queue& queue, const Grid& grid, InterpolatorOptions chosen)
    : call(queue.call()), options(std::move(chosen)) {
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
    axes.push_back(make_axis(queue, grid[a], a, options));
    if (options.skipna && (axes[a].degree() > 1 || is_pchip(a))) {
      fail(call, "skipna needs nearest or linear axes, but grid axis ", a, " is neither");
    }
  }
}

void SplineSpace::factorise(bool with_transposes) {
  systems.resize(rank());
  transposes.resize(rank());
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

bool SplineSpace::has_pchip() const {
  for (int a = 0; a < rank(); ++a) {
    if (is_pchip(a)) return true;
  }
  return false;
}

bool SplineSpace::is_nearest() const {
  for (int a = 0; a < options.method.size(); ++a) {
    if (options.method[a] != Method::kNearest) return false;
  }
  return true;
}

bool SplineSpace::needs_fit() const {
  return extents(Given::kValues) != extents(Given::kCoefficients);
}

int SplineSpace::common_degree() const {
  int degree = -1;
  for (const SplineAxis& axis : axes) {
    if (axis.node_count() == 1) continue;
    if (degree >= 0 && axis.degree() != degree) return -1;
    degree = axis.degree();
  }
  return degree;
}

Dims SplineSpace::extents(Given given) const {
  Dims shape;
  for (const SplineAxis& axis : axes) {
    shape.push_back(given == Given::kValues ? axis.node_count() : axis.coefficient_count());
  }
  return shape;
}

DType SplineSpace::table_dtype(DType given) const {
  return is_nearest() && !given.is_inexact() ? given : working_dtype(given);
}

void SplineSpace::check_shape(const Dims& shape, Given given) const {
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

void SplineSpace::check_array(const ArrayView& array, Given given) const {
  const char* what = given == Given::kValues ? "values" : "coefficients";
  check_number(call, what, array.dtype);
  check_shape(array.shape, given);
  if (options.skipna || has_pchip())
    check_real(call, join(what, " for ", options.skipna ? "skipna" : "pchip"), array.dtype);
  const std::complex<double> fill = options.fill;
  if (fill.imag() != 0 && !array.dtype.is_complex()) {
    fail<DTypeError>(call, "fill must be a real number, since the ", what, " have dtype ",
                     array.dtype);
  }
  if (!table_dtype(array.dtype).is_inexact() && !std::isnan(fill.real()) &&
      !holds(array.dtype, fill.real())) {
    fail(call, "nearest keeps the dtype ", array.dtype, ", which cannot hold a fill of ",
         fill.real());
  }
}

void SplineSpace::check_node_counts() const {
  for (int a = 0; a < rank(); ++a) {
    const SplineAxis& axis = axes[a];
    if (const int least = least_nodes(axis, options.ends[a]);
        axis.degree() > 1 && axis.node_count() < least) {
      fail(call, "grid axis ", a, ": a spline of degree ", axis.degree(), " with these ends needs ",
           least, " nodes, but this has ", axis.node_count());
    }
  }
}

void SplineSpace::check_finite(const ArrayView& values, const Context& context) const {
  const bool solves =
      std::ranges::any_of(axes, [](const SplineAxis& axis) { return axis.degree() > 1; });
  if (!options.check || !values.dtype.is_inexact() || !(solves || has_pchip())) return;
  if (const auto stray = find_non_finite(values, context)) {
    fail(call, "a spline fit needs finite values, but the one at index ", stray->index, " is ",
         stray->value, "; fill it in first, or use the linear method with skipna");
  }
}

void SplineSpace::check_inside(const Query& query, const Context& context) const {
  for (int a = 0; a < rank(); ++a) {
    if (axes[a].refuses_outside()) check_inside(a, query.coordinates(a), context);
  }
}

void SplineSpace::check_inside(int a, const ArrayView& coordinates, const Context& context) const {
  const double epoch = axes[a].epoch();
  const auto [low, high] = axes[a].reach();
  const Queue queue(call, coordinates.device, context);
  const Input measured = measure_since(queue, epoch, coordinates);
  if (const auto stray = find_outside(measured.view, low, high, options.like_scipy, context)) {
    fail(call, "the point at index ", stray->index, " is outside the grid: its coordinate ", a,
         " is ", stray->value + epoch, ", not in [", axes[a].ends().first, ", ",
         axes[a].ends().second, "]");
  }
}

}  // namespace knotwork
