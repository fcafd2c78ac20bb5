#include <cfloat>

#include "api/checks.h"
#include "api/splines/bspline_data.h"
#include "api/splines/fit_data.h"
#include "core/splines/adaptive_knots.h"
#include "core/splines/collocation.h"

namespace knotwork {

namespace {

/// The checked data of a least-squares curve, on the host.
class CurveInput {
 public:
  CurveInput(std::string_view call, const ArrayView& x, const ArrayView& y,
             const LsqOptions& options, const Context& context)
      : host_(call, Device::cpu(), context),
        device_(y.device),
        degree_(options.degree),
        points_(host_, host_.input(x, x.dtype).view, y, options.axis, false, true),
        weights_(points_.count(), 1) {
    if (degree_ < 0 || degree_ > kMaxFitDegree)
      fail(call, "the degree must be 0 to ", kMaxFitDegree, ", but is ", degree_);
    if (points_.count() <= degree_)
      fail(call, "degree ", degree_, " needs ", degree_ + 1, " points, but x has ",
           points_.count());
    if (options.check_finite) check_finite(host_, "y", y);
    if (const auto& given = options.weights) {
      check_axis(call, "w", *given, y.device);
      if (given->size() != points_.count())
        fail(call, "w must have the ", points_.count(), " elements of x, but has ", given->size());
      if (const auto outlier = find_outside(*given, 0, DBL_MAX, true, context))
        fail(call, "w must be finite and not negative, but has ", outlier->value, " at index ",
             outlier->index);
      weights_ = to_vector(*given, context);
    }
    const std::int64_t reals = as_reals(points_.y.view).size();
    data_ = {points_.x,
             {static_cast<const double*>(points_.y.view.data), std::size_t(reals)},
             weights_,
             reals / points_.count(),
             options.periodic};
  }

  const CurveData& data() const { return data_; }

  std::vector<double> read_knots(const ArrayView& given) const {
    const std::string_view call = host_.call();
    check_axis(call, "t", given, device_);
    detail::check_degree(call, "t", degree_, given.size());
    std::vector<double> t = to_vector(given, host_.context());
    detail::check_knots(call, "t", t, degree_);
    const double begin = t[degree_], end = t[t.size() - degree_ - 1];
    check_covered(begin, end);
    if (!data_.is_periodic) return t;
    return with_end_knots(std::span(t).subspan(degree_ + 1, t.size() - 2 * (degree_ + 1)), begin,
                          end, degree_, true);
  }

  void check_covered(double begin, double end) const {
    if (!(begin <= data_.x.front() && data_.x.back() <= end && begin < end &&
          std::isfinite(end - begin))) {
      fail(host_.call(), "x must lie between the ends ", begin, " and ", end,
           ", which must differ, but runs from ", data_.x.front(), " to ", data_.x.back());
    }
  }

  /// Schoenberg and Whitney's condition, with which a spline that is not periodic is determined.
  bool has_a_point_under_each_spline(std::span<const double> t) const {
    const int count = int(t.size()) - degree_ - 1;
    int matched = 0;
    double used = -HUGE_VAL;
    for (int i = 0; i < data_.points() && matched < count; ++i) {
      const double x = data_.x[i], low = t[matched], high = t[matched + degree_ + 1];
      const bool is_under = (x > low || x == t[matched + degree_]) &&
                            (x < high || (x == t[matched + 1] && x == t[count]));
      if (is_under && x > used && weights_[i] > 0) used = x, ++matched;
    }
    return matched == count;
  }

  BSpline spline_of(const CurveFit* fit) const {
    const std::string_view call = host_.call();
    if (!fit || !(data_.is_periodic || has_a_point_under_each_spline(fit->knots))) {
      fail(call,
           "the data do not determine the spline: each B-spline needs a distinct x of its own "
           "under it, "
           "with a weight; use fewer knots, or more smoothing");
    }
    Executor executor(call, device_, host_.context());
    const Dims shape = concat({std::ssize(fit->knots) - degree_ - 1}, points_.value_shape());
    const detail::BlankBSpline result(executor, shape, points_.dtype(), {fit->knots}, {degree_});
    result.spline->call = "BSpline";
    copy({fit->coefficients.data(), points_.dtype(), shape, dense_strides(shape)},
         result.coefficients, executor.context());
    return detail::BSplineAccess::make(
        result.spline, data_.is_periodic ? Extrapolate::kPeriodic : Extrapolate::kExtend,
        points_.axis);
  }

 private:
  Executor host_;
  Device device_;
  int degree_;
  FitData points_;
  std::vector<double> weights_;
  CurveData data_{};
};

}  // namespace

BSpline make_lsq_spline(const ArrayView& x, const ArrayView& y, const ArrayView& knots,
                        const LsqOptions& options, const Context& context) {
  const CurveInput input("make_lsq_spline", x, y, options, context);
  const auto fit = CurveLeastSquares(input.data(), input.read_knots(knots), options.degree).solve();
  return input.spline_of(fit ? &*fit : nullptr);
}

Splrep make_splrep(const ArrayView& x, const ArrayView& y, const SplrepOptions& given,
                   const Context& context) {
  const CurveInput input(given.name, x, y, given, context);
  SplrepOptions options = given;
  if (!(options.misfit >= 0)) fail(given.name, "s must not be negative, but is ", options.misfit);
  if (options.degree == 0) fail(given.name, "the degree must be at least 1");
  if (options.most_knots < 2 * (options.degree + 1))
    fail(given.name, "nest must be at least ", 2 * (options.degree + 1), ", but is ",
         options.most_knots);
  if (!options.begin || options.periodic) options.begin = input.data().x.front();
  if (!options.end || options.periodic) options.end = input.data().x.back();
  input.check_covered(*options.begin, *options.end);
  const auto knots = options.knots ? input.read_knots(*options.knots) : std::vector<double>();
  const auto found = fit_adaptively(input.data(), options, knots);
  const BSpline spline = input.spline_of(found ? &found->fit : nullptr);
  return {spline, found->fit.misfit, found->outcome};  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace knotwork
