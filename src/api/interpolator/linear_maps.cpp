#include "knotwork/linear_maps.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/interpolator/change_of_basis.h"
#include "api/interpolator/on_grid.h"
#include "api/sample/splat.h"

namespace knotwork {

struct LinearMaps::State {
  std::shared_ptr<const DeviceGrid> grid;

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
    table->invalid_points = InvalidPoints::kZero;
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
    if (spec().skips_nan() || spec().has_pchip())
      fail(spec().call, "pchip and skipna are not linear in the values, so they have no transpose");
    spec().check_shape(out.shape, given);
    check_output(spec().call, "out", spec().grid_first(out),
                 concat(spec().extents(given), value_shape), working_dtype(dtype), device());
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
  options.copy = options.check = false;
  Executor executor(name, device, context);
  const auto spec = std::make_shared<GridSpec>(executor, grid, options, rule);
  spec->factorise(true);
  state_ = std::make_shared<State>(State{std::make_shared<DeviceGrid>(executor, spec)});
}

void LinearMaps::fit(const ArrayView& values, const MutableArrayView& out,
                     const Context& context) const {
  state_->check_can_fit();
  const GridSpec& spec = state_->spec();
  Executor executor(spec.call, device(), context);
  // The result may be wider than the values, and is then fitted as such.
  const Input given = executor.input(values, out.dtype);
  const auto table = state_->table_of(given.view, Given::kValues, context);
  const ArrayView fitted = spec.to_given_order(table->coefficients);
  check_output(spec.call, "out", out, fitted.shape, fitted.dtype, device());
  executor.use(table->storage);
  copy(fitted, out, context);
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
                         const MutableArrayView& out, const Context& context) const {
  const GridSpec& spec = state_->spec();
  const auto table = state_->table_of(coefficients, Given::kCoefficients, context);
  check_output(spec.call, "out", out, shape_on_grid(spec, coefficients, targets),
               table->coefficients.dtype, device());
  evaluate_on_grid(*table, targets, out, context);
}

void LinearMaps::on_grid_transposed(const ArrayView& cotangent, Interpolator::Targets targets,
                                    const MutableArrayView& out, const Context& context) const {
  const GridSpec& spec = state_->spec();
  spec.check_shape(out.shape, Given::kCoefficients);
  state_->check_transpose_output(out, Given::kCoefficients,
                                 trailing_axes(spec.grid_first(out), spec.rank()).shape,
                                 cotangent.dtype);
  check_device(spec.call, "the cotangent", cotangent.device, device());
  if (const Dims shape = shape_on_grid(spec, out, targets); cotangent.shape != shape)
    fail(spec.call, "the cotangent must have shape ", shape, ", but has ", cotangent.shape);
  transpose_on_grid(spec, targets, cotangent, out, context);
}

Dims LinearMaps::node_counts() const { return state_->spec().extents(Given::kValues); }
Dims LinearMaps::coefficient_counts() const { return state_->spec().extents(Given::kCoefficients); }
Dims LinearMaps::continued_counts() const { return continued_extents(state_->spec()); }
bool LinearMaps::needs_fit() const { return state_->spec().needs_fit(); }
bool LinearMaps::needs_float64() const { return state_->spec().is_too_fine_for_float32(); }
int LinearMaps::rank() const { return state_->spec().rank(); }
Device LinearMaps::device() const { return state_->device(); }

}  // namespace knotwork
