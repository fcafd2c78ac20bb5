#include "api/spline_grid.h"

#include "api/checks.h"

namespace knotwork {

namespace {

template <typename T>
void check_per_axis(std::string_view call, const char* name, const PerAxis<T>& setting,
                    std::size_t rank) {
  if (setting.values.size() != 1 && setting.values.size() != rank) {
    fail(call, name, " must be one value or one for each of the ", rank, " axes, but has ",
         setting.values.size());
  }
}

SplineAxis make_axis(const Queue& queue, const Grid::value_type& given, int index, Method method) {
  const std::string what = join("grid axis ", index), name = join(queue.call(), ": ", what);
  const int degree = static_cast<int>(method);
  if (method != Method::kLinear && method != Method::kCubic && method != Method::kQuintic) {
    fail(name, "the degree must be 1, 3 or 5, but is ", degree);
  }
  if (const auto* uniform = std::get_if<Uniform>(&given)) return {*uniform, degree, name};
  const auto& nodes = std::get<ArrayView>(given);
  check_axis(queue.call(), what, nodes, queue.device());
  return {to_vector(nodes, queue.context()), nodes.dtype, degree, name};
}

}  // namespace

SplineSpace::SplineSpace(const Queue& queue, const Grid& grid, InterpolatorOptions chosen)
    : options(std::move(chosen)) {
  const std::string_view call = queue.call();
  options.owner = nullptr;  // it belongs with one set of values, not with all that share the grid
  if (grid.empty() || grid.size() > kMaxGridRank) {
    fail(call, "a grid has 1 to ", kMaxGridRank, " axes, but this has ", grid.size());
  }
  check_per_axis(call, "method", options.method, grid.size());
  check_per_axis(call, "ends", options.ends, grid.size());
  check_per_axis(call, "outside", options.outside, grid.size());

  for (int a = 0; a < std::ssize(grid); ++a) {
    axes.push_back(make_axis(queue, grid[a], a, options.method[a]));
  }
}

void SplineSpace::factorise(std::string_view call) {
  for (int a = 0; a < rank(); ++a) {
    const SplineAxis& axis = axes[a];
    auto& system = systems.emplace_back();
    if (axis.degree() == 1 || axis.node_count() < axis.least_nodes(options.ends[a])) continue;
    const BandedFactors factors = axis.factorise(options.ends[a]);
    if (!factors.is_regular())
      fail(call, "grid axis ", a, " is too uneven for a spline in float64");
    system.emplace(factors);
  }
}

bool SplineSpace::needs_fit() const {
  return std::any_of(axes.begin(), axes.end(),
                     [](const SplineAxis& axis) { return axis.degree() > 1; });
}

SplineGrid::SplineGrid(Queue& queue, std::shared_ptr<const SplineSpace> on_host)
    : space(std::move(on_host)), storage(queue.new_storage()) {
  for (int a = 0; a < space->rank(); ++a) {
    const SplineAxis& axis = space->axes[a];
    axes.push_back(axis.for_kernel(storage->place(axis.knots()), storage->place(axis.buckets()),
                                   space->options.outside[a]));
    auto& solver = solvers.emplace_back();
    if (const auto& system = space->systems[a]) solver.emplace(*system, *storage);
  }
}

void SplineGrid::fit(const Queue& queue, const ArrayView& values,
                     const MutableArrayView& coefficients) const {
  Scratch latest;
  if (!is_dense(values) || values.dtype != coefficients.dtype || values.device != queue.device()) {
    latest = queue.copy_of(values, coefficients.dtype);
  }
  Dims shape = values.shape;
  for (int a = 0; a < space->rank(); ++a) {
    const auto& solver = solvers[a];
    if (!solver) continue;
    shape[a] = coefficients.shape[a];
    const bool is_last = shape == coefficients.shape;
    Scratch next = is_last ? Scratch{{}, coefficients} : queue.scratch(shape, coefficients.dtype);
    solver->solve(queue, latest.memory ? ArrayView(latest.view) : values, next.view, a);
    latest = std::move(next);
  }
}

}  // namespace knotwork
