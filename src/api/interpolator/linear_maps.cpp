#include "knotwork/linear_maps.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/interpolator/change_of_basis.h"
#include "api/interpolator/fit_checks.h"
#include "api/interpolator/integral.h"
#include "api/interpolator/inverse.h"
#include "api/interpolator/on_grid.h"
#include "api/sample/splat.h"

namespace knotwork {

struct LinearMaps::State {
  std::shared_ptr<const DeviceGrid> grid;
  InvalidPoints invalid_points;

  State(const Grid& axes, InterpolatorOptions options, KnotRule rule, Device where,
        std::string_view name, const Context& context, InvalidPoints invalid)
      : invalid_points(invalid) {
    options.copy = false;
    Executor executor(name, where, context);
    const auto on_host = std::make_shared<GridSpec>(executor, axes, options, rule);
    on_host->factorise(invalid == InvalidPoints::kZero);
    grid = std::make_shared<DeviceGrid>(executor, on_host);
  }

  const GridSpec& spec() const { return *grid->spec; }
  Device device() const { return grid->storage->device(); }

  /// Borrows the array if it can.
  std::unique_ptr<CoefficientTable> table_of(const ArrayView& array, Given given,
                                             const Context& context) const {
    check_device(spec().call, "an array", array.device, device());
    spec().check_array(array, given);
    Executor executor(spec().call, device(), context);
    executor.use(grid->storage);
    auto table = std::make_unique<CoefficientTable>(executor, grid, array, given, &spec().options);
    table->invalid_points = invalid_points;
    table->serves_one_call = true;
    return table;
  }

  void check_can_fit() const {
    if (spec().knot_rule == KnotRule::kContinued && spec().has_two_bases())
      fail(spec().call,
           "the steps near an end differ so widely that a fit needs KnotRule::kFitted");
  }

  /// Checks an array that a transpose is to write.
  void check_transpose_output(const ArrayView& out, Given given, const Dims& value_shape,
                              DType dtype) const {
    if (invalid_points != InvalidPoints::kZero)
      fail(spec().call, "the steps of an interpolator are not linear, so they have no transposes");
    if (spec().skips_nan() || spec().has_pchip())
      fail(spec().call, "pchip and skipna are not linear in the values, so they have no transpose");
    spec().check_shape(out.shape, given);
    check_output(spec().call, "out", spec().grid_first(out),
                 concat(spec().extents(given), value_shape), working_dtype(dtype), device());
  }

  /// Likewise for one that goes axis by axis, which checks the cotangent's shape by itself.
  void check_spread(const ArrayView& cotangent, const ArrayView& out) const {
    spec().check_shape(out.shape, Given::kCoefficients);
    check_transpose_output(out, Given::kCoefficients,
                           trailing_axes(spec().grid_first(out), spec().rank()).shape,
                           cotangent.dtype);
    check_device(spec().call, "the cotangent", cotangent.device, device());
  }

