#include "core/arrays/polynomial.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/views.h"
#include "knotwork/routines.h"

namespace knotwork {

namespace {

/// Half-precision numbers are computed in float32.
DType arithmetic_dtype(DType dtype) {
  return dtype.is_inexact() && dtype.bytes == 2 ? kFloat32 : dtype;
}

/// Checks an input, and that `out` has `shape` and a dtype that can hold it. One number may stay on
/// the host.
void check_input(const Executor& executor, std::string_view what, const ArrayView& input,
                 const ArrayView& out, const Dims& shape) {
  check_number(executor.call(), what, input.dtype);
  if (input.rank() > 0) check_device(executor.call(), what, input.device, out.device);
  check_result(executor.call(), out, shape, input.dtype, out.device);
}

void check_inexact(const Executor& executor, const ArrayView& out) {
  check_output(executor.call(), "out", out, out.shape, kFloat64, out.device);
}

}  // namespace

void polyval(const ArrayView& coefficients, const ArrayView& x, const MutableArrayView& out,
             const Context& context) {
  const Executor executor("polyval", out.device, context);
  if (coefficients.rank() == 0)
    fail(executor.call(), "the coefficients must have at least one axis");
  const auto shape = broadcast_shape(trailing_axes(coefficients, 1).shape, x.shape);
  if (!shape) {
    fail(executor.call(),
         "after their first axis the coefficients must broadcast with x, but the shapes are ",
         coefficients.shape, " and ", x.shape);
  }
  check_input(executor, "x", x, out, *shape);
  if (coefficients.size() > 0) check_input(executor, "the coefficients", coefficients, out, *shape);
  if (out.size() == 0 || coefficients.size() == 0) return fill_with_zeros(executor, out);

  const DType dtype = arithmetic_dtype(out.dtype);
  const Input c = executor.input(coefficients, dtype, !may_overlap(coefficients, out));
  const Staging staging(executor, out, dtype, true);
  const MutableArrayView& result = staging.view();
  const bool is_in_place = x.dtype != dtype || x.device != out.device || may_overlap(x, result);
  if (is_in_place) copy(executor, broadcast(executor.input(x, x.dtype).view, *shape), result);
  const ArrayView points = is_in_place ? ArrayView(result) : broadcast(x, *shape);

  const Dims order = memory_order(result);
  const auto strides = [&](const ArrayView& view) { return permute(view, order).strides; };
  const LoopNest<3> loops(permute(result, order).shape,
                          strides(broadcast(trailing_axes(c.view, 1), *shape)), strides(points),
                          strides(result));
  executor.run(HornerProblem{c.view.data, c.view.shape[0], c.view.strides[0], points.data,
                             result.data, dtype, loops});
  staging.deliver();
}

void polyvander(const ArrayView& x, const MutableArrayView& out, const Context& context) {
  const Executor executor("polyvander", out.device, context);
  check_inexact(executor, out);
  check_input(executor, "x", x, out, concat(x.shape, {out.rank() > 0 ? out.shape.back() : 1}));
  if (out.size() == 0) return;
  const DType dtype = arithmetic_dtype(out.dtype);
  const Input points = executor.input(x, dtype, !may_overlap(x, out));
  const Staging staging(executor, out, dtype, true);
  const MutableArrayView& result = staging.view();
  executor.run(PowersProblem{points.view.data, result.data, out.shape.back(), result.strides.back(),
                             dtype, LoopNest<2>(x.shape, points.view.strides, result.strides)});
  staging.deliver();
}

void polycompanion(const ArrayView& coefficients, const MutableArrayView& out,
                   const Context& context) {
  const Executor executor("polycompanion", out.device, context);
  if (coefficients.rank() != 1 || coefficients.size() < 2) {
    fail(executor.call(), "the coefficients must be 1-d and of degree 1 or more, but have shape ",
         coefficients.shape);
  }
  const std::int64_t degree = coefficients.size() - 1;
  check_inexact(executor, out);
  check_input(executor, "the coefficients", coefficients, out, {degree, degree});
  const DType dtype = arithmetic_dtype(out.dtype);
  const Input c = executor.input(coefficients, dtype, !may_overlap(coefficients, out));
  const Staging staging(executor, out, dtype, true);
  const MutableArrayView& matrix = staging.view();
  fill_with_zeros(executor, matrix);
  executor.run(CompanionProblem{c.view.data, matrix.data, degree, c.view.strides[0],
                                matrix.strides[0], matrix.strides[1], dtype});
  staging.deliver();
}

}  // namespace knotwork
