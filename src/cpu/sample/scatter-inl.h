// Adds the terms of a weighed block of points to the sums of a scatter problem.
#if defined(KNOTWORK_CPU_SCATTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_SCATTER_INL_H
#undef KNOTWORK_CPU_SCATTER_INL_H
#else
#define KNOTWORK_CPU_SCATTER_INL_H
#endif

#include "cpu/sample/contract-inl.h"
#include "cpu/sample/scatter.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

HWY_INLINE bool has_value(const Block& block, int p) {
  return !block.has_verdicts || block.verdict.of[p] == double(detail::Verdict::kCompute);
}

/// For any stencils and channels.
inline void scatter_block(const ScatterProblem& problem, Slab slab, const Block& block,
                          std::int64_t first, int count) {
  for (int p = 0; p < count; ++p) {
    if (!has_value(block, p)) continue;
    scatter_point(problem, slab, first + p, std::int64_t(block.offset.of[p]), block.weights->of + p,
                  kBlock);
  }
}

/// For one channel, with `Taps` on every axis. Those of the last are added as a vector.
template <int Rank, int Taps>
class RowScatter {
 public:
  static void run(const ScatterProblem& problem, Slab slab, const Block& block, std::int64_t first,
                  int count) {
    const RowScatter scatter(problem, slab);
    const Offsets offsets(block);
    const Column cotangent{problem.cotangent, 1, 0, problem.dtype == kFloat32};
    int own[kBlock], owned = 0;
    for (int p = 0; p < count; ++p) {
      own[owned] = p;
      owned += has_value(block, p) & (offsets.of[p] < slab.end) &
               (offsets.of[p] + (Taps - 1) * scatter.strides_[0] >= slab.begin);
    }
    alignas(64) double runs[kBlock * Taps];
    const Row* const last = block.weights + (Rank - 1) * Taps;
    for (int p = 0; p < block.size; p += kLanes) {
      if constexpr (Taps == 2) {
        hn::StoreInterleaved2(last[0].load(p), last[1].load(p), kReals, runs + p * Taps);
      } else {
        hn::StoreInterleaved4(last[0].load(p), last[1].load(p), last[2].load(p), last[3].load(p),
                              kReals, runs + p * Taps);
      }
    }
    for (int k = 0; k < owned; ++k) {
      const int p = own[k];
      const double given = cotangent[first + p];
      if (!std::isfinite(given)) [[unlikely]] {
        scatter_point(problem, slab, first + p, offsets.of[p], block.weights->of + p, kBlock);
        continue;
      }
      for (int tap = 0; tap < Taps; tap += hn::MaxLanes(kRun)) {
        const Run terms = hn::Load(kRun, runs + p * Taps + tap) * hn::Set(kRun, given);
        scatter.template add<0>(block, p, offsets.of[p] + tap, terms);
      }
    }
  }

 private:
  static constexpr hn::CappedTag<double, Taps> kRun{};
  using Run = hn::Vec<decltype(kRun)>;

  HWY_INLINE RowScatter(const ScatterProblem& problem, Slab slab)
      : sums_(static_cast<double*>(problem.sums)), slab_(slab) {
    for (int a = 0; a < Rank; ++a) strides_[a] = problem.axes[a].tap_stride;
  }

  template <int Axis>
  HWY_INLINE void add(const Block& block, int p, std::int64_t offset, Run terms) const {
    if constexpr (Axis + 1 == Rank) {
      hn::StoreU(hn::LoadU(kRun, sums_ + offset) + terms, kRun, sums_ + offset);
    } else {
      for (int j = 0; j < Taps; ++j, offset += strides_[Axis]) {
        if (Axis == 0 && !slab_.holds(offset)) continue;
        add<Axis + 1>(block, p, offset,
                      terms * hn::Set(kRun, block.weights[Axis * Taps + j].of[p]));
      }
    }
  }

  double* sums_;
  Slab slab_;
  std::int64_t strides_[Rank];
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