  /// Checks the arrays of `continue_knots`, or of its transpose.
  void check_bases(const ArrayView& own, const ArrayView& continued) const {
    spec().check_array(own, Given::kCoefficients);
    check_device(spec().call, "an array", own.device, device());
    Dims shape = own.shape;
    std::ranges::copy(continued_extents(spec()), shape.begin() + spec().first_axis(own.rank()));
    check_output(spec().call, "an array", continued, shape, own.dtype, device());
  }
};

LinearMaps::LinearMaps(const Grid& grid, InterpolatorOptions options, KnotRule rule, Device device,
                       std::string_view name, const Context& context) {
  options.fill = 0;
  options.check = false;
  state_ =
      std::make_shared<State>(grid, options, rule, device, name, context, InvalidPoints::kZero);
}

LinearMaps LinearMaps::of_interpolator(const Grid& grid, InterpolatorOptions options, KnotRule rule,
                                       Device device, std::string_view name,
                                       const Context& context) {
  return LinearMaps(std::make_shared<const State>(grid, std::move(options), rule, device, name,
                                                  context, InvalidPoints::kMarked));
}

void LinearMaps::fit(const ArrayView& values, const MutableArrayView& out,
                     const Context& context) const {
  state_->check_can_fit();
  const GridSpec& spec = state_->spec();
  check_device(spec.call, "an array", values.device, device());
  spec.check_array(values, Given::kValues);
  spec.check_node_counts();
  Dims shape = values.shape;
  std::ranges::copy(coefficient_counts(), shape.begin() + spec.first_axis(values.rank()));
  check_output(spec.call, "out", out, shape, spec.table_dtype(values.dtype), device());
  Executor executor(spec.call, device(), context);
  if (!spec.needs_fit() || executor.wants_reference()) {
    const Input given = executor.input(values, out.dtype);
    const auto table = state_->table_of(given.view, Given::kValues, context);
    executor.use(table->storage);
    return copy(spec.to_given_order(table->coefficients), out, context);
  }
  executor.use(state_->grid->storage);
  const FitChecks checks(spec, values, context);
  const MutableArrayView ordered = spec.to_kernel_order(out);
  // The result may be wider than the values, and is then fitted as such.
  const bool is_wide = needs_double(real_dtype(out.dtype));
  const Staging staging(executor, ordered, is_wide ? out.dtype : checks.dtype(),
                        is_dense(ordered) && !may_overlap(values, out));
  state_->grid->fit(executor, spec.to_kernel_order(values), staging.view());
  staging.deliver();
  checks.check_fitted(out);
  const bool is_narrowed = !is_wide && spec.is_too_fine_for_float32();
  if (is_narrowed && state_->invalid_points == InvalidPoints::kMarked) checks.check_narrowed(out);
}

void LinearMaps::fit_transposed(const ArrayView& coefficients, const MutableArrayView& out,
                                const Context& context) const {
  state_->check_can_fit();
  const GridSpec& spec = state_->spec();
  spec.check_node_counts();
  spec.check_array(coefficients, Given::kCoefficients);
  const ArrayView ordered = spec.to_kernel_order(coefficients);
  state_->check_transpose_output(out, Given::kValues, trailing_axes(ordered, spec.rank()).shape,
                                 ordered.dtype);
  Executor executor(spec.call, device(), context);
  executor.use(state_->grid->storage);
  copy(state_->grid
           ->fit_transposed(executor, executor.copy_of(ordered, working_dtype(ordered.dtype)))
           .view,
       spec.to_kernel_order(out), context);
}

void LinearMaps::continue_knots(const ArrayView& coefficients, const MutableArrayView& out,
                                const Context& context) const {
  const GridSpec& spec = state_->spec();
  state_->check_bases(coefficients, out);
  Executor executor(spec.call, device(), context);
  if (state_->invalid_points == InvalidPoints::kMarked && spec.knot_rule == KnotRule::kFitted &&
      spec.has_two_bases())
    check_knots_continue(executor, spec, spec.to_kernel_order(coefficients));
  knotwork::continue_knots(executor, spec, spec.to_kernel_order(coefficients),
                           spec.to_kernel_order(out));
}

void LinearMaps::continue_knots_transposed(const ArrayView& continued, const MutableArrayView& out,
                                           const Context& context) const {
  const GridSpec& spec = state_->spec();
  Executor executor(spec.call, device(), context);
  const Scratch dense = executor.copy_of(continued, continued.dtype);  // it may be broadcast
  state_->check_bases(out, dense.view);
  knotwork::continue_knots_transposed(executor, spec, spec.to_kernel_order(dense.view),
                                      spec.to_kernel_order(out));
}

void LinearMaps::sample(const ArrayView& coefficients, const Points& points, const Orders& nu,
                        const MutableArrayView& out, const Context& context) const {
  state_->table_of(coefficients, Given::kCoefficients, context)
      ->evaluate(points, nu, out, nullptr, context);
}

void LinearMaps::value_and_gradient(const ArrayView& coefficients, const Points& points,
                                    const MutableArrayView& value, const MutableArrayView& gradient,
                                    const Context& context) const {
  state_->table_of(coefficients, Given::kCoefficients, context)
      ->evaluate(points, Orders::filled(rank(), 0), value, &gradient, context);
}

void LinearMaps::hessian(const ArrayView& coefficients, const Points& points,
                         const MutableArrayView& out, const Context& context) const {
  state_->table_of(coefficients, Given::kCoefficients, context)->hessian(points, out, context);
}

void LinearMaps::check_inside(const Points& points, const Context& context) const {
  const GridSpec& spec = state_->spec();
  spec.check_inside(Query(spec.call, points, rank(), device(), rank() == 1), context);
}

void LinearMaps::splat(const ArrayView& cotangent, const Points& points, const Orders& nu,
                       const MutableArrayView& out, const Context& context) const {
  const GridSpec& spec = state_->spec();
  const int rank = this->rank();
  const Query query(spec.call, points, rank, device(), rank == 1);
  check_orders(spec.call, nu, rank);
  const ArrayView given =
      by_point(spec.call, cotangent, query, spec.first_axis(out.rank()), device());
  state_->check_transpose_output(out, Given::kCoefficients,
                                 trailing_axes(given, query.shape().size()).shape, given.dtype);
  Executor executor(spec.call, device(), context);
  executor.use(state_->grid->storage);
  std::vector<SampleAxis> axes(rank);
  for (int a = 0; a < rank; ++a) axes[a] = state_->grid->sample_axis(a, 0, nu[a]);
  const MutableArrayView ordered = spec.to_kernel_order(out);
  const Scratch sums = splat_points(executor, Basis::kBSpline, axes, query, given, &ordered);
  if (sums.view.data != ordered.data) copy(sums.view, ordered, context);
}

void LinearMaps::on_grid(const ArrayView& coefficients, Interpolator::Targets targets,
                         const Orders& nu, const MutableArrayView& out,
                         const Context& context) const {
  const GridSpec& spec = state_->spec();
  const auto table = state_->table_of(coefficients, Given::kCoefficients, context);
  check_output(spec.call, "out", out, shape_on_grid(spec, coefficients, targets),
               table->coefficients.dtype, device());
  evaluate_on_grid(*table, targets, nu, out, context);
}

void LinearMaps::on_grid_transposed(const ArrayView& cotangent, Interpolator::Targets targets,
                                    const Orders& nu, const MutableArrayView& out,
                                    const Context& context) const {
  const GridSpec& spec = state_->spec();
  state_->check_spread(cotangent, out);
  if (const Dims shape = shape_on_grid(spec, out, targets); cotangent.shape != shape)
    fail(spec.call, "the cotangent must have shape ", shape, ", but has ", cotangent.shape);
  transpose_on_grid(spec, targets, nu, cotangent, out, context);
}

void LinearMaps::integrate(const ArrayView& coefficients, Interpolator::Limits limits,
                           std::span<const int> nu, const MutableArrayView& out,
                           const Context& context) const {
  Integral(state_->spec(), limits, nu, context)
      .apply(*state_->table_of(coefficients, Given::kCoefficients, context), out, context);
}

void LinearMaps::integrate_transposed(const ArrayView& cotangent, Interpolator::Limits limits,
                                      std::span<const int> nu, const MutableArrayView& out,
                                      const Context& context) const {
  state_->check_spread(cotangent, out);
  Integral(state_->spec(), limits, nu, context).transpose(cotangent, out, context);
}

void LinearMaps::solve(const ArrayView& coefficients, int axis, const Points& points,
                       const MutableArrayView& out, const Context& context) const {
  solve_along(*state_->table_of(coefficients, Given::kCoefficients, context), axis, points, out,
              context);
}

Dims LinearMaps::node_counts() const { return state_->spec().extents(Given::kValues); }
Dims LinearMaps::coefficient_counts() const { return state_->spec().extents(Given::kCoefficients); }
Dims LinearMaps::continued_counts() const { return continued_extents(state_->spec()); }
bool LinearMaps::needs_fit() const { return state_->spec().needs_fit(); }
bool LinearMaps::needs_float64() const { return state_->spec().is_too_fine_for_float32(); }
int LinearMaps::rank() const { return state_->spec().rank(); }
Device LinearMaps::device() const { return state_->device(); }

}  // namespace knotwork
