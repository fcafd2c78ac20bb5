#include "api/checks.h"
#include "api/copy.h"
#include "api/pieces.h"
#include "api/spline.h"
#include "core/collocation.h"

namespace knotwork {

namespace {

using detail::BlankSpline;
using detail::SharedSpline;
using detail::Spline;
using detail::Surplus;

constexpr std::string_view kBSpline = "BSpline";

SharedSpline integrate_once(const Spline& spline, const Context& context) {
  Queue queue(kBSpline, spline.device(), context);
  queue.use(spline.storage);
  const Knots old = spline.along(0);
  detail::check_degree(kBSpline, "t", old.degree + 1, old.count + 2);
  const ArrayView& t = spline.knots[0];
  const Scratch knots = queue.scratch({old.count + 2}, kFloat64);
  copy(queue, narrow(t, 0, 0, 1), narrow(knots.view, 0, 0, 1));
  copy(queue, t, narrow(knots.view, 0, 1, old.count));
  copy(queue, narrow(t, 0, old.count - 1, 1), narrow(knots.view, 0, old.count + 1, 1));

  const BlankSpline result(queue, concat(knots.view.shape, spline.value_shape()),
                           spline.coefficients.dtype, {knots.view}, {old.degree + 1});
  queue.run(SumCoefficients{lines_of(spline.coefficients, result.coefficients), old});
  return result.spline;
}

/// At degree 0 an empty end cell has a value, which no antiderivative on these knots can show.
void integrate_steps(const Spline& spline, double a, double b, const MutableArrayView& out,
                     const Context& context) {
  Queue queue(kBSpline, spline.device(), context);
  queue.use(spline.storage);
  const ArrayView steps = narrow(spline.coefficients, 0, 0, spline.along(0).coefficients());
  PPoly(broadcast(steps, concat({1}, steps.shape)), spline.knots[0], {.check = false}, context)
      .integrate(a, b, out, context);
}

SharedSpline insert_once(const Spline& spline, double x, bool periodic, const Context& context) {
  Queue queue(kBSpline, spline.device(), context);
  queue.use(spline.storage);
  std::vector<double> t = to_vector(spline.knots[0], context);
  const int k = spline.degrees[0];
  const Knots old{t.data(), static_cast<int>(t.size()), k};
  const double first = old.domain().first(), last = old.domain().last();
  if (!(x >= first && x <= last)) {
    fail(kBSpline, "a new knot must lie between ", first, " and ", last, ", but is ", x);
  }
  const int cell = old.cell_of(x), cells = old.domain().pieces + 1;

  // The k knots and coefficients at each end of a period have twins at the other end.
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
  const BlankSpline result(queue, shape, spline.coefficients.dtype, {t}, {k});
  const MutableArrayView& c = result.coefficients;
  queue.run(InsertKnot{lines_of(spline.coefficients, c), spline.along(0), x, cell});
  if (changes_tail) copy(narrow(c, 0, cells, k), narrow(c, 0, 0, k), context);
  if (changes_head) copy(narrow(c, 0, 0, k), narrow(c, 0, cells, k), context);
  return result.spline;
}

}  // namespace

BSpline::BSpline(const ArrayView& knots, const ArrayView& coefficients, int degree,
                 const PPolyOptions& options, const Context& context)
    : BSpline(make_spline(kBSpline, {knots}, coefficients, {degree}, Surplus::kAllowed, options,
                          context),
              options.extrapolate, 0) {}

BSpline BSpline::basis_element(const ArrayView& knots, const Context& context) {
  Queue queue(kBSpline, knots.device, context);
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
  const BlankSpline result(queue, {std::ssize(c)}, kFloat64, {t}, {degree});
  copy(c, result.coefficients, context);
  return {result.spline, Extrapolate::kExtend, 0};
}

BSpline BSpline::from_power_basis(const PPoly& cubic, CubicKnots rule, const Context& context) {
  const detail::Pieces& pieces = detail::PiecesAccess::of(cubic);
  const ArrayView& c = pieces.coefficients;
  if (c.shape[0] != 4) fail(kBSpline, "the pieces must be cubic, but have degree ", c.shape[0] - 1);
  Queue queue(kBSpline, c.device, context);
  queue.use(pieces.storage);
  const std::vector<double> x = to_vector(pieces.breakpoints[0], context);
  detail::check_degree(kBSpline, "t", 3, std::ssize(x) + 6);
  detail::check_knots(kBSpline, "x", x, 0);
  const std::vector<double> t = rule == CubicKnots::kNotAKnot   ? not_a_knot_knots(x, 3)
                                : rule == CubicKnots::kPeriodic ? periodic_knots(x, 3)
                                                                : clamped_knots(x, 3);
  const BlankSpline result(queue, concat({std::ssize(t) - 4}, pieces.value_shape()), c.dtype, {t},
                           {3});
  const Breakpoints breaks{static_cast<const double*>(pieces.breakpoints[0].data),
                           static_cast<int>(c.shape[1])};
  queue.run(FromCubicPieces{lines_of(select(c, 0, 0), result.coefficients), result.spline->along(0),
                            breaks, as_reals(c).strides[0]});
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
  SharedSpline result = nd_.spline_;
  if (nu > 0) result = differentiate(result, 0, nu, Surplus::kAllowed, context);
  if (nu == 0) result = copy_spline(*result, device(), context);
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
  const SharedSpline primitive = integrate_once(*nd_.spline_, context);
  Queue queue(kBSpline, device(), context);
  queue.use(primitive->storage);
  const Scratch rise = queue.scratch(concat({1}, value_shape()), dtype());
  queue.run(MeasureRise{lines_of(primitive->coefficients, rise.view), primitive->along(0), a, b,
                        extrapolate() == Extrapolate::kNaN,
                        extrapolate() == Extrapolate::kPeriodic});
  copy(select(rise.view, 0, 0), out, context);
}

BSpline BSpline::insert_knot(double x, int count, const Context& context) const {
  if (count < 1) fail(kBSpline, "a knot must be inserted at least once, not ", count, " times");
  detail::check_degree(kBSpline, "t", degree(), nd_.spline_->knots[0].size() + count);
  SharedSpline result = nd_.spline_;
  for (int i = 0; i < count; ++i) {
    result = insert_once(*result, x, extrapolate() == Extrapolate::kPeriodic, context);
  }
  return {result, extrapolate(), axis_};
}

}  // namespace knotwork
