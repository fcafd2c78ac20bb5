#include "api/solve.h"

#include "core/views.h"

namespace knotwork {

namespace {

constexpr int kLongLine = 4 * kCpuSegmentRows;
/// With this many lines, there is enough parallel work without cutting them.
constexpr std::int64_t kManyLines = 4096;

std::optional<int> lead_in_on(Device device, const BandedFactors& factors) {
  if (device.is_cuda()) return factors.lead_in(kGpuSegmentRows, kLongLine);
  return factors.size() > kLongLine ? factors.lead_in(kCpuSegmentRows, kLongLine) : std::nullopt;
}

}  // namespace

LineSolver::LineSolver(const BandedFactors& factors, Storage& storage)
    : factors_(factors.rows_at(storage.place(factors.stored_rows()))),
      multipliers_(storage.place(factors.multipliers())),
      rows_(factors.size()),
      inner_rows_(factors.inner_rows()),
      lead_in_(lead_in_on(storage.device(), factors)) {}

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
                            .segment_rows = is_cut ? kCpuSegmentRows : rows_,
                            .lead_in = lead_in_.value_or(rows_),
                            .inner_rows = inner_rows_});
}

}  // namespace knotwork
