#include "knotwork/ppoly.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/splines/ppoly_data.h"
#include "core/splines/routines.h"
#include "core/views.h"

namespace knotwork {

namespace {

using detail::BlankPPoly;
using detail::Order;
using detail::PPolyData;

constexpr std::string_view kPPoly = "PPoly";

/// Whether new breakpoints go after the old ones rather than before.
bool goes_after(const std::vector<double>& old, const std::vector<double>& added) {
  detail::check_breakpoints(kPPoly, "the new x", added, Order::kEither);
  const double sign = old.back() < old.front() ? -1 : 1;
  if (sign * added.back() < sign * added.front()) {
    fail(kPPoly, "the new x must be in the same order as the old");
  }
  if (sign * added.front() >= sign * old.back()) return true;
  if (sign * added.back() <= sign * old.front()) return false;
  fail(kPPoly, "the new x must lie before ", old.front(), " or after ", old.back(),
       ", but runs from ", added.front(), " to ", added.back());
}

}  // namespace

PPoly::PPoly(const ArrayView& coefficients, const ArrayView& breakpoints,
             const PPolyOptions& options, const Context& context)
    : nd_(make_ppoly_data(kPPoly, coefficients, {breakpoints}, Order::kEither, options, context),
          options.extrapolate) {}

PPoly PPoly::from_spline(const ArrayView& knots, const ArrayView& coefficients, int degree,
                         const Context& context) {
  Executor executor(kPPoly, coefficients.device, context);
  check_axis(kPPoly, "t", knots, executor.device());
  check_number(kPPoly, "c", coefficients.dtype);
  if (degree < 0 || degree >= kMaxWeights) {
    fail(kPPoly, "the degree of a spline must be 0 to ", kMaxWeights - 1, ", but is ", degree);
  }
  const std::int64_t count = knots.shape[0] - degree - 1;
  if (count <= degree || coefficients.rank() == 0 || coefficients.shape[0] < count) {
    fail(kPPoly, knots.shape[0], " knots and coefficients of shape ", coefficients.shape,
         " do not make a spline of degree ", degree);
  }
  detail::check_breakpoints(kPPoly, "t", to_vector(knots, context), Order::kAscending);

  const DType dtype = widened(coefficients.dtype);
  const Scratch source = executor.copy_of(coefficients, dtype);
  const Dims value_shape = coefficients.shape.slice(1, coefficients.rank());
  const BlankPPoly result(executor, concat({degree + 1, knots.shape[0] - 1}, value_shape), dtype,
                          {knots});
  executor.run<SplineRoutine>(
      FromBSpline{detail::lines_along(0, 1, broadcast(source.view, concat({1}, coefficients.shape)),
                                      result.coefficients, result.pieces->breakpoints[0])});
  return PPoly(NdPPoly(result.pieces, Extrapolate::kExtend));
}

PPoly PPoly::from_bernstein_basis(const ArrayView& coefficients, const ArrayView& breakpoints,
                                  const Context& context) {
  const auto source =
      make_ppoly_data(kPPoly, coefficients, {breakpoints}, Order::kEither, {}, context);
  Executor executor(kPPoly, source->device(), context);
  executor.use(source->storage);
  const BlankPPoly result(executor, coefficients.shape, source->coefficients.dtype,
                          source->breakpoints);
  executor.run<SplineRoutine>(FromBernstein{detail::lines_along(
      0, 1, source->coefficients, result.coefficients, source->breakpoints[0])});
  return PPoly(NdPPoly(result.pieces, Extrapolate::kExtend));
}

PPoly PPoly::with_axis(int axis) const {
  if (axis < 0 || axis > value_shape().size()) {
    fail(kPPoly, "axis must be 0 to ", value_shape().size(), ", but is ", axis);
  }
  return PPoly(nd_, axis);
}

void PPoly::derivative_at(const ArrayView& x, int nu, const MutableArrayView& out,
                          const Context& context) const {
  const Points points(x);
  evaluate(*nd_.pieces_, extrapolate(), Query(kPPoly, points, 1, device(), true), {nu}, axis_, out,
           context);
}

Dims PPoly::result_shape(const ArrayView& x) const {
  const Points points(x);
  return Query(kPPoly, points, 1, device(), true).result_shape(value_shape(), axis_);
}

PPoly PPoly::derivative(int nu, const Context& context) const {
  return PPoly(nd_.derivative({nu}, context), axis_);
}

PPoly PPoly::antiderivative(int nu, const Context& context) const {
  return PPoly(nd_.antiderivative({nu}, context), axis_);
}

void PPoly::integrate(double a, double b, const MutableArrayView& out,
                      const Context& context) const {
  nd_.integrate({{a, b}}, out, context);
}

PPoly PPoly::extend(const ArrayView& coefficients, const ArrayView& breakpoints,
                    const Context& context) const {
  const PPolyData& old = *nd_.pieces_;
  Executor executor(kPPoly, device(), context);
  executor.use(old.storage);
  check_number(kPPoly, "c", coefficients.dtype);
  check_device(kPPoly, "c", coefficients.device, device());
  check_axis(kPPoly, "x", breakpoints, device());
  const std::int64_t added = breakpoints.shape[0], kept = old.coefficients.shape[1];
  const Dims expected = concat({added}, value_shape());
  if (coefficients.rank() < 2 || coefficients.shape.slice(1, coefficients.rank()) != expected) {
    fail(kPPoly, "after its axis of powers, the new c must have shape ", expected,
         ", but its shape is ", coefficients.shape);
  }
  if (coefficients.size() == 0) return derivative(0, context);

  std::vector<double> x = to_vector(old.breakpoints[0], context);
  const std::vector<double> new_x = to_vector(breakpoints, context);
  const bool after = goes_after(x, new_x);
  x.insert(after ? x.end() : x.begin(), new_x.begin(), new_x.end());

  const std::int64_t powers = std::max(coefficients.shape[0], old.coefficients.shape[0]);
  const BlankPPoly result(executor, concat({powers, kept + added}, value_shape()),
                          coefficients.dtype.is_complex() ? kComplex128 : dtype(), {x});
  fill_with_zeros(executor, result.coefficients);
  const auto insert = [&](const ArrayView& part, std::int64_t first_piece) {
    const auto low_powers = narrow(result.coefficients, 0, powers - part.shape[0], part.shape[0]);
    copy(part, narrow(low_powers, 1, first_piece, part.shape[1]), context);
  };
  insert(old.coefficients, after ? 0 : added);
  insert(coefficients, after ? kept : 0);
  return PPoly(NdPPoly(result.pieces, extrapolate()), axis_);
}

std::vector<std::vector<double>> PPoly::solve(double y, const RootOptions& options,
                                              const Context& context) const {
  if (dtype().is_complex())
    fail(kPPoly, "root finding needs real coefficients, but these are ", dtype());
  const PPolyData& pieces = *nd_.pieces_;
  Executor executor(kPPoly, device(), context);
  executor.use(pieces.storage);
  const ArrayView& c = pieces.coefficients;
  const std::int64_t record = FindRoots::kHeader + c.shape[0];
  const Scratch found = executor.scratch(concat(c.shape.slice(1, c.rank()), {record}), kFloat64);
  fill_with_zeros(executor, found.view);  // the unused slots are downloaded too
  executor.run<SplineRoutine>(
      FindRoots{detail::lines_along(0, 1, c, rotate_axes(found.view, 0, c.rank() - 1, c.rank()),
                                    pieces.breakpoints[0]),
                y, extrapolate() == Extrapolate::kExtend});

  const std::vector<double> records = to_vector(found.view, context);
  const std::vector<double> x = to_vector(pieces.breakpoints[0], context);
  const std::int64_t components = element_count(value_shape());
  std::vector<std::vector<double>> roots;
  roots.reserve(components);
  for (std::int64_t i = 0; i < components; ++i) {
    roots.push_back(collect_roots(records.data() + i * record, components * record,
                                  {x.data(), static_cast<int>(c.shape[1])}, options.discontinuity));
  }
  return roots;
}

}  // namespace knotwork
