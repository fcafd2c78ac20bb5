#include "api/change_of_basis.h"

#include "api/copy.h"
#include "api/resample.h"
#include "core/axis_taps.h"

namespace knotwork {

namespace {

void change_basis(Queue& queue, const SplineSpace& space, const ArrayView& from,
                  const MutableArrayView& to, bool is_transposed) {
  std::optional<TapTable> tables[kMaxGridRank];
  ResampleSteps steps;
  for (int a = 0; a < space.rank(); ++a) {
    const SplineAxis& axis = space.axes[a];
    if (!axis.is_clamped()) continue;
    TapTable& table = tables[a].emplace(taps_between_bases(axis, axis.with_knots({})).table);
    if (is_transposed) table = table.transposed();
    steps.push_back({a, {.inputs = table.inputs(), .outputs = table.outputs()}, &table});
  }
  if (steps.empty() || to.size() == 0) return copy(queue, from, to);
  const Staging staging(queue, to, from.dtype, true);
  resample(queue, as_reals(from), as_reals(staging.view()), steps, {});
  staging.deliver();
}

/// Evaluates along the clamped axes, at their nodes, and brings the numbers to the host.
std::vector<double> at_nodes(Queue& queue, const SplineSpace& space, ArrayView coefficients,
                             KnotRule rule) {
  std::optional<TapTable> tables[kMaxGridRank];
  ResampleSteps steps;
  coefficients = as_reals(coefficients);
  Dims shape = coefficients.shape;
  for (int a = 0; a < space.rank(); ++a) {
    const SplineAxis& axis = space.axes[a];
    if (!axis.is_clamped()) continue;
    auto [first, taps] = taps_at_nodes(rule == KnotRule::kFitted ? axis : axis.with_knots({}));
    const TapTable& table = tables[a].emplace(std::move(taps));
    coefficients = narrow(coefficients, a, first, table.inputs());
    shape[a] = table.outputs();
    steps.push_back({a, {.inputs = table.inputs(), .outputs = table.outputs()}, &table});
  }
  const Scratch values = queue.scratch(shape, kFloat64);
  resample(queue, coefficients, values.view, steps, {});
  return to_vector(values.view, queue.context());
}

}  // namespace

Dims continued_extents(const SplineSpace& space) {
  Dims extents;
  for (const SplineAxis& axis : space.axes) extents.push_back(axis.continued_count());
  return extents;
}

void continue_knots(Queue& queue, const SplineSpace& space, const ArrayView& own,
                    const MutableArrayView& continued) {
  change_basis(queue, space, own, continued, false);
}

void check_knots_continue(Queue& queue, const SplineSpace& space, const ArrayView& own) {
  constexpr double kTolerance = 1e-3;
  if (own.size() == 0) return;
  const Dims shape = concat(continued_extents(space), trailing_axes(own, space.rank()).shape);
  const Scratch continued = queue.scratch(shape, own.dtype);
  continue_knots(queue, space, own, continued.view);
  const auto expected = at_nodes(queue, space, own, KnotRule::kFitted);
  const auto found = at_nodes(queue, space, continued.view, KnotRule::kContinued);
  double size = 0, error = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    size = std::fmax(size, std::fabs(expected[i]));
    error = std::fmax(error, std::fabs(found[i] - expected[i]));
  }
  if (error > kTolerance * size) {
    fail(space.call,
         "the steps near an end of the grid differ so widely that float64 coefficients ",
         "would miss a node by ", error, "; pickle the spline to store it");
  }
}

void continue_knots_transposed(Queue& queue, const SplineSpace& space, const ArrayView& continued,
                               const MutableArrayView& own) {
  change_basis(queue, space, continued, own, true);
}

}  // namespace knotwork
