#include "api/checks.h"
#include "api/fit_data.h"
#include "api/pieces.h"
#include "core/cubic_slopes.h"

namespace knotwork {

namespace {

/// The steps that all cubic Hermite fits share.
struct HermiteFit {
  HermiteFit(Queue& on, const ArrayView& x, const ArrayView& y, int axis, bool is_complex)
      : queue(on),
        data(queue, x, y, axis, is_complex),
        result(queue, concat({4, data.count() - 1}, data.value_shape()), data.dtype(), {x}) {
    check_finite(queue, "y", y);
  }

  /// Room for a number at each node.
  Scratch at_nodes() const { return queue.scratch(data.y.view.shape, data.dtype()); }

  NodeLines values_to(const MutableArrayView& output) const {
    return {lines_of(data.y.view, output),
            static_cast<const double*>(result.pieces->breakpoints[0].data)};
  }

  /// The slopes are laid out like the values.
  PPoly finish(const ArrayView& slopes, Extrapolate extrapolate = Extrapolate::kExtend) const {
    const MutableArrayView& c = result.coefficients;
    queue.run(HermitePieces{values_to(select(c, 0, 0)), static_cast<const double*>(slopes.data),
                            as_reals(c).strides[0]});
    return detail::PiecesAccess::make(result.pieces, extrapolate, data.axis);
  }

  Queue& queue;
  FitData data;
  detail::BlankPieces result;
};

void check_real_values(const Queue& queue, const ArrayView& y) {
  if (y.dtype.is_complex()) fail(queue.call(), "y must hold real values, but has dtype ", y.dtype);
}

/// Checks one end of a cubic spline, and writes its derivative, or zeros, to `row`.
EndRule settle_end(const Queue& queue, const std::vector<EndDerivative>& end,
                   const MutableArrayView& row, EndRule otherwise) {
  if (end.empty()) {
    write_end(queue, {}, row);
    return otherwise;
  }
  const auto& [order, value] = end.front();
  if (end.size() > 1) fail(queue.call(), "an end takes one derivative, not ", end.size());
  if (order != 1 && order != 2) {
    fail(queue.call(), "a derivative at an end must have order 1 or 2, but has ", order);
  }
  if (value && value->shape != row.shape) {
    fail(queue.call(), "a derivative must have shape ", row.shape, ", but has ", value->shape);
  }
  if (value) check_finite(queue, "a derivative", *value);
  write_end(queue, end.front(), row);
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
  Queue queue("CubicSpline", y.device, context);
  const HermiteFit fit(queue, x, y, axis, check_ends(queue, ends));
  if (ends.periodic) fit.data.check_periodic(queue, 1e-15);

  const Scratch given = queue.scratch(concat({2}, fit.data.value_shape()), fit.data.dtype());
  const EndRule free = free_end(ends, fit.data.count());
  const EndRule first = settle_end(queue, ends.first, select(given.view, 0, 0), free);
  const EndRule last = settle_end(queue, ends.last, select(given.view, 0, 1), free);
  const Scratch slopes = fit.at_nodes(), ratios = fit.at_nodes();
  queue.run(CubicSlopes{fit.values_to(slopes.view), first, last,
                        static_cast<const double*>(given.view.data),
                        static_cast<double*>(ratios.view.data)});
  return fit.finish(slopes.view, ends.periodic ? Extrapolate::kPeriodic : Extrapolate::kExtend);
}

PPoly cubic_hermite_spline(const ArrayView& x, const ArrayView& y, const ArrayView& slopes,
                           int axis, const Context& context) {
  Queue queue("CubicHermiteSpline", y.device, context);
  check_number(queue.call(), "dydx", slopes.dtype);
  check_device(queue.call(), "dydx", slopes.device, y.device);
  if (slopes.shape != y.shape) {
    fail(queue.call(), "dydx must have the shape of y, ", y.shape, ", but has ", slopes.shape);
  }
  const HermiteFit fit(queue, x, y, axis, slopes.dtype.is_complex());
  check_finite(queue, "dydx", slopes);
  return fit.finish(fit.data.arrange(queue, slopes, fit.data.dtype()).view);
}

PPoly pchip_interpolator(const ArrayView& x, const ArrayView& y, int axis, const Context& context) {
  Queue queue("PchipInterpolator", y.device, context);
  check_real_values(queue, y);
  const HermiteFit fit(queue, x, y, axis, false);
  const Scratch slopes = fit.at_nodes();
  queue.run(PchipSlopes{fit.values_to(slopes.view)});
  return fit.finish(slopes.view);
}

PPoly akima_interpolator(const ArrayView& x, const ArrayView& y, const AkimaOptions& options,
                         const Context& context) {
  Queue queue("Akima1DInterpolator", y.device, context);
  check_real_values(queue, y);
  const HermiteFit fit(queue, x, y, options.axis, false);
  const Scratch slopes = fit.at_nodes();
  queue.run(AkimaSlopes{fit.values_to(slopes.view), options.modified});
  return fit.finish(slopes.view);
}

}  // namespace knotwork
