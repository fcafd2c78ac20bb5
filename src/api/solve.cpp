#include "api/solve.h"

#include "core/views.h"

namespace knotwork {

namespace {

constexpr int kSegmentRows = 256;
constexpr int kLongLine = 4 * kSegmentRows;
/// With this many lines, there is enough parallel work without cutting them.
constexpr std::int64_t kManyLines = 4096;

}  // namespace

BandedSystem::BandedSystem(BandedFactors factored) : factors(std::move(factored)) {
  if (factors.size() > kLongLine) lead_in = factors.lead_in(kSegmentRows, kLongLine);
}

LineSolver::LineSolver(const BandedSystem& system, Storage& storage)
    : factors_(storage.place(system.factors.rows())),
      multipliers_(storage.place(system.factors.multipliers())),
      rows_(system.factors.size()),
      lead_in_(system.lead_in) {}

void LineSolver::solve(const Executor& executor, const ArrayView& right_sides,
                       const MutableArrayView& solutions, int axis) const {
  const MutableArrayView reals = as_reals(solutions);
  const std::int64_t outer = element_count(reals.shape.slice(0, axis));
  const std::int64_t inner = element_count(reals.shape.slice(axis + 1, reals.rank()));
  if (outer * inner == 0) return;
  const bool is_cut = lead_in_ && outer * inner < kManyLines;
  executor.run(SolveProblem{.factors = factors_,
                            .multipliers = multipliers_,
                            .source = right_sides.data,
                            .destination = solutions.data,
                            .dtype = reals.dtype,
                            .outer = outer,
                            .inner = inner,
                            .rows = rows_,
                            .source_length = static_cast<int>(right_sides.shape[axis]),
                            .destination_length = static_cast<int>(solutions.shape[axis]),
                            .segment_rows = is_cut ? kSegmentRows : rows_,
                            .lead_in = lead_in_.value_or(0)});
}

}  // namespace knotwork
