#include "api/spline_basis.h"

#include "api/change_of_basis.h"
#include "api/checks.h"
#include "api/copy.h"
#include "api/on_grid.h"
#include "api/splat.h"

namespace knotwork {

SplineBasis::SplineBasis(std::string_view call, const Grid& grid, InterpolatorOptions options,
                         KnotRule rule, Device device, const Context& context) {
  options.fill = 0;
  options.copy = options.check = false;
  Queue queue(call, device, context);
  const auto space = std::make_shared<SplineSpace>(queue, grid, options, rule);
  space->factorise(true);
  grid_ = std::make_shared<SplineGrid>(queue, space);
}

std::unique_ptr<SplineTable> SplineBasis::table_of(const ArrayView& array, Given given,
                                                   const Context& context) const {
  check_device(space().call, "an array", array.device, device());
  space().check_array(array, given);
  Queue queue(space().call, device(), context);
  queue.use(grid_->storage);
  auto table = std::make_unique<SplineTable>(queue, grid_, array, given, &space().options);
  table->strays = Strays::kZero;
  return table;
}

void SplineBasis::check_sums(const ArrayView& out, Given given, const Dims& value_shape,
                             DType dtype) const {
  if (space().skips_nan() || space().has_pchip())
    fail(space().call, "pchip and skipna are not linear in the values, so they have no transpose");
  space().check_shape(out.shape, given);
  check_output(space().call, "out", space().grid_first(out),
               concat(space().extents(given), value_shape), working_dtype(dtype), device());
}

void SplineBasis::fit(const ArrayView& values, const MutableArrayView& out,
                      const Context& context) const {
  Queue queue(space().call, device(), context);
  // The result may be wider than the values, and is then fitted as such.
  const Input given = queue.input(values, out.dtype);
  const auto table = table_of(given.view, Given::kValues, context);
  const ArrayView fitted = space().to_given_order(table->coefficients);
  check_output(space().call, "out", out, fitted.shape, fitted.dtype, device());
  queue.use(table->storage);
  copy(fitted, out, context);
}

void SplineBasis::fit_transposed(const ArrayView& coefficients, const MutableArrayView& out,
                                 const Context& context) const {
  space().check_node_counts();
  space().check_array(coefficients, Given::kCoefficients);
  const ArrayView ordered = space().to_kernel_order(coefficients);
  check_sums(out, Given::kValues, trailing_axes(ordered, space().rank()).shape, ordered.dtype);
  Queue queue(space().call, device(), context);
  queue.use(grid_->storage);
  copy(grid_->fit_transposed(queue, queue.copy_of(ordered, working_dtype(ordered.dtype))).view,
       space().to_kernel_order(out), context);
}

void SplineBasis::check_bases(const ArrayView& own, const ArrayView& continued) const {
  space().check_array(own, Given::kCoefficients);
  check_device(space().call, "an array", own.device, device());
  Dims shape = own.shape;
  std::ranges::copy(continued_extents(space()), shape.begin() + space().first_axis(own.rank()));
  check_output(space().call, "an array", continued, shape, own.dtype, device());
}

void SplineBasis::continue_knots(const ArrayView& coefficients, const MutableArrayView& out,
                                 const Context& context) const {
  check_bases(coefficients, out);
  Queue queue(space().call, device(), context);
  knotwork::continue_knots(queue, space(), space().to_kernel_order(coefficients),
                           space().to_kernel_order(out));
}

void SplineBasis::continue_knots_transposed(const ArrayView& continued, const MutableArrayView& out,
                                            const Context& context) const {
  Queue queue(space().call, device(), context);
  const Scratch dense = queue.copy_of(continued, continued.dtype);  // it may be broadcast
  check_bases(out, dense.view);
  knotwork::continue_knots_transposed(queue, space(), space().to_kernel_order(dense.view),
                                      space().to_kernel_order(out));
}

void SplineBasis::sample(const ArrayView& coefficients, const Points& points, const Orders& nu,
                         const MutableArrayView& out, const MutableArrayView* gradient,
                         const Context& context) const {
  table_of(coefficients, Given::kCoefficients, context)
      ->evaluate(points, nu, out, gradient, context);
}

void SplineBasis::splat(const ArrayView& cotangent, const Points& points, const Orders& nu,
                        const MutableArrayView& out, const Context& context) const {
  const int rank = space().rank();
  const Query query(space().call, points, rank, device(), rank == 1);
  check_orders(space().call, nu, rank);
  const ArrayView given =
      by_point(space().call, cotangent, query, space().first_axis(out.rank()), device());
  check_sums(out, Given::kCoefficients, trailing_axes(given, query.shape().size()).shape,
             given.dtype);
  Queue queue(space().call, device(), context);
  queue.use(grid_->storage);
  std::vector<SampleAxis> axes(rank);
  for (int a = 0; a < rank; ++a) axes[a] = grid_->sample_axis(a, 0, nu[a]);
  copy(splat_points(queue, Basis::kBSpline, axes, query, given).view, space().to_kernel_order(out),
       context);
}

void SplineBasis::on_grid(const ArrayView& coefficients, Interpolator::Targets targets,
                          const MutableArrayView& out, const Context& context) const {
  const auto table = table_of(coefficients, Given::kCoefficients, context);
  check_output(space().call, "out", out, shape_on_grid(space(), coefficients, targets),
               table->coefficients.dtype, device());
  evaluate_on_grid(*table, targets, out, context);
}

void SplineBasis::on_grid_transposed(const ArrayView& cotangent, Interpolator::Targets targets,
                                     const MutableArrayView& out, const Context& context) const {
  space().check_shape(out.shape, Given::kCoefficients);
  check_sums(out, Given::kCoefficients,
             trailing_axes(space().grid_first(out), space().rank()).shape, cotangent.dtype);
  check_device(space().call, "the cotangent", cotangent.device, device());
  if (const Dims shape = shape_on_grid(space(), out, targets); cotangent.shape != shape)
    fail(space().call, "the cotangent must have shape ", shape, ", but has ", cotangent.shape);
  transpose_on_grid(space(), targets, cotangent, out, context);
}

}  // namespace knotwork
