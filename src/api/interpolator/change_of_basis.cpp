#include "api/interpolator/change_of_basis.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/resample/resample.h"
#include "core/interpolator/axis_taps.h"

namespace knotwork {

namespace {

void change_basis(Executor& executor, const GridSpec& spec, const ArrayView& from,
                  const MutableArrayView& to, bool is_transposed) {
  std::optional<TapTable> tables[kMaxGridRank];
  ResampleSteps steps;
  for (int a = 0; a < spec.rank(); ++a) {
    const SplineAxis& axis = spec.axes[a];
    if (!axis.is_clamped()) continue;
    TapTable& table = tables[a].emplace(taps_between_bases(axis, axis.with_knots({})).table);
    if (is_transposed) table = table.transposed();
    steps.push_back({a, {.inputs = table.inputs(), .outputs = table.outputs()}, &table});
  }
  if (steps.empty() || to.size() == 0) return copy(executor, from, to);
  const Staging staging(executor, to, from.dtype, true);
  resample(executor, as_reals(from), as_reals(staging.view()), steps, {});
  staging.deliver();
}

/// Evaluates along the clamped axes, at their nodes, and brings the numbers to the host.
std::vector<double> at_nodes(Executor& executor, const GridSpec& spec, ArrayView coefficients,
                             KnotRule rule) {
  std::optional<TapTable> tables[kMaxGridRank];
  ResampleSteps steps;
  coefficients = as_reals(coefficients);
  Dims shape = coefficients.shape;
  for (int a = 0; a < spec.rank(); ++a) {
    const SplineAxis& axis = spec.axes[a];
    if (!axis.is_clamped()) continue;
    auto [first, taps] = taps_at_nodes(rule == KnotRule::kFitted ? axis : axis.with_knots({}));
    const TapTable& table = tables[a].emplace(std::move(taps));
    coefficients = narrow(coefficients, a, first, table.inputs());
    shape[a] = table.outputs();
    steps.push_back({a, {.inputs = table.inputs(), .outputs = table.outputs()}, &table});
  }
  const Scratch values = executor.scratch(shape, kFloat64);
  resample(executor, coefficients, values.view, steps, {});
  return to_vector(values.view, executor.context());
}

}  // namespace

Dims continued_extents(const GridSpec& spec) {
  Dims extents;
  for (const SplineAxis& axis : spec.axes) extents.push_back(axis.continued_count());
  return extents;
}

void continue_knots(Executor& executor, const GridSpec& spec, const ArrayView& own,
                    const MutableArrayView& continued) {
  change_basis(executor, spec, own, continued, false);
}

void check_knots_continue(Executor& executor, const GridSpec& spec, const ArrayView& own) {
  constexpr double kTolerance = 1e-3;
  if (own.size() == 0) return;
  const Dims shape = concat(continued_extents(spec), trailing_axes(own, spec.rank()).shape);
  const Scratch continued = executor.scratch(shape, own.dtype);
  continue_knots(executor, spec, own, continued.view);
  const auto expected = at_nodes(executor, spec, own, KnotRule::kFitted);
  const auto found = at_nodes(executor, spec, continued.view, KnotRule::kContinued);
  // Each component of a vector has its own scale.
  const std::size_t components = trailing_axes(as_reals(own), spec.rank()).size();
  std::vector<double> sizes(components);
  for (std::size_t i = 0; i < found.size(); ++i)
    sizes[i % components] = std::fmax(sizes[i % components], std::fabs(expected[i]));
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double error = std::fabs(found[i] - expected[i]);
    if (error > kTolerance * sizes[i % components]) {
      fail(spec.call, "the steps near an end of the grid differ so widely that float64 ",
           "coefficients would miss a node by ", error, "; pickle the spline to store it");
    }
  }
}

void continue_knots_transposed(Executor& executor, const GridSpec& spec, const ArrayView& continued,
                               const MutableArrayView& own) {
  change_basis(executor, spec, continued, own, true);
}

}  // namespace knotwork
