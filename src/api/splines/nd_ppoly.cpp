#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/splines/ppoly_data.h"
#include "core/splines/routines.h"
#include "core/views.h"
#include "knotwork/ppoly.h"

namespace knotwork {

namespace {

using detail::BlankPPoly;
using detail::PPolyData;
using detail::SharedPPolyData;

/// By this order, 1/n! has long since underflowed.
constexpr int kMaxIntegrations = 1024;

/// Differentiates `order` times along one axis or, if that is -1, integrates once.
SharedPPolyData shift_powers(const PPolyData& pieces, int axis, int order, const Context& context) {
  Executor executor(pieces.call, pieces.device(), context);
  executor.use(pieces.storage);
  const ArrayView& c = pieces.coefficients;
  Dims shape = c.shape;
  shape[axis] = std::max<std::int64_t>(shape[axis] - order, 1);
  const BlankPPoly result(executor, shape, c.dtype, pieces.breakpoints);
  const PieceLines lines =
      detail::lines_along(axis, pieces.rank(), c, result.coefficients, pieces.breakpoints[axis]);
  executor.run<SplineRoutine>(ShiftPowers{lines, order});
  if (order < 0) executor.run<SplineRoutine>(CarryConstants{lines});
  return result.pieces;
}

void integrate_axis(const Executor& executor, const PPolyData& pieces, Extrapolate extrapolate,
                    int axis, std::pair<double, double> range, const MutableArrayView& out) {
  const auto [a, b] = range;
  if (std::isnan(a) || std::isnan(b)) {
    fail(pieces.call, "the limits of an integral cannot be NaN, but are ", a, " and ", b);
  }
  executor.run<SplineRoutine>(IntegrateLines{
      detail::lines_along(axis, pieces.rank(), pieces.coefficients, out, pieces.breakpoints[axis]),
      a, b, extrapolate == Extrapolate::kNaN, extrapolate == Extrapolate::kPeriodic});
}

}  // namespace

NdPPoly::NdPPoly(const ArrayView& coefficients, const std::vector<ArrayView>& breakpoints,
                 const PPolyOptions& options, const Context& context)
    : NdPPoly(make_ppoly_data("NdPPoly", coefficients, breakpoints, detail::Order::kAscending,
                              options, context),
              options.extrapolate) {}

void NdPPoly::operator()(const Points& points, const MutableArrayView& out,
                         const Context& context) const {
  derivative_at(points, Orders::filled(rank(), 0), out, context);
}

void NdPPoly::derivative_at(const Points& points, const Orders& nu, const MutableArrayView& out,
                            const Context& context) const {
  evaluate(*pieces_, extrapolate_, pieces_->query(points), nu, 0, out, context);
}

Dims NdPPoly::result_shape(const Points& points) const {
  return pieces_->query(points).result_shape(value_shape(), 0);
}

NdPPoly NdPPoly::derivative(const Orders& nu, const Context& context) const {
  if (nu.size() > rank())
    fail(pieces_->call, "nu has ", nu.size(), " entries for ", rank(), " axes");
  NdPPoly result = *this;
  for (int a = 0; a < nu.size(); ++a) {
    if (nu[a] < -kMaxIntegrations) {
      fail(pieces_->call, "an antiderivative has order at most ", kMaxIntegrations, ", not ",
           -std::int64_t{nu[a]});
    }
    if (nu[a] > 0) result.pieces_ = shift_powers(*result.pieces_, a, nu[a], context);
    for (int n = nu[a]; n < 0; ++n) result.pieces_ = shift_powers(*result.pieces_, a, -1, context);
    if (nu[a] < 0 && extrapolate_ == Extrapolate::kPeriodic)
      result.extrapolate_ = Extrapolate::kNaN;
  }
  // The arrays may be borrowed, and a result must not follow later changes to them.
  if (result.pieces_ == pieces_) result.pieces_ = copy_ppoly_data(*pieces_, device(), context);
  return result;
}

NdPPoly NdPPoly::antiderivative(const Orders& nu, const Context& context) const {
  Orders negated;
  for (const int order : nu) negated.push_back(-std::max(order, -std::numeric_limits<int>::max()));
  return derivative(negated, context);
}

NdPPoly NdPPoly::integrate_1d(double a, double b, int axis, const Context& context) const {
  if (rank() == 1)
    fail(pieces_->call, "integrating away the only axis leaves an array; use integrate");
  axis = (axis % rank() + rank()) % rank();
  Executor executor(pieces_->call, device(), context);
  executor.use(pieces_->storage);
  Dims shape = pieces_->coefficients.shape;
  shape.erase(rank() + axis);
  shape.erase(axis);
  std::vector<ArrayView> breakpoints = pieces_->breakpoints;
  breakpoints.erase(breakpoints.begin() + axis);
  const BlankPPoly result(executor, shape, dtype(), breakpoints);
  integrate_axis(executor, *pieces_, extrapolate_, axis, {a, b}, result.coefficients);
  return {result.pieces, extrapolate_};
}

void NdPPoly::integrate(const std::vector<std::pair<double, double>>& ranges,
                        const MutableArrayView& out, const Context& context) const {
  if (std::ssize(ranges) != rank()) {
    fail(pieces_->call, "ranges must have one pair for each of ", rank(), " axes, but has ",
         ranges.size());
  }
  check_output(pieces_->call, "out", out, value_shape(), dtype(), device());
  NdPPoly rest = *this;
  for (int a = rank() - 1; a > 0; --a)
    rest = rest.integrate_1d(ranges[a].first, ranges[a].second, a, context);
  Executor executor(pieces_->call, device(), context);
  executor.use(rest.pieces_->storage);
  const Staging staging(executor, out, dtype(), !may_overlap(out, rest.pieces_->coefficients));
  integrate_axis(executor, *rest.pieces_, extrapolate_, 0, ranges[0], staging.view());
  staging.deliver();
}

int NdPPoly::rank() const { return pieces_->rank(); }
DType NdPPoly::dtype() const { return pieces_->coefficients.dtype; }
Device NdPPoly::device() const { return pieces_->device(); }
Dims NdPPoly::value_shape() const { return pieces_->value_shape(); }

std::vector<Array> NdPPoly::arrays() const {
  std::vector<Array> all = {Storage::as_array(pieces_->storage, pieces_->coefficients)};
  for (const ArrayView& axis : pieces_->breakpoints)
    all.push_back(Storage::as_array(pieces_->storage, axis));
  return all;
}

ArrayView NdPPoly::coefficients(const Context& context) const {
  Executor(pieces_->call, device(), context).lend(pieces_->storage);
  return pieces_->coefficients;
}

ArrayView NdPPoly::breakpoints(int axis, const Context& context) const {
  if (axis < 0 || axis >= rank()) fail(pieces_->call, "axis ", axis, " is not among the ", rank());
  Executor(pieces_->call, device(), context).lend(pieces_->storage);
  return pieces_->breakpoints[axis];
}

}  // namespace knotwork
