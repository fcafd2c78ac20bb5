#include "api/interpolator/integral.h"

#include <numeric>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/interpolator/on_grid.h"
#include "api/resample/resample.h"

namespace knotwork {

namespace {

void check_limit_count(const GridSpec& spec, Interpolator::Limits limits) {
  if (std::ssize(limits) != spec.rank())
    fail(spec.call, "integrate takes bounds for ", spec.rank(), " axes, but got ", limits.size());
}

}  // namespace

Dims shape_of_integral(const GridSpec& spec, Interpolator::Limits limits, Dims coefficients) {
  check_limit_count(spec, limits);
  for (int first = spec.first_axis(coefficients.size()), a = spec.rank() - 1; a >= 0; --a) {
    if (limits[a]) coefficients.erase(first + a);
  }
  return coefficients;
}

Integral::Integral(const GridSpec& spec, Interpolator::Limits limits, std::span<const int> nu,
                   const Context& context)
    : spec_(spec), limits_(limits) {
  check_limit_count(spec, limits);
  if (spec.skips_nan() || (spec.has_pchip() && spec.rank() > 1)) {
    fail(spec.call, "with ", spec.skips_nan() ? "skipna" : "pchip on a grid of several axes",
         ", a table is not a piecewise polynomial, and has no exact integral; sum on_grid instead");
  }
  const auto count = std::ranges::count_if(limits, [](auto& pair) { return pair.has_value(); });
  if (!nu.empty() && (std::ssize(nu) != 2 * count || std::ranges::min(nu) < 0))
    fail(spec.call, "nu must have an order, not negative, for each of the ", 2 * count, " limits");
  for (int a = 0; a < spec.rank(); ++a) {
    const auto& given = limits[a];
    if (!given) continue;
    const ArrayView& pair = *given;
    check_real(spec.call, "bounds", pair.dtype);
    if (pair.shape != Dims{2})
      fail(spec.call, "the bounds of axis ", a, " must be (low, high), but have shape ",
           pair.shape);
    if (spec.axes[a].refuses_outside()) spec.check_inside(a, pair, context);
    const std::vector<double> ends = to_vector_since(spec.axes[a].epoch(), pair, context);
    Row row = row_of(a, ends[0], ends[1]);
    if (const auto own = nu.subspan(nu.empty() ? 0 : 2 * rows_.size());
        !own.empty() && own[0] + own[1] > 0) {
      // The derivative in one limit is the table there, which does not depend on the other limit.
      row = {a, {}, own[0] + own[1] - 1};
      if (own[0] == 0 || own[1] == 0) row.rule = {{ends[own[1] > 0]}, {own[1] > 0 ? 1.0 : -1.0}};
    }
    rows_.push_back(std::move(row));
  }
}

Integral::Row Integral::row_of(int a, double low, double high) {
  const SplineAxis& axis = spec_.axes[a];
  const detail::Axis grid = axis.on_host();
  const bool fills = grid.outside == Outside::kFill;
  const bool needs_logarithm = grid.is_log && !fills && grid.outside != Outside::kClamp;
  double inside[] = {low, high};
  bool is_filled = false;
  for (double& limit : inside) {
    if (std::isnan(limit) || (std::isinf(limit) && !fills) || (needs_logarithm && limit <= 0)) {
      fail(spec_.call, "the bounds of axis ", a, " must be ",
           needs_logarithm ? "positive and " : "", fills ? "numbers" : "finite", ", but one is ",
           limit + grid.epoch);
    }
    if (!fills && !axis.refuses_outside()) continue;
    is_filled |= detail::locate(grid, limit, false).verdict == detail::Verdict::kFill;
    const auto [first, last] = grid.is_log ? axis.ends() : std::pair(grid.first, grid.last);
    limit = std::clamp(limit, first, last);
  }
  volume_ *= high - low;
  volume_with_values_ *= is_filled ? inside[1] - inside[0] : high - low;
  return {a, quadrature_of(axis, spec_.is_pchip(a) ? 3 : axis.degree(), inside[0], inside[1]), 0};
}

template <typename View>
View Integral::in_kernel_order(View result) const {
  const int first = spec_.first_axis(result.rank() + int(rows_.size()));
  for (const Row& row : rows_) result = with_unit_axis(result, first + row.axis);
  return spec_.to_kernel_order(result);
}

void Integral::apply(const CoefficientTable& table, const MutableArrayView& out,
                     const Context& context) const {
  const ArrayView& coefficients = table.coefficients;
  const DType dtype = working_dtype(coefficients.dtype);
  check_output(spec_.call, "out", out,
               shape_of_integral(spec_, limits_, spec_.to_given_order(coefficients).shape), dtype,
               coefficients.device);
  if (out.size() == 0) return;
  Executor executor(spec_.call, out.device, context);
  executor.use(table.storage);
  const MutableArrayView ordered = in_kernel_order(out);
  const Staging staging(executor, ordered, dtype, !may_overlap(out, coefficients));
  if (rows_.empty()) {
    copy(executor, coefficients, staging.view());
  } else if (spec_.has_pchip()) {
    apply_to_pchip(executor, table, staging.view());
  } else {
    apply_rows(executor, table, staging.view());
  }
  const std::complex<double> fill = spec_.options.fill;
  if (volume_ != volume_with_values_ && fill != 0.0 &&
      table.invalid_points == InvalidPoints::kMarked) {
    // The B-splines of any other axes add up to 1, so a constant is added to every coefficient.
    const std::complex<double> filled = fill * (volume_ - volume_with_values_);
    const ArrayView number(&filled, {});
    const Scratch constant =
        executor.copy_of(dtype.is_complex() ? number : complex_part(number, 0), dtype);
    copy(executor, constant.view, staging.view(), true);
  }
  staging.deliver();
}

void Integral::apply_rows(Executor& executor, const CoefficientTable& table,
                          const MutableArrayView& out) const {
  ArrayView read = table.coefficients;
  std::vector<AxisTaps> taps;
  taps.reserve(rows_.size());
  ResampleSteps steps;
  for (const Row& row : rows_) {
    const AxisTaps& own = taps.emplace_back(taps_of(spec_.axes[row.axis], row.rule, row.order));
    if (own.is_zero()) return fill_with_zeros(executor, out);
    read = narrow(read, row.axis, own.first, own.table.inputs());
    steps.push_back(step_of(row.axis, own.table));
  }
  resample(executor, as_reals(read), as_reals(out), steps, {});
}

void Integral::apply_to_pchip(Executor& executor, const CoefficientTable& table,
                              const MutableArrayView& out) const {
  const auto& [axis, rule, order] = rows_[0];
  const int count = int(rule.weights.size());
  const detail::Axis grid = spec_.axes[axis].on_host();
  if (count == 0 ||
      detail::locate(grid, rule.coordinates[0], false).verdict != detail::Verdict::kCompute)
    return fill_with_zeros(executor, out);
  Dims shape = out.shape;
  shape[axis] = count;
  const Scratch samples = executor.scratch(shape, out.dtype);
  evaluate_on_lines(executor, table, {rule.coordinates}, {order}, samples.view);
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  const TapTable sum(count, {0, count}, std::move(indices), rule.weights);
  resample(executor, as_reals(samples.view), as_reals(out), {step_of(axis, sum)}, {});
}

void Integral::transpose(const ArrayView& cotangent, const MutableArrayView& out,
                         const Context& context) const {
  if (const Dims shape = shape_of_integral(spec_, limits_, out.shape); cotangent.shape != shape)
    fail(spec_.call, "the cotangent must have shape ", shape, ", but has ", cotangent.shape);
  std::vector<std::optional<AxisTaps>> taps(spec_.rank());
  for (const Row& row : rows_) taps[row.axis] = taps_of(spec_.axes[row.axis], row.rule, row.order);
  Executor executor(spec_.call, out.device, context);
  spread_by_taps(executor, taps, in_kernel_order(cotangent), spec_.to_kernel_order(out));
}

}  // namespace knotwork
