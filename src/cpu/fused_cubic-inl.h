// The commonest heavy case, in one loop: a uniform cubic at a dense array of points within its
// grid. A stage at a time over whole blocks, the table's traffic evicts each stage's rows from the
// L1 cache.
#if defined(KNOTWORK_CPU_FUSED_CUBIC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_FUSED_CUBIC_INL_H
#undef KNOTWORK_CPU_FUSED_CUBIC_INL_H
#else
#define KNOTWORK_CPU_FUSED_CUBIC_INL_H
#endif

#include "cpu/contract-inl.h"
#include "cpu/weigh_splines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

inline bool fused_cubic_serves(const SampleProblem& problem) {
  const auto is_plain = [](const SampleAxis& axis) {
    return !axis.grid.nodes && !axis.grid.is_log && axis.order == 0;
  };
  return is_one_dense_stream(problem) && problem.every_axis(is_plain);
}

template <typename T, int Rank>
class FusedCubic {
 public:
  /// Serves points from `begin` on until some are outside, and returns where it stopped. The bits
  /// are those of the staged kernel, so it does not matter where that takes over.
  static std::int64_t run(const SampleProblem& problem, Block& block, std::int64_t begin,
                          std::int64_t end) {
    const Column& column = problem.axes[0].coordinates;
    const RowContraction<T, Rank, 4, false> contraction(problem);
    const T* const table = problem.channel<T>(0);
    T* const out = static_cast<T*>(problem.value.data);
    const std::int64_t point_bytes = std::int64_t{Rank} * column.dtype().bytes;
    alignas(64) std::int64_t offsets[kStep];

    const std::int64_t stop = end - (end - begin) % kStep;
    for (std::int64_t first = begin; first < stop; first += kStep) {
      const bool within = column.is_float32 ? weigh<float>(problem, first, block, offsets)
                                            : weigh<double>(problem, first, block, offsets);
      if (!within) return first;
      for (int p = 0; p < kStep; p += kLanes) {
        // Points and results are touched once, and would otherwise push the table out of the L2
        // cache.
        const std::int64_t ahead = std::min(first + p + kLookAhead, end - kLanes);
        const char* upcoming = static_cast<const char*>(column.data) + ahead * point_bytes;
        for (int byte = 0; byte < kLanes * Rank * 8; byte += 64)
          __builtin_prefetch(upcoming + byte, 0, 0);
        __builtin_prefetch(out + ahead, 0, 0);
        Reals value[1];
        contraction.sum(block, p, table, offsets, value);
        store_as(value[0], out + first + p);
      }
    }
    return stop;
  }

 private:
  static constexpr int kStep = 16;
  static constexpr int kLookAhead = 128;

  template <typename Coordinate>
  HWY_INLINE static bool weigh(const SampleProblem& problem, std::int64_t first, Block& block,
                               std::int64_t* offsets) {
    const auto* points =
        static_cast<const Coordinate*>(problem.axes[0].coordinates.data) + first * Rank;
    auto within = hn::FirstN(kReals, kLanes);
    for (int p = 0; p < kStep; p += kLanes) {
      Reals x[Rank], offset = all(0);
      load_points<Rank>(points + p * Rank, x);
#pragma GCC unroll 4
      for (int a = 0; a < Rank; ++a) {
        const SampleAxis& axis = problem.axes[a];
        within =
            hn::And(within, hn::And(x[a] >= all(axis.grid.first), x[a] <= all(axis.grid.last)));
        const Reals index = (x[a] - all(axis.grid.first)) * all(axis.grid.scale);
        const Reals cell = hn::Min(hn::Floor(index), all(axis.grid.cells - 1));
        offset = hn::MulAdd(cell, all(double(axis.cell_stride)), offset);
        store_uniform_cubic(index - cell, p, block.weights + 4 * a);
      }
      hn::Store(to_index(offset), kIndices, offsets + p);
    }
    return hn::AllTrue(kReals, within);
  }
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
