// The steps of interpolators, plans, regriddings and columns. A table's grid axes come first,
// wherever they stand among the values' axes.
#include <map>
#include <mutex>

#include "core/views.h"
#include "knotwork/array.h"
#include "knotwork/interp_along.h"
#include "knotwork/slicing.h"
#include "knotwork/smoothing.h"
#include "steps/grids.h"

namespace knotwork::python {

namespace {

/// The first `counts` elements along the axes from `first` on.
template <typename View>
View narrowed(View array, int first, const Dims& counts) {
  for (int a = 0; a < counts.size(); ++a)
    array = narrow(array, first + a, 0, std::min(counts[a], array.shape[first + a]));
  return array;
}

/// The table as the maps take it. If the graph computes an axis, its number of coefficients is
/// known only now, and the table has room to spare.
template <typename View>
View coefficients_in(View table, const Step& step, const LinearMaps& maps) {
  if (step.attributes.get<bool>("is_padded")) table = narrowed(table, 0, maps.coefficient_counts());
  return rotate_axes(table, 0, maps.rank(), maps.rank() + step.attributes.get<int>("leading"));
}

/// Zeroes the result, unless the part that will be written is all of it.
void clear_if_larger(const Step& step, const ArrayView& written) {
  constexpr double kZero = 0;
  if (written.size() < step.results[0].size())
    slice_assign(step.results[0], {}, {&kZero, {}}, step.context);
}

MutableArrayView new_coefficients(const Step& step, const LinearMaps& maps) {
  const MutableArrayView coefficients = coefficients_in(step.results[0], step, maps);
  clear_if_larger(step, coefficients);
  return coefficients;
}

ArrayView point_array(const Step& step, int k) {
  return from_bytes(step.operands.at(1 + k), step.attributes["point_kinds"][k]);
}

/// The points follow the first operand: one array, or one for each axis.
Points points_of(const Step& step, int rank) {
  if (step.attributes.get<bool>("is_packed")) return point_array(step, 0);
  Points::Arrays coordinates;
  for (int a = 0; a < rank; ++a) coordinates.push_back(point_array(step, a));
  return Points::per_axis(coordinates);
}

/// A derivative may be all that a graph computes, so it too refuses points.
Points checked_points(const Step& step, const LinearMaps& maps) {
  const Points points = points_of(step, maps.rank());
  if (step.attributes.get<bool>("is_linear")) maps.check_inside(points, step.context);
  return points;
}

/// An array of coordinates that is read on the host. A small constant is an attribute too, which
/// spares a wait for the GPU.
ArrayView line_of(const Step& step, int k) {
  ArrayView line = point_array(step, k);
  while (line.rank() > 1) line = select(line, 1, 0);
  const Numbers on_host = step.attributes["line_" + std::to_string(k)];
  return on_host.empty() ? line : ArrayView(on_host, line.shape);
}

/// `on_grid`, for coordinates that are shaped to broadcast against each other.
void sample_mesh(const Step& step, const LinearMaps& maps, const Orders& nu) {
  std::vector<std::optional<ArrayView>> targets(maps.rank());
  for (int a = 0; a < maps.rank(); ++a) targets[a] = line_of(step, a);
  if (step.is_transposed()) {
    maps.on_grid_transposed(step.operands[0], targets, nu, new_coefficients(step, maps),
                            step.context);
  } else {
    maps.on_grid(coefficients_in(step.operands[0], step, maps), targets, nu, step.results[0],
                 step.context);
  }
}

class OfferedPlans {
 public:
  static OfferedPlans& all() {
    static OfferedPlans& plans = *new OfferedPlans;  // a graph may still run at exit
    return plans;
  }

  void add(const std::vector<double>& key, const std::shared_ptr<const Plan>& plan) {
    const std::lock_guard lock(mutex_);
    std::erase_if(plans_, [&](const auto& entry) {
      const auto own = entry.second.lock();
      return !own || own == plan;
    });
    plans_.emplace(key, plan);
  }

  std::shared_ptr<const Plan> find(Numbers key, Device device) {
    const std::lock_guard lock(mutex_);
    for (auto [entry, end] = plans_.equal_range({key.begin(), key.end()}); entry != end; ++entry) {
      if (auto plan = entry->second.lock(); plan && plan->device() == device) return plan;
    }
    return nullptr;
  }

