// Reads a block of points that a plan has located and weighed.
#if defined(KNOTWORK_CPU_PLANNED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_PLANNED_INL_H
#undef KNOTWORK_CPU_PLANNED_INL_H
#else
#define KNOTWORK_CPU_PLANNED_INL_H
#endif

#include "cpu/sample/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

inline void read_plan(const SampleProblem& problem, std::int64_t first, int count, Block& block) {
  const PlannedPoints& plan = problem.planned;
  const hn::Rebind<std::int32_t, decltype(kReals)> ints;
  block.resize(count, 0);
  block.has_verdicts = false;
  const int size = block.size;
  const double* stored = plan.weights + first;
  Row* w = block.weights;
  for (int a = 0; a < problem.rank; w += problem.axes[a++].taps) {
    const SampleAxis& axis = problem.axes[a];
    const int* const cells = plan.cells + a * plan.pitch + first;
    const Reals last = all(axis.grid.cells - 1), stride = all(double(axis.cell_stride));
    for (int p = 0; p < size; p += kLanes) {
      prefetch(cells + p, 4 * kBlock * sizeof(int));
      const Reals cell = hn::PromoteTo(kReals, hn::LoadU(ints, cells + p));
      if (a == 0 && HWY_UNLIKELY(!hn::AllFalse(kReals, cell > last))) {
        for (const auto verdict : {detail::Verdict::kFill, detail::Verdict::kNaN}) {
          block.rule(p, cell - last == all(verdict), verdict);
        }
      }
      block.offset.store(
          p, hn::MulAdd(hn::Min(cell, last), stride, a == 0 ? all(0) : block.offset.load(p)));
    }
    if (axis.taps == 1) w[0].fill(size, 1);
    for (int j = axis.taps - PlannedPoints::rows(axis.taps); j < axis.taps;
         ++j, stored += plan.pitch) {
      for (int p = 0; p < size; p += kLanes) {
        prefetch(stored + p, 2 * kBlock * sizeof(double));
        const Reals weight = hn::LoadU(kReals, stored + p);
        w[j].store(p, weight);
        if (axis.taps == 2) w[0].store(p, all(1) - weight);
      }
    }
  }
}

/// Prefetches the places that one channel's results will be scattered to.
template <typename T>
HWY_INLINE void fetch_places(const SampleProblem& problem, std::int64_t channel, std::int64_t first,
                             int count) {
  for (int p = 0; p < count; ++p)
    prefetch(&problem.value.at<T>(problem.planned.order[first + p], channel), 0);
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
