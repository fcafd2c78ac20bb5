#include "api/sample/packed_cubic.h"

#include "core/dispatch.h"
#include "core/interrupt.h"
#include "core/views.h"

namespace knotwork {

const void* PackedCubic::apply(const Executor& executor, const ArrayView& coefficients,
                               std::int64_t points, SampleProblem& problem) const {
  constexpr std::int64_t kTaps = 4, kFitsInCacheBytes = 64 << 10;
  const int last = problem.rank - 1;
  if (executor.device().is_cuda() || problem.rank < 3 || problem.rank > kMaxTunedRank ||
      coefficients.dtype.is_complex() || !problem.is_spline_of_degree(3)) {
    return nullptr;
  }
  const Dims extents = coefficients.shape.slice(0, problem.rank);
  const std::int64_t nodes = element_count(extents);
  const std::int64_t bytes = coefficients.size() * coefficients.dtype.bytes;
  if (std::ranges::min(extents) < kTaps || coefficients.size() > kMostRowFields * nodes ||
      bytes <= kFitsInCacheBytes || kTaps * bytes > kBudgetBytes || points < nodes) {
    return nullptr;
  }

  std::call_once(made_, [&] {
    // No signal handlers in here: one that re-entered this `call_once` would deadlock.
    const InterruptWatch::Scope unwatched(nullptr);
    ArrayView runs = narrow(coefficients, last, 0, coefficients.shape[last] - kTaps + 1);
    runs.shape.push_back(kTaps);
    runs.strides.push_back(coefficients.strides[last]);
    runs = rotate_axes(runs, last + 1, runs.rank() - 1, runs.rank());  // the fields stay last
    // It outlives the call, so it must not come from the caller's allocator.
    const Executor lasting(executor.call(), executor.device(), {});
    packed_ = lasting.copy_of(rotate_axes(runs, last - 1, last, last + 1), runs.dtype);
  });
  const Dims strides = rotate_axes(packed_.view, last - 1, last, last + 1).strides;
  for (int a = 0; a <= last; ++a) {
    problem.axes[a].cell_stride = strides[a];
    problem.axes[a].tap_stride = strides[a == last ? a + 1 : a];
  }
  return packed_.view.data;
}

}  // namespace knotwork
