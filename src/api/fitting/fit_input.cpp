#include "api/fitting/fit_input.h"

#include <cfloat>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/fitting/observations.h"
#include "api/sample/sample.h"

namespace knotwork {

namespace {

int checked_rank(std::string_view call, const Grid& grid) {
  if (grid.empty() || grid.size() > kMaxFitRank)
    fail(call, "a grid has 1 to ", kMaxFitRank, " axes, but this has ", grid.size());
  return int(grid.size());
}

/// Before any axis is built, since a mistyped count could take all memory.
void check_size(std::string_view call, const Grid& grid, const SmoothingOptions& options,
                bool is_mesh) {
  double unknowns = 1, entries_each = 1;
  for (int a = 0; a < std::ssize(grid); ++a) {
    const Method method = options.method[a < options.method.size() ? a : 0];
    if (method != Method::kLinear && method != Method::kCubic)
      fail(call, "the method must be linear or cubic");
    const auto* const uniform = std::get_if<Uniform>(&grid[a]);
    const std::int64_t nodes = uniform ? uniform->count : std::get<ArrayView>(grid[a]).size();
    if (nodes < 2) fail(call, "grid axis ", a, " needs at least 2 nodes, but has ", nodes);
    unknowns *= double(nodes) + int(method) - 1;
    entries_each *= 2 * int(method) + 1;
  }
  const double size = is_mesh ? unknowns : unknowns * entries_each,
               limit = is_mesh ? kMostUnknowns : kMostEntries;
  if (size > limit) {
    fail(call, "the grid is too large to solve: its equations have ", size,
         is_mesh ? " unknowns" : " entries", ", and the limit is ", limit,
         "; use fewer nodes, or the linear method",
         is_mesh || grid.size() == 1 ? "" : ", or give gridded data as an open mesh (ix_)");
  }
}

std::shared_ptr<const DeviceGrid> grid_for_fit(Executor& executor, const Grid& axes,
                                               InterpolatorOptions options,
                                               const SmoothingOptions& given, bool is_mesh) {
  check_size(executor.call(), axes, given, is_mesh);
  const auto spec =
      std::make_shared<GridSpec>(executor, axes, std::move(options), KnotRule::kFitted);
  spec->systems.resize(spec->rank()),
      spec->transposes.resize(spec->rank());  // it interpolates nothing
  return std::make_shared<DeviceGrid>(executor, spec);
}

}  // namespace

FitInput::FitInput(Executor& executor, const Grid& axes, const Points& points,
                   const ArrayView& given, bool reads_values, const SmoothingOptions& options)
    : result_options{.method = options.method,
                     .ends = Ends::kNatural,
                     .outside = options.outside,
                     .fill = options.fill,
                     .period = options.period},
      query(executor.call(), points, checked_rank(executor.call(), axes), executor.device(),
            axes.size() == 1),
      grid(grid_for_fit(executor, axes, result_options, options, is_open_mesh(query))) {
  const std::string_view call = executor.call();
  check_number(call, "values", given.dtype);
  const int first = query.shape().size();
  if (given.rank() < first || given.shape.slice(0, first) != query.shape()) {
    fail(call, "values must start with the points' shape ", query.shape(), ", but have shape ",
         given.shape);
  }
  field_shape = given.shape.slice(first, given.rank());
  values.points = element_count(query.shape());
  values.is_complex = given.dtype.is_complex();
  values.pitch = values.fields = element_count(field_shape) * (given.dtype.is_complex() ? 2 : 1);
  if (values.points == 0 || values.fields == 0) fail(call, "there are no values to fit");
  if (options.smooth && options.smooth->size() != 1 && options.smooth->size() != query.rank())
    fail(call, "smooth must be one value or one for each of the ", query.rank(), " axes");
  for (int a = 0; options.smooth && a < query.rank(); ++a) {
    if (const double own = smooth.emplace_back((*options.smooth)[a]);
        !(own >= 0 && std::isfinite(own)))
      fail(call, "smooth must be finite and not negative, but is ", own);
  }
  check_points(executor);
  if (reads_values) read_values(executor, given);
  if (options.weights) read_weights(executor, *options.weights);
  if (options.left_out) read_left_out(executor, *options.left_out, given);
}

void FitInput::check_points(const Executor& executor) const {
  for (int a = 0; a < query.rank(); ++a) {
    const SplineAxis& axis = grid->spec->axes[a];
    const auto [low, high] = axis.is_periodic() ? std::pair(-DBL_MAX, DBL_MAX) : axis.reach();
    const Executor beside(executor.call(), query.coordinates(a).device, executor.context());
    const Input measured = measure_since(beside, axis.epoch(), query.coordinates(a));
    if (const auto outlier = find_outside(measured.view, low, high, true, executor.context())) {
      if (!std::isfinite(outlier->value)) {
        fail(executor.call(), "the point at index ", outlier->index, " has the coordinate ",
             outlier->value, "; leave such points out");
      }
      fail(executor.call(), "the point at index ", outlier->index,
           " is outside the grid: its coordinate ", a, " is ", outlier->value + axis.epoch(),
           ", not in [", axis.ends().first, ", ", axis.ends().second,
           "]; widen the grid, or leave such points out");
    }
  }
}

void FitInput::read_values(const Executor& executor, const ArrayView& given) {
  const ArrayView& dense =
      copies_.emplace_back(executor.input(given, widened(given.dtype), is_dense(given))).view;
  if (const auto outlier =
          find_outside(as_reals(dense), -DBL_MAX, DBL_MAX, false, executor.context())) {
    fail(executor.call(), "the value at index ", outlier->index.slice(0, given.rank()), " is ",
         outlier->value, "; make it NaN to leave it out");
  }
  values.values = static_cast<const double*>(dense.data);
}

void FitInput::read_weights(const Executor& executor, const ArrayView& given) {
  const std::string_view call = executor.call();
  check_real(call, "weights", given.dtype);
  if (given.rank() > 0) check_device(call, "weights", given.device, executor.device());
  if (broadcast_shape(given.shape, query.shape()) != query.shape())
    fail(call, "weights must broadcast to the points' shape ", query.shape(), ", but have shape ",
         given.shape);
  if (const auto outlier = find_outside(given, 0, DBL_MAX, true, executor.context())) {
    fail(call, "weights must be finite and not negative, but the one at index ", outlier->index,
         " is ", outlier->value, "; a weight of 0 leaves a point out");
  }
  const ArrayView all = broadcast(given, query.shape());
  values.weights = static_cast<const double*>(
      copies_.emplace_back(executor.input(all, kFloat64, is_dense(all))).view.data);
}

void FitInput::read_left_out(const Executor& executor, const ArrayView& given,
                             const ArrayView& like) {
  if (given.dtype != kBool || given.shape != like.shape)
    fail(executor.call(), "left_out must be bools of the values' shape ", like.shape);
  const ArrayView parts = like.dtype.is_complex() ? broadcast(with_unit_axis(given, given.rank()),
                                                              concat(given.shape, {2}))
                                                  : given;
  values.is_left_out = static_cast<const bool*>(
      copies_.emplace_back(executor.input(parts, kBool, is_dense(parts))).view.data);
}

}  // namespace knotwork
