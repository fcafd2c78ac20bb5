#include "api/checks.h"
#include "api/solve.h"
#include "api/splines/bspline_data.h"
#include "api/splines/fit_data.h"
#include "core/splines/collocation.h"

namespace knotwork {

namespace {

constexpr std::string_view kInterpSpline = "make_interp_spline";

std::vector<int> checked_orders(const std::vector<EndDerivative>& end, int degree, double x) {
  std::vector<int> orders;
  for (const auto& [order, value] : end) {
    if (order < 1 || order > degree) {
      fail(kInterpSpline, "a derivative at ", x, " must have order 1 to ", degree, ", but has ",
           order);
    }
    if (std::ranges::count(orders, order) > 0) {
      fail(kInterpSpline, "the derivatives at ", x, " must differ in order, but two have order ",
           order);
    }
    orders.push_back(order);
  }
  return orders;
}

std::vector<double> given_knots(const Executor& executor, const ArrayView& knots,
                                const InterpSplineOptions& options) {
  check_axis(kInterpSpline, "t", knots, executor.device());
  if (options.ends.periodic || options.degree == 0) {
    fail(kInterpSpline, "t follows from x for ", options.degree == 0 ? "degree 0" : "periodic ends",
         ", but one of length ", knots.size(), " was given");
  }
  detail::check_degree(kInterpSpline, "t", options.degree, knots.size());
  std::vector<double> t = to_vector(knots, executor.context());
  detail::check_knots(kInterpSpline, "t", t, options.degree);
  return t;
}

std::vector<double> default_knots(const std::vector<double>& x, int degree,
                                  const SplineEnds& ends) {
  if (degree == 0) {
    // The last value gets an empty cell of its own.
    std::vector<double> t = x;
    t.push_back(x.back());
    return t;
  }
  if (degree == 1 || !ends.first.empty() || !ends.last.empty()) return clamped_knots(x, degree);
  if (ends.periodic) return periodic_knots(x, degree);
  if (std::ssize(x) <= degree) {
    fail(kInterpSpline, "not-a-knot ends of degree ", degree, " need ", degree + 1,
         " points, but x has ", x.size());
  }
  return not_a_knot_knots(x, degree);
}

/// The values, followed by the derivatives.
Input right_sides(const Executor& executor, const FitData& data, const InterpSplineOptions& options,
                  const Dims& shape) {
  if (shape[0] == data.count() || options.ends.periodic) return data.y;
  const Scratch sides = executor.scratch(shape, data.dtype());
  copy(data.y.view, narrow(sides.view, 0, 0, data.count()), executor.context());
  std::int64_t row = data.count();
  for (const auto* end : {&options.ends.first, &options.ends.last}) {
    for (const EndDerivative& derivative : *end) {
      if (derivative.value && options.check_finite) {
        check_finite(executor, "a derivative", *derivative.value);
      }
      write_end(executor, derivative, select(sides.view, 0, row++));
    }
  }
  return {sides.memory, sides.view};
}

BandedFactors factorise(const std::vector<double>& x, const Knots& knots,
                        const std::vector<int>& first, const std::vector<int>& last) {
  const std::int64_t free = knots.coefficients() - std::ssize(x);
  if (free < 0) {
    fail(kInterpSpline, x.size(), " points and degree ", knots.degree, " need at least ",
         knots.count - free, " knots, but t has ", knots.count);
  }
  if (free != std::ssize(first) + std::ssize(last)) {
    fail(kInterpSpline, "the two ends must have ", free, " derivatives between them, but have ",
         first.size(), " and ", last.size());
  }
  if (const Breakpoints domain = knots.domain();
      !domain.covers(x.front()) || !domain.covers(x.back())) {
    fail(kInterpSpline, "x must lie between the knots ", domain.first(), " and ", domain.last(),
         ", but runs from ", x.front(), " to ", x.back());
  }
  if (const int i = first_unsupported_node(x, knots, static_cast<int>(first.size())); i >= 0) {
    fail(kInterpSpline, "each point must lie under a B-spline of its own, but x[", i, "] = ", x[i],
         " does not");
  }
  return factorise_collocation(x, knots, first, last);
}

}  // namespace

BSpline make_interp_spline(const ArrayView& x, const ArrayView& y,
                           const InterpSplineOptions& options, const Context& context) {
  Executor executor(kInterpSpline, y.device, context);
  const SplineEnds& ends = options.ends;
  const int degree = options.degree;
  if (degree < 0 || degree > kMaxFitDegree) {
    fail(kInterpSpline, "the degree must be 0 to ", kMaxFitDegree, ", but is ", degree);
  }
  const FitData data(executor, x, y, options.axis, check_ends(executor, ends));
  const bool may_overflow = options.check_finite && check_values(executor, y);
  if (ends.periodic) data.check_periodic(executor, 1e-5);  // SciPy's tolerance
  const std::vector<int> first = checked_orders(ends.first, degree, data.x.front());
  const std::vector<int> last = checked_orders(ends.last, degree, data.x.back());

  const std::vector<double> t = options.knots ? given_knots(executor, *options.knots, options)
                                              : default_knots(data.x, degree, ends);
  const Knots knots{t.data(), static_cast<int>(t.size()), degree};
  const Dims shape = concat({knots.coefficients()}, data.value_shape());
  const detail::BlankBSpline result(executor, shape, data.dtype(), {t}, {degree});
  result.spline->call = "BSpline";

  if (degree <= 1 && !options.knots && first.empty() && last.empty()) {
    copy(data.y.view, result.coefficients, context);
  } else {
    const BandedFactors factors(ends.periodic ? factorise_periodic_collocation(data.x, knots)
                                              : factorise(data.x, knots, first, last));
    if (!factors.is_regular()) {
      fail(kInterpSpline, "the points and knots must determine a spline of degree ", degree,
           ", but its matrix is singular");
    }
    const Input sides = right_sides(executor, data, options, shape);
    const auto tables = executor.new_storage();
    LineSolver(factors, *tables).solve(executor, sides.view, result.coefficients, 0);
    if (may_overflow) check_no_overflow(kInterpSpline, result.coefficients, context);
  }
  return detail::BSplineAccess::make(
      result.spline, ends.periodic ? Extrapolate::kPeriodic : Extrapolate::kExtend, data.axis);
}

}  // namespace knotwork