 private:
  std::mutex mutex_;
  std::multimap<std::vector<double>, std::weak_ptr<const Plan>> plans_;
};

/// Does a plan's work without the plan.
void fit_and_sample(const Step& step) {
  const LinearMaps maps = maps_of(step);
  const Points points = checked_points(step, maps);
  const Orders nu = Orders::filled(maps.rank(), 0);
  const ArrayView& given = step.operands[0];
  const MutableArrayView& out = step.results[0];
  const Context& context = step.context;
  if (!maps.needs_fit()) {
    return step.is_transposed() ? maps.splat(given, points, nu, out, context)
                                : maps.sample(given, points, nu, out, context);
  }
  Dims shape = step.is_transposed() ? out.shape : given.shape;
  const int axis = step.attributes.get<int>("leading");
  std::ranges::copy(maps.coefficient_counts(),
                    shape.begin() + axis + (axis < 0 ? shape.size() : 0));
  const DType own = out.dtype.is_inexact() ? working_dtype(given.dtype) : given.dtype,
              wide = own.is_complex() ? kComplex128 : kFloat64;
  const Array table(shape, maps.needs_float64() ? wide : own, step.device(), context);
  if (step.is_transposed()) {
    maps.splat(given, points, nu, table.view(), context);
    maps.fit_transposed(table.view(), out, context);
  } else {
    maps.fit(given, table.view(), context);
    maps.sample(table.view(), points, nu, out, context);
  }
  table.publish();
}

/// The targets or the nodes, from their bytes if the graph has rounded them.
ArrayView along_coordinates(const Step& step, int k) {
  const Numbers kinds = step.attributes["exact_kinds"];
  if (std::isnan(kinds[k])) return step.operands.at(k);
  return from_bytes(step.operands.at(k == 0 ? 3 : step.operands.size() - 2), kinds[k]);
}

AlongOptions along_options_of(const Attributes& given) {
  AlongOptions options{.axis = given.get<int>("axis"),
                       .outside = given.get<Outside>("outside"),
                       .fill = given.fill(),
                       .check = given.get<bool>("check"),
                       .method = given.find<Method>("method").value_or(Method::kLinear),
                       .log = given.get<bool>("log"),
                       .crossing = given.find<Crossing>("crossing"),
                       .outside_above = given.find<Outside>("outside_above")};
  if (const Numbers above = given["fill_above"]; above.size() == 2)
    options.fill_above = {above[0], above[1]};
  return options;
}

}  // namespace

void fit_step(const Step& step) {
  const LinearMaps maps = maps_of(step);
  if (step.is_transposed()) {
    return maps.fit_transposed(coefficients_in(step.operands[0], step, maps), step.results[0],
                               step.context);
  }
  maps.fit(step.operands[0], new_coefficients(step, maps), step.context);
}

void continue_knots_step(const Step& step) {
  const LinearMaps maps = maps_of(step);
  if (step.is_transposed()) {
    maps.continue_knots_transposed(step.operands[0], new_coefficients(step, maps), step.context);
  } else {
    maps.continue_knots(coefficients_in(step.operands[0], step, maps), step.results[0],
                        step.context);
  }
}

void sample_step(const Step& step) {
  const LinearMaps maps = maps_of(step);
  const auto nu = step.attributes.list<Orders>("nu");
  if (step.attributes.get<bool>("is_mesh")) return sample_mesh(step, maps, nu);
  const Points points = checked_points(step, maps);
  if (step.is_transposed()) {
    maps.splat(step.operands[0], points, nu, new_coefficients(step, maps), step.context);
  } else {
    maps.sample(coefficients_in(step.operands[0], step, maps), points, nu, step.results[0],
                step.context);
  }
}

/// Its last operands are the breakpoints.
void sample_pieces_step(const Step& step) {
  const Attributes& given = step.attributes;
  const auto nu = given.list<Orders>("nu");
  const ArrayView c = step.is_transposed() ? ArrayView(step.results[0]) : step.operands[0];
  const std::vector<ArrayView> x(step.operands.end() - nu.size(), step.operands.end());
  const PPolyOptions options{given.get<Extrapolate>("extrapolate"), false, false};
  const Context& context = step.context;
  const MutableArrayView& out = step.results[0];
  const auto apply_map = [&](const PPolyMaps& maps, const Points& points) {
    step.is_transposed() ? maps.splat(step.operands[0], points, nu, out, context)
                         : maps.sample(c, points, nu, out, context);
  };
  const bool is_linear = given.get<bool>("is_linear");
  if (step.call == "PPoly") {
    const PPoly polynomial = PPoly(c, x[0], options, context).with_axis(given.get<int>("leading"));
    const ArrayView points = point_array(step, 0);
    return is_linear ? apply_map(PPolyMaps(polynomial), points)
                     : polynomial.derivative_at(points, nu[0], out, context);
  }
  const NdPPoly polynomial(c, x, options, context);
  const Points points = points_of(step, nu.size());
  is_linear ? apply_map(PPolyMaps(polynomial), points)
            : polynomial.derivative_at(points, nu, out, context);
}

/// Its results are the value and the gradient, or else the Hessian.
void jet_step(const Step& step) {
  const LinearMaps maps = maps_of(step);
  const Points points = checked_points(step, maps);
  const ArrayView coefficients = coefficients_in(step.operands[0], step, maps);
  if (step.results.size() == 1)
    return maps.hessian(coefficients, points, step.results[0], step.context);
  maps.value_and_gradient(coefficients, points, step.results[0], step.results[1], step.context);
}

/// The limits follow the first operand. The axes that are kept may have room to spare, as a
/// table's.
void integrate_step(const Step& step) {
  const LinearMaps maps = maps_of(step);
  const Attributes& given = step.attributes;
  std::vector<std::optional<ArrayView>> limits(maps.rank());
  Dims kept;
  for (int a = 0, k = 0; a < maps.rank(); ++a) {
    if (given["keeps"][a] == 0) {
      limits[a] = line_of(step, k++);
    } else {
      kept.push_back(maps.coefficient_counts()[a]);
    }
  }
  const auto nu = given.list<std::vector<int>>("nu");
  const auto used = [&](const auto& integral) {
    return narrowed(integral, given.get<int>("leading"), kept);
  };
  if (step.is_transposed()) {
    return maps.integrate_transposed(used(step.operands[0]), limits, nu,
                                     new_coefficients(step, maps), step.context);
  }
  const MutableArrayView out = used(step.results[0]);
  clear_if_larger(step, out);
  maps.integrate(coefficients_in(step.operands[0], step, maps), limits, nu, out, step.context);
}

void solve_step(const Step& step) {
  const LinearMaps maps = maps_of(step);
  maps.solve(coefficients_in(step.operands[0], step, maps), step.attributes.get<int>("unknown"),
             points_of(step, maps.rank()), step.results[0], step.context);
}

/// After the points come the weights, and the values that are left out.
void smooth_step(const Step& step) {
  const InterpolatorOptions given = table_options_of(step.attributes);
  const int weights = int(step.attributes["point_kinds"].size()) - 1;
  const SmoothingOptions options{
      .method = given.method,
      .smooth = PerAxis(step.attributes.list<std::vector<double>>("smooth")),
      .weights = point_array(step, weights),
      .left_out = step.operands.at(weights + 2),
      .period = given.period};
  const Grid grid = grid_of(step);
  const Points points = points_of(step, int(grid.size()));
  const LinearMaps maps = maps_of(step);
  if (step.is_transposed())
    return fit_adjoint(grid, points, coefficients_in(step.operands[0], step, maps), step.results[0],
                       options, step.context);
  fit(grid, points, step.operands[0], options, step.context)
      .spline.copy_stored(new_coefficients(step, maps), step.context);
}

void offer_plan(const std::vector<double>& key, const std::shared_ptr<const Plan>& plan) {
  OfferedPlans::all().add(key, plan);
}

void plan_step(const Step& step) {
  const auto plan = OfferedPlans::all().find(step.attributes["plan"], step.device());
  if (plan && step.is_transposed())
    return plan->adjoint(step.operands[0], step.results[0], step.context);
  // A plan gives the fill value where the linear map gives zero.
  if (!plan || step.attributes.get<bool>("is_linear")) return fit_and_sample(step);
  (*plan)(step.operands[0], step.results[0], step.context);
}

void regrid_step(const Step& step) {
  const Regrid regrid = regrid_of(step);
  step.is_transposed() ? regrid.adjoint(step.operands[0], step.results[0], step.context)
                       : regrid(step.operands[0], step.results[0], step.context);
}

void along_step(const Step& step) {
  interp_along(along_coordinates(step, 0), along_coordinates(step, 1), step.operands.at(2),
               step.results[0], along_options_of(step.attributes), step.context);
}

void locate_along_step(const Step& step) {
  locate_along(along_coordinates(step, 0), along_coordinates(step, 1), step.results[0],
               along_options_of(step.attributes), step.context);
}

}  // namespace knotwork::python
