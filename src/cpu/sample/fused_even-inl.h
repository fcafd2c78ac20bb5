// A fast path of the "rows" and "gather" kernels, which locates, weighs and contracts in one loop.
// It is for nearest, linear or cubic on uniform axes, at dense arrays of points within the grid.
// When those stages each take a whole block, reads of the table evict their rows from the L1 cache.
#if defined(KNOTWORK_CPU_FUSED_EVEN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_FUSED_EVEN_INL_H
#undef KNOTWORK_CPU_FUSED_EVEN_INL_H
#else
#define KNOTWORK_CPU_FUSED_EVEN_INL_H
#endif

#include "core/sample/even_axis.h"
#include "cpu/sample/contract-inl.h"
#include "cpu/sample/weigh_splines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

inline bool fused_even_serves(const SampleProblem& problem) {
  const auto is_dense = [&](const SampleAxis& axis) {
    const Column& column = axis.coordinates;
    return column.data && column.stride == 1 &&
           column.dtype() == problem.axes[0].coordinates.dtype();
  };
  return gives_one_dense_stream(problem) && problem.every_axis(EvenAxis::describes) &&
         (has_dense_points(problem) || problem.every_axis(is_dense));
}

template <typename T, int Rank, int Taps>
class FusedEven {
 public:
  /// Serves points from `begin` on until some are outside, or within rounding of a node or a tie,
  /// and returns where it stopped. The general path gives the same bits, so it does not matter
  /// where that takes over.
  static std::int64_t run(const SampleProblem& problem, Block& block, std::int64_t begin,
                          std::int64_t end) {
    const FusedEven kernel(problem);
    const bool is_float32 = problem.axes[0].coordinates.is_float32;
    const T* const table = problem.channel<T>(0);
    T* const out = static_cast<T*>(problem.value.data);
    const RowContraction<T, Rank, std::max(Taps, 2), 0> contraction(problem);
    alignas(64) std::int64_t offsets[kStep];

    const std::int64_t stop = end - (end - begin) % kStep;
    for (std::int64_t first = begin; first < stop; first += kStep) {
      const bool holds = is_float32 ? kernel.template weigh<float>(first, block, offsets)
                                    : kernel.template weigh<double>(first, block, offsets);
      if (!holds) return first;
      if constexpr (Taps == 1) {
#pragma GCC unroll 8
        for (int p = 0; p < kStep; ++p) out[first + p] = table[offsets[p]];
      } else if constexpr (Taps == 2) {
        contraction.template sum_step<kStep>(block, table, offsets, out + first);
      } else {
        for (int p = 0; p < kStep; p += kLanes)
          store_as(contraction.sum(block, p, table, offsets), out + first + p);
      }
    }
    return stop;
  }

 private:
  static constexpr int kStep = Taps == 4 ? 16 : 32;
  static constexpr int kLookAhead = 128;

  HWY_INLINE explicit FusedEven(const SampleProblem& problem)
      : problem_(problem), are_rows_(has_dense_points(problem)) {
    for (int a = 0; a < Rank; ++a) axes_[a] = EvenAxis(problem.axes[a].grid);
  }

  /// Points and results are touched once, so they are prefetched as non-temporal. They would
  /// otherwise push the table out of the L2 cache.
  template <typename Coordinate>
  HWY_INLINE void read(std::int64_t point, Reals* x) const {
    const auto read_from = [&]<int Columns>(Int<Columns>, int a) HWY_ATTR {
      const auto* from =
          static_cast<const Coordinate*>(problem_.axes[a].coordinates.data) + point * Columns;
      for (int byte = 0; byte < kLanes * Columns * int(sizeof(Coordinate)); byte += 64)
        prefetch<0>(from, kLookAhead * Columns * sizeof(Coordinate) + byte);
      load_points<Columns>(from, x + a);
    };
    if (Rank > 1 && are_rows_) {
      read_from(Int<Rank>{}, 0);
    } else {
#pragma GCC unroll 4
      for (int a = 0; a < Rank; ++a) read_from(Int<1>{}, a);
    }
    prefetch<0>(problem_.value.data, (point + kLookAhead) * sizeof(T));
  }

  template <typename Coordinate>
  HWY_INLINE bool weigh(std::int64_t first, Block& block, std::int64_t* offsets) const {
    auto holds = hn::FirstN(kReals, kLanes);
    for (int p = 0; p < kStep; p += kLanes) {
      Reals x[Rank], offset = all(0);
      read<Coordinate>(first + p, x);
#pragma GCC unroll 4
      for (int a = 0; a < Rank; ++a) {
        const detail::Axis& grid = problem_.axes[a].grid;
        holds = hn::And(holds, hn::And(x[a] >= all(grid.first), x[a] <= all(grid.last)));
        Reals index = (x[a] - all(grid.first)) * all(axes_[a].scale);
        if constexpr (Taps == 1) index = index + all(0.5);
        const Reals cell = hn::Min(hn::Floor(index), all(grid.cells - 1)), t = index - cell;
        offset = hn::MulAdd(cell, all(double(problem_.axes[a].cell_stride)), offset);
        if constexpr (Taps == 4) {
          store_uniform_cubic(t, p, block.weights + 4 * a);
        } else {
          holds = hn::And(holds, hn::Min(t, all(1) - t) > all(axes_[a].margin));
        }
        if constexpr (Taps == 2) {
          block.weights[2 * a].store(p, all(1) - t);
          block.weights[2 * a + 1].store(p, t);
        }
      }
      hn::Store(to_index(offset), kIndices, offsets + p);
    }
    return hn::AllTrue(kReals, holds);
  }

  const SampleProblem& problem_;
  bool are_rows_;
  EvenAxis axes_[Rank];
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
