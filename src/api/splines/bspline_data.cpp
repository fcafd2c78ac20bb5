#include "api/splines/bspline_data.h"

#include <climits>

#include "api/checks.h"
#include "api/splines/ppoly_data.h"
#include "core/splines/routines.h"

namespace knotwork::detail {

namespace {

/// So that a few more knots still do not overflow an int.
constexpr std::int64_t kMaxKnots = INT_MAX - 2 * kMaxWeights;

std::string name_of_knots(int axis, int rank) { return rank == 1 ? "t" : join("t[", axis, "]"); }

void check_arrays(std::string_view call, const std::vector<ArrayView>& t, const ArrayView& c,
                  const Orders& k, Surplus surplus) {
  if (t.empty() || t.size() > kMaxGridRank) {
    fail(call, "t must have 1 to ", kMaxGridRank, " axes, but has ", t.size());
  }
  const int rank = static_cast<int>(t.size());
  if (k.size() != rank) fail(call, "k must have ", rank, " entries, but has ", k.size());
  check_number(call, "c", c.dtype);
  if (c.rank() < rank) {
    fail(call, "c must have at least ", rank, " dimensions, but has shape ", c.shape);
  }
  int taps = 0;
  for (int a = 0; a < rank; ++a) {
    const std::string what = name_of_knots(a, rank);
    check_axis(call, what, t[a], c.device);
    check_degree(call, what, k[a], t[a].shape[0]);
    taps += k[a] + 1;
    const std::int64_t needed = t[a].shape[0] - k[a] - 1;
    if (c.shape[a] < needed || c.shape[a] > (surplus == Surplus::kAllowed ? kMaxKnots : needed)) {
      fail(call, "the ", t[a].shape[0], " knots of ", what, " and degree ", k[a], " need ", needed,
           " coefficients, but c has shape ", c.shape);
    }
  }
  if (taps > kMaxWeights) {
    fail(call, "the degrees of ", rank, " axes must add up to at most ", kMaxWeights - rank,
         ", but add up to ", taps - rank);
  }
}

/// Throws unless each derivative below `order` is continuous.
void check_differentiable(const BSplineData& spline, int axis, int order, const Context& context) {
  const std::vector<double> t = to_vector(spline.knots[axis], context);
  const int span = spline.degrees[axis] - order + 1;
  for (int i = order; i + span + order < std::ssize(t); ++i) {
    if (t[i] == t[i + span]) {
      fail(spline.call, "a spline of degree ", spline.degrees[axis], " whose knot ", t[i],
           " comes ", span + 1, " times has no derivative of order ", order);
    }
  }
}

}  // namespace

BlankBSpline::BlankBSpline(Executor& executor, const Dims& shape, DType dtype,
                           const std::vector<ArrayView>& knots, const Orders& degrees)
    : spline(std::make_shared<BSplineData>(
          BSplineData{executor.call(), executor.new_storage(), {}, {}, degrees})),
      coefficients(spline->storage->allocate(shape, dtype)) {
  spline->coefficients = coefficients;
  for (const ArrayView& t : knots) {
    spline->knots.push_back(store_breakpoints(executor, *spline->storage, t));
  }
}

void check_degree(std::string_view call, std::string_view what, int degree, std::int64_t knots) {
  if (degree < 0 || degree >= kMaxWeights) {
    fail(call, "the degree must be 0 to ", kMaxWeights - 1, ", but is ", degree);
  }
  if (knots < 2 * degree + 2 || knots > kMaxKnots) {
    fail(call, "for degree ", degree, ", ", what, " must have ", 2 * degree + 2, " to ", kMaxKnots,
         " knots, but has ", knots);
  }
}

void check_knots(std::string_view call, std::string_view what, const std::vector<double>& t,
                 int degree) {
  check_breakpoints(call, what, t, Order::kAscending);
  if (const std::size_t last = t.size() - degree - 1; t[degree] == t[last]) {
    fail(call, "the domain must not be empty, but elements ", degree, " and ", last, " of ", what,
         " are both ", t[last]);
  }
}

SharedBSplineData make_bspline_data(std::string_view call, const std::vector<ArrayView>& knots,
                                    const ArrayView& coefficients, const Orders& degrees,
                                    Surplus surplus, const PPolyOptions& options,
                                    const Context& context) {
  Executor executor(call, coefficients.device, context);
  check_arrays(call, knots, coefficients, degrees, surplus);
  for (int a = 0; options.check && a < degrees.size(); ++a) {
    check_knots(call, name_of_knots(a, degrees.size()), to_vector(knots[a], context), degrees[a]);
  }
  auto spline = std::make_shared<BSplineData>(
      BSplineData{call, executor.new_storage(), coefficients, {}, degrees});
  Storage& storage = *spline->storage;
  if (!options.copy) storage.borrow(options.owner);
  for (const ArrayView& t : knots) {
    spline->knots.push_back(store_breakpoints(executor, storage, t, !options.copy));
  }
  if (const DType dtype = widened(coefficients.dtype);
      options.copy || coefficients.dtype != dtype) {
    const MutableArrayView own = storage.allocate(coefficients.shape, dtype);
    copy(coefficients, own, context);
    spline->coefficients = own;
  }
  return spline;
}

SharedBSplineData copy_bspline_data(const BSplineData& spline, Device device,
                                    const Context& context) {
  Executor source(spline.call, spline.device(), context), executor(spline.call, device, context);
  source.use(spline.storage);
  const ArrayView& c = spline.coefficients;
  const BlankBSpline result(executor, c.shape, c.dtype, spline.knots, spline.degrees);
  copy(c, result.coefficients, context);
  return result.spline;
}

SharedBSplineData differentiate(SharedBSplineData spline, int axis, int order, Surplus surplus,
                                const Context& context) {
  Executor executor(spline->call, spline->device(), context);
  executor.use(spline->storage);
  check_differentiable(*spline, axis, order, context);
  for (int step = 0; step < order; ++step) {
    const Knots old = spline->along(axis);
    std::vector<ArrayView> knots = spline->knots;
    knots[axis] = narrow(knots[axis], 0, 1, old.count - 2);
    Orders degrees = spline->degrees;
    --degrees[axis];
    Dims shape = spline->coefficients.shape;
    shape[axis] = surplus == Surplus::kAllowed ? old.count - 2 : old.coefficients() - 1;
    const BlankBSpline next(executor, shape, spline->coefficients.dtype, knots, degrees);
    executor.run<SplineRoutine>(
        DifferenceCoefficients{lines_of(spline->coefficients, next.coefficients, axis), old});
    spline = next.spline;
  }
  return spline;
}

}  // namespace knotwork::detail
