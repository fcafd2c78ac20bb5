#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/splines/bspline_data.h"
#include "api/splines/ppoly_data.h"
#include "core/splines/collocation.h"
#include "core/splines/routines.h"

namespace knotwork {

namespace {

using detail::BlankBSpline;
using detail::BSplineData;
using detail::SharedBSplineData;
using detail::Surplus;

constexpr std::string_view kBSpline = "BSpline";

SharedBSplineData integrate_once(const BSplineData& spline, const Context& context) {
  Executor executor(kBSpline, spline.device(), context);
  executor.use(spline.storage);
  const Knots old = spline.along(0);
  detail::check_degree(kBSpline, "t", old.degree + 1, old.count + 2);
  const ArrayView& t = spline.knots[0];
  const Scratch knots = executor.scratch({old.count + 2}, kFloat64);
  copy(executor, narrow(t, 0, 0, 1), narrow(knots.view, 0, 0, 1));
  copy(executor, t, narrow(knots.view, 0, 1, old.count));
  copy(executor, narrow(t, 0, old.count - 1, 1), narrow(knots.view, 0, old.count + 1, 1));

  const BlankBSpline result(executor, concat(knots.view.shape, spline.value_shape()),
                            spline.coefficients.dtype, {knots.view}, {old.degree + 1});
  executor.run<SplineRoutine>(
      SumCoefficients{lines_of(spline.coefficients, result.coefficients), old});
  return result.spline;
}

/// At degree 0 an empty end cell has a value, which no antiderivative on these knots can show.
void integrate_steps(const BSplineData& spline, double a, double b, const MutableArrayView& out,
                     const Context& context) {
  Executor executor(kBSpline, spline.device(), context);
  executor.use(spline.storage);
  const ArrayView steps = narrow(spline.coefficients, 0, 0, spline.along(0).coefficients());
  PPoly(broadcast(steps, concat({1}, steps.shape)), spline.knots[0], {.check = false}, context)
      .integrate(a, b, out, context);
}

SharedBSplineData insert_once(const BSplineData& spline, double x, bool periodic,
                              const Context& context) {
  Executor executor(kBSpline, spline.device(), context);
  executor.use(spline.storage);
  std::vector<double> t = to_vector(spline.knots[0], context);
  const int k = spline.degrees[0];
  const Knots old{t.data(), static_cast<int>(t.size()), k};
  const double first = old.domain().first(), last = old.domain().last();
  if (!(x >= first && x <= last)) {
    fail(kBSpline, "a new knot must lie between ", first, " and ", last, ", but is ", x);
  }
  const int cell = old.cell_of(x), cells = old.domain().pieces + 1;

  // The k knots and coefficients at each end of a period are repeated at the other end.
  const bool changes_head = periodic && cell < k, changes_tail = periodic && cell + k >= cells;
  if (changes_head && cell + k + 1 >= cells) {
    fail(kBSpline, "a periodic spline of degree ", k, " with only ", cells - 1,
         " intervals cannot take a knot at ", x);
  }
  t.insert(t.begin() + k + cell + 1, x);
  for (int i = 0; i < k; ++i) {
    if (changes_tail) t[i] = t[cells + i] - (last - first);
    if (changes_head) t[cells + k + 1 + i] = t[k + 1 + i] + (last - first);
  }

  Dims shape = spline.coefficients.shape;
  ++shape[0];
  const BlankBSpline result(executor, shape, spline.coefficients.dtype, {t}, {k});
  const MutableArrayView& c = result.coefficients;
  executor.run<SplineRoutine>(
      InsertKnot{lines_of(spline.coefficients, c), spline.along(0), x, cell});
  if (changes_tail) copy(narrow(c, 0, cells, k), narrow(c, 0, 0, k), context);
  if (changes_head) copy(narrow(c, 0, 0, k), narrow(c, 0, cells, k), context);
  return result.spline;
}

/// Whether the two cubic pieces that meet at breakpoint `i` are one polynomial, to rounding.
bool is_one_cubic(const ArrayView& c, const std::vector<double>& x, std::int64_t i,
                  const Context& context) {
  constexpr double kTolerance = 1e-11;
  const std::vector<double> pair = to_vector(as_reals(narrow(c, 1, i - 1, 2)), context);
  const std::size_t components = pair.size() / 8;
  const double widths[] = {x[i] - x[i - 1], x[i + 1] - x[i]};
  for (std::size_t k = 0; k < components; ++k) {
    const auto at = [&](int power, int side) {
      return pair[((3 - power) * 2 + side) * components + k];
    };
    double size = 0;
    // An offset plays no part in the rounding of the other terms, so it is left out.
    for (int power = 1; power <= 3; ++power) {
      for (int side = 0; side < 2; ++side)
        size = std::fmax(size, std::fabs(at(power, side)) * std::pow(widths[side], power));
    }
    const double gap = std::fabs(at(3, 0) - at(3, 1)) * std::pow(std::max(widths[0], widths[1]), 3);
    if (gap > kTolerance * size) return false;
  }
  return true;
}

}  // namespace

BSpline::BSpline(const ArrayView& knots, const ArrayView& coefficients, int degree,
                 const PPolyOptions& options, const Context& context)
    : BSpline(make_bspline_data(kBSpline, {knots}, coefficients, {degree}, Surplus::kAllowed,
                                options, context),
              options.extrapolate, 0) {}

BSpline BSpline::basis_element(const ArrayView& knots, const Context& context) {
  Executor executor(kBSpline, knots.device, context);
  check_axis(kBSpline, "t", knots, knots.device);
  if (knots.size() < 2 || knots.size() > kMaxWeights + 1) {
    fail(kBSpline, "a basis element has 2 to ", kMaxWeights + 1, " knots, but t has ",
         knots.size());
  }
  std::vector<double> t = to_vector(knots, context);
  detail::check_knots(kBSpline, "t", t, 0);
  const int degree = static_cast<int>(t.size()) - 2;
  t.insert(t.begin(), degree, t.front() - 1);
  t.insert(t.end(), degree, t.back() + 1);
  std::vector<double> c(t.size());
  c[degree] = 1;
  const BlankBSpline result(executor, {std::ssize(c)}, kFloat64, {t}, {degree});
  copy(c, result.coefficients, context);
  return {result.spline, Extrapolate::kExtend, 0};
}

BSpline BSpline::from_power_basis(const PPoly& cubic, CubicKnots rule, const Context& context) {
  const detail::PPolyData& pieces = *detail::PPolyAccess::shared(cubic);
  const ArrayView& c = pieces.coefficients;
  if (c.shape[0] != 4) fail(kBSpline, "the pieces must be cubic, but have degree ", c.shape[0] - 1);
  Executor executor(kBSpline, c.device, context);
  executor.use(pieces.storage);
  const std::vector<double> x = to_vector(pieces.breakpoints[0], context);
  detail::check_degree(kBSpline, "t", 3, std::ssize(x) + 6);
  detail::check_knots(kBSpline, "x", x, 0);
  if (rule == CubicKnots::kNotAKnot && x.size() > 2 &&
      !(is_one_cubic(c, x, 1, context) && is_one_cubic(c, x, std::ssize(x) - 2, context)))
    rule = CubicKnots::kClamped;
  const std::vector<double> t = rule == CubicKnots::kNotAKnot   ? not_a_knot_knots(x, 3)
                                : rule == CubicKnots::kPeriodic ? periodic_knots(x, 3)
                                                                : clamped_knots(x, 3);
  const BlankBSpline result(executor, concat({std::ssize(t) - 4}, pieces.value_shape()), c.dtype,
                            {t}, {3});
  const Breakpoints breaks{static_cast<const double*>(pieces.breakpoints[0].data),
                           static_cast<int>(c.shape[1])};
  executor.run<SplineRoutine>(FromCubicPieces{lines_of(select(c, 0, 0), result.coefficients),
                                              result.spline->along(0), breaks,
                                              as_reals(c).strides[0]});
  return {result.spline, cubic.extrapolate(), cubic.axis()};
}

BSpline BSpline::with_axis(int axis) const {
  if (axis < 0 || axis > value_shape().size()) {
    fail(kBSpline, "axis must be 0 to ", value_shape().size(), ", but is ", axis);
  }
  return {nd_.spline_, extrapolate(), axis};
}

void BSpline::derivative_at(const ArrayView& x, int nu, const MutableArrayView& out,
                            const Context& context) const {
  const Points points(x);
  evaluate(*nd_.spline_, extrapolate(), Query(kBSpline, points, 1, device(), true), {nu}, axis_,
           out, context);
}

Dims BSpline::result_shape(const ArrayView& x) const {
  const Points points(x);
  return Query(kBSpline, points, 1, device(), true).result_shape(value_shape(), axis_);
}

BSpline BSpline::derivative(int nu, const Context& context) const {
  if (nu > degree()) {
    fail(kBSpline, "the order of a derivative is at most the degree, ", degree(), ", but is ", nu);
  }
  SharedBSplineData result = nd_.spline_;
  if (nu > 0) result = differentiate(result, 0, nu, Surplus::kAllowed, context);
  if (nu == 0) result = copy_bspline_data(*result, device(), context);
  for (int n = nu; n < 0; ++n) result = integrate_once(*result, context);
  const bool stops_repeating = nu < 0 && extrapolate() == Extrapolate::kPeriodic;
  return {result, stops_repeating ? Extrapolate::kNaN : extrapolate(), axis_};
}

BSpline BSpline::antiderivative(int nu, const Context& context) const {
  return derivative(-std::max(nu, -std::numeric_limits<int>::max()), context);
}

void BSpline::integrate(double a, double b, const MutableArrayView& out,
                        const Context& context) const {
  if (std::isnan(a) || std::isnan(b)) {
    fail(kBSpline, "the limits of an integral cannot be NaN, but are ", a, " and ", b);
  }
  check_output(kBSpline, "out", out, value_shape(), dtype(), device());
  if (degree() == 0 && extrapolate() == Extrapolate::kExtend) {
    return integrate_steps(*nd_.spline_, a, b, out, context);
  }
  const SharedBSplineData primitive = integrate_once(*nd_.spline_, context);
  Executor executor(kBSpline, device(), context);
  executor.use(primitive->storage);
  const Scratch rise = executor.scratch(concat({1}, value_shape()), dtype());
  executor.run<SplineRoutine>(
      MeasureRise{lines_of(primitive->coefficients, rise.view), primitive->along(0), a, b,
                  extrapolate() == Extrapolate::kNaN, extrapolate() == Extrapolate::kPeriodic});
  copy(select(rise.view, 0, 0), out, context);
}

BSpline BSpline::insert_knot(double x, int count, const Context& context) const {
  if (count < 1) fail(kBSpline, "a knot must be inserted at least once, not ", count, " times");
  detail::check_degree(kBSpline, "t", degree(), nd_.spline_->knots[0].size() + count);
  SharedBSplineData result = nd_.spline_;
  for (int i = 0; i < count; ++i) {
    result = insert_once(*result, x, extrapolate() == Extrapolate::kPeriodic, context);
  }
  return {result, extrapolate(), axis_};
}

}  // namespace knotwork
