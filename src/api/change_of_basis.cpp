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

void continue_knots_transposed(Queue& queue, const SplineSpace& space, const ArrayView& continued,
                               const MutableArrayView& own) {
  change_basis(queue, space, continued, own, true);
}

}  // namespace knotwork
