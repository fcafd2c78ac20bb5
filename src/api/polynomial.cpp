#include "core/polynomial.h"

#include "api/checks.h"
#include "api/copy.h"
#include "core/views.h"
#include "knotwork/routines.h"

namespace knotwork {

namespace {

/// Halves are worked on as float32.
DType arithmetic_dtype(DType dtype) {
  return dtype.is_inexact() && dtype.bytes == 2 ? kFloat32 : dtype;
}

/// An input that `out` can hold a function of. One number may stay on the host.
void check_input(const Queue& queue, std::string_view what, const ArrayView& input,
                 const ArrayView& out, const Dims& shape) {
  check_number(queue.call(), what, input.dtype);
  if (input.rank() > 0) check_device(queue.call(), what, input.device, out.device);
  check_result(queue.call(), out, shape, input.dtype, out.device);
}

void check_inexact(const Queue& queue, const ArrayView& out) {
  check_output(queue.call(), "out", out, out.shape, kFloat64, out.device);
}

}  // namespace

void polyval(const ArrayView& coefficients, const ArrayView& x, const MutableArrayView& out,
             const Context& context) {
  const Queue queue("polyval", out.device, context);
  if (coefficients.rank() == 0) fail(queue.call(), "the coefficients must have at least one axis");
  const auto shape = broadcast_shape(trailing_axes(coefficients, 1).shape, x.shape);
  if (!shape) {
    fail(queue.call(),
         "after their first axis the coefficients must broadcast with x, but the shapes are ",
         coefficients.shape, " and ", x.shape);
  }
  check_input(queue, "x", x, out, *shape);
  if (coefficients.size() > 0) check_input(queue, "the coefficients", coefficients, out, *shape);
  if (out.size() == 0 || coefficients.size() == 0) return fill_with_zeros(queue, out);

  const DType dtype = arithmetic_dtype(out.dtype);
  const Input c = queue.input(coefficients, dtype, !may_overlap(coefficients, out));
  const Staging staging(queue, out, dtype, true);
  const MutableArrayView& result = staging.view();
  const bool is_in_place = x.dtype != dtype || x.device != out.device || may_overlap(x, result);
  if (is_in_place) copy(queue, broadcast(queue.input(x, x.dtype).view, *shape), result);
  const ArrayView points = is_in_place ? ArrayView(result) : broadcast(x, *shape);

  const Dims order = memory_order(result);
  const auto strides = [&](const ArrayView& view) { return permute(view, order).strides; };
  const LoopNest<3> loops(permute(result, order).shape,
                          strides(broadcast(trailing_axes(c.view, 1), *shape)), strides(points),
                          strides(result));
  queue.run(HornerProblem{c.view.data, c.view.shape[0], c.view.strides[0], points.data, result.data,
                          dtype, loops});
  staging.deliver();
}

void polyvander(const ArrayView& x, const MutableArrayView& out, const Context& context) {
  const Queue queue("polyvander", out.device, context);
  check_inexact(queue, out);
  check_input(queue, "x", x, out, concat(x.shape, {out.rank() > 0 ? out.shape.back() : 1}));
  if (out.size() == 0) return;
  const DType dtype = arithmetic_dtype(out.dtype);
  const Input points = queue.input(x, dtype, !may_overlap(x, out));
  const Staging staging(queue, out, dtype, true);
  const MutableArrayView& result = staging.view();
  queue.run(PowersProblem{points.view.data, result.data, out.shape.back(), result.strides.back(),
                          dtype, LoopNest<2>(x.shape, points.view.strides, result.strides)});
  staging.deliver();
}

void polycompanion(const ArrayView& coefficients, const MutableArrayView& out,
                   const Context& context) {
  const Queue queue("polycompanion", out.device, context);
  if (coefficients.rank() != 1 || coefficients.size() < 2) {
    fail(queue.call(), "the coefficients must be 1-d and of degree 1 or more, but have shape ",
         coefficients.shape);
  }
  const std::int64_t degree = coefficients.size() - 1;
  check_inexact(queue, out);
  check_input(queue, "the coefficients", coefficients, out, {degree, degree});
  const DType dtype = arithmetic_dtype(out.dtype);
  const Input c = queue.input(coefficients, dtype, !may_overlap(coefficients, out));
  const Staging staging(queue, out, dtype, true);
  const MutableArrayView& matrix = staging.view();
  fill_with_zeros(queue, matrix);
  queue.run(CompanionProblem{c.view.data, matrix.data, degree, c.view.strides[0], matrix.strides[0],
                             matrix.strides[1], dtype});
  staging.deliver();
}

}  // namespace knotwork
