#include "api/checks.h"
#include "api/splines/fit_data.h"
#include "api/splines/ppoly_data.h"
#include "core/splines/routines.h"

namespace knotwork {

namespace {

/// The steps that all cubic Hermite fits share.
struct HermiteFit {
  HermiteFit(Executor& on, const ArrayView& x, const ArrayView& y, int axis, bool is_complex)
      : executor(on),
        data(executor, x, y, axis, is_complex),
        result(executor, concat({4, data.count() - 1}, data.value_shape()), data.dtype(), {x}),
        may_overflow(check_values(executor, y)) {}

  /// Room for a number at each node.
  Scratch at_nodes() const { return executor.scratch(data.y.view.shape, data.dtype()); }

  NodeLines values_to(const MutableArrayView& output) const {
    return {lines_of(data.y.view, output),
            static_cast<const double*>(result.pieces->breakpoints[0].data)};
  }

  /// The slopes are laid out like the values.
  PPoly finish(const ArrayView& slopes, Extrapolate extrapolate = Extrapolate::kExtend) const {
    const MutableArrayView& c = result.coefficients;
    executor.run<SplineRoutine>(HermitePieces{values_to(select(c, 0, 0)),
                                              static_cast<const double*>(slopes.data),
                                              as_reals(c).strides[0]});
    return detail::PPolyAccess::make(result.pieces, extrapolate, data.axis);
  }

  Executor& executor;
  FitData data;
  detail::BlankPPoly result;
  bool may_overflow;
};

void check_real_values(const Executor& executor, const ArrayView& y) {
  if (y.dtype.is_complex())
    fail(executor.call(), "y must hold real values, but has dtype ", y.dtype);
}

/// Checks one end of a cubic spline, and writes its derivative, or zeros, to `row`.
EndRule settle_end(const Executor& executor, const std::vector<EndDerivative>& end,
                   const MutableArrayView& row, EndRule otherwise) {
  if (end.empty()) {
    write_end(executor, {}, row);
    return otherwise;
  }
  const auto& [order, value] = end.front();
  if (end.size() > 1) fail(executor.call(), "an end takes one derivative, not ", end.size());
  if (order != 1 && order != 2) {
    fail(executor.call(), "a derivative at an end must have order 1 or 2, but has ", order);
  }
  if (value && value->shape != row.shape) {
    fail(executor.call(), "a derivative must have shape ", row.shape, ", but has ", value->shape);
  }
  if (value) check_finite(executor, "a derivative", *value);
  write_end(executor, end.front(), row);
  return order == 1 ? EndRule::kSlope : EndRule::kCurvature;
}

/// The rule of an end that is given no derivative.
EndRule free_end(const SplineEnds& ends, int count) {
  if (ends.periodic) return EndRule::kPeriodic;
  if (count == 2) return EndRule::kChord;
  return count == 3 && ends.first.empty() && ends.last.empty() ? EndRule::kParabola
                                                               : EndRule::kNotAKnot;
}

}  // namespace

PPoly cubic_spline(const ArrayView& x, const ArrayView& y, const SplineEnds& ends, int axis,
                   const Context& context) {
  Executor executor("CubicSpline", y.device, context);
  const HermiteFit fit(executor, x, y, axis, check_ends(executor, ends));
  if (ends.periodic) fit.data.check_periodic(executor, 1e-15);

  const Scratch given = executor.scratch(concat({2}, fit.data.value_shape()), fit.data.dtype());
  const EndRule free = free_end(ends, fit.data.count());
  const EndRule first = settle_end(executor, ends.first, select(given.view, 0, 0), free);
  const EndRule last = settle_end(executor, ends.last, select(given.view, 0, 1), free);
  const Scratch slopes = fit.at_nodes(), ratios = fit.at_nodes();
  executor.run<SplineRoutine>(CubicSlopes{fit.values_to(slopes.view), first, last,
                                          static_cast<const double*>(given.view.data),
                                          static_cast<double*>(ratios.view.data)});
  if (fit.may_overflow) check_no_overflow(executor.call(), slopes.view, context);
  return fit.finish(slopes.view, ends.periodic ? Extrapolate::kPeriodic : Extrapolate::kExtend);
}

PPoly cubic_hermite_spline(const ArrayView& x, const ArrayView& y, const ArrayView& slopes,
                           int axis, const Context& context) {
  Executor executor("CubicHermiteSpline", y.device, context);
  check_number(executor.call(), "dydx", slopes.dtype);
  check_device(executor.call(), "dydx", slopes.device, y.device);
  if (slopes.shape != y.shape) {
    fail(executor.call(), "dydx must have the shape of y, ", y.shape, ", but has ", slopes.shape);
  }
  const HermiteFit fit(executor, x, y, axis, slopes.dtype.is_complex());
  check_finite(executor, "dydx", slopes);
  return fit.finish(fit.data.arrange(executor, slopes, fit.data.dtype()).view);
}

PPoly pchip_interpolator(const ArrayView& x, const ArrayView& y, int axis, const Context& context) {
  Executor executor("PchipInterpolator", y.device, context);
  check_real_values(executor, y);
  const HermiteFit fit(executor, x, y, axis, false);
  const Scratch slopes = fit.at_nodes();
  executor.run<SplineRoutine>(PchipSlopes{fit.values_to(slopes.view)});
  return fit.finish(slopes.view);
}

PPoly akima_interpolator(const ArrayView& x, const ArrayView& y, const AkimaOptions& options,
                         const Context& context) {
  Executor executor("Akima1DInterpolator", y.device, context);
  check_real_values(executor, y);
  const HermiteFit fit(executor, x, y, options.axis, false);
  const Scratch slopes = fit.at_nodes();
  executor.run<SplineRoutine>(AkimaSlopes{fit.values_to(slopes.view), options.modified});
  return fit.finish(slopes.view);
}

}  // namespace knotwork
