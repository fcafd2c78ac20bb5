// A fast path of the "rows" kernel, which does the commonest table in one loop: linear on uneven
// axes, at a dense array of points within its grid. The table's cache misses then overlap with the
// search for the next points.
#if defined(KNOTWORK_CPU_FUSED_LINEAR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_FUSED_LINEAR_INL_H
#undef KNOTWORK_CPU_FUSED_LINEAR_INL_H
#else
#define KNOTWORK_CPU_FUSED_LINEAR_INL_H
#endif

#include <cstring>

#include "cpu/sample/contract-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

inline bool fused_linear_serves(const SampleProblem& problem) {
  const auto has_short_buckets = [](const SampleAxis& axis) {
    return axis.grid.nodes && axis.grid.widest_bucket <= 2 && !axis.grid.is_log && axis.order == 0;
  };
  return gives_one_dense_stream(problem) && has_dense_points(problem) &&
         problem.every_axis(has_short_buckets);
}

template <typename T, int Rank>
class FusedLinear {
 public:
  /// Serves points from `begin` on until some are outside or at a node, and returns where it
  /// stopped. The general path gives the same bits.
  static std::int64_t run(const SampleProblem& problem, Block& block, std::int64_t begin,
                          std::int64_t end) {
    const Column& column = problem.axes[0].coordinates;
    const RowContraction<T, Rank, 2, 0> contraction(problem);
    const T* const table = problem.channel<T>(0);
    T* const out = static_cast<T*>(problem.value.data);
    Step step;
    const std::int64_t stop = end - (end - begin) % kStep;
    for (std::int64_t first = begin; first < stop; first += kStep) {
      const bool within = column.is_float32 ? step.template read<float>(problem, first)
                                            : step.template read<double>(problem, first);
      if (!within) return first;
      step.search(problem, contraction, table);
      if (!step.weigh(block)) return first;
      contraction.template sum_step<kStep>(block, table, step.offsets, out + first);
    }
    return stop;
  }

 private:
  static constexpr int kStep = 32;

  struct alignas(64) Step {
    double x[Rank][kStep];
    /// The two ends of each point's cell.
    double ends[Rank][2 * kStep];
    std::int64_t offsets[kStep];
    int buckets[Rank][kStep];

    /// Returns whether every point is short of the last nodes, and not before the first.
    template <typename Coordinate>
    HWY_INLINE bool read(const SampleProblem& problem, std::int64_t first) {
      constexpr int kLookAhead = 128;
      const auto* points =
          static_cast<const Coordinate*>(problem.axes[0].coordinates.data) + first * Rank;
      const hn::Rebind<std::int32_t, decltype(kReals)> ints;
      auto within = hn::FirstN(kReals, kLanes);
      for (int p = 0; p < kStep; p += kLanes) {
        for (int byte = 0; byte < kLanes * Rank * int(sizeof(Coordinate)); byte += 64) {
          prefetch<0>(points + p * Rank, kLookAhead * Rank * sizeof(Coordinate) + byte);
        }
        prefetch<0>(problem.value.data, (first + p + kLookAhead) * sizeof(T));
        Reals given[Rank];
        load_points<Rank>(points + p * Rank, given);
#pragma GCC unroll 4
        for (int a = 0; a < Rank; ++a) {
          const detail::Axis& grid = problem.axes[a].grid;
          within = hn::And(within, hn::And(given[a] >= all(grid.first), given[a] < all(grid.last)));
          const Reals scaled = (given[a] - all(grid.first)) * all(grid.scale);
          hn::Store(given[a], kReals, x[a] + p);
          hn::Store(hn::DemoteTo(ints, hn::Min(scaled, all(grid.bucket_count - 1))), ints,
                    buckets[a] + p);
        }
      }
      return hn::AllTrue(kReals, within);
    }

    HWY_INLINE void search(const SampleProblem& problem,
                           const RowContraction<T, Rank, 2, 0>& contraction, const T* table) {
      const double* nodes[Rank];
      const int* starts[Rank];
      std::int64_t strides[Rank];
      for (int a = 0; a < Rank; ++a) {
        nodes[a] = problem.axes[a].grid.nodes;
        starts[a] = problem.axes[a].grid.buckets;
        strides[a] = problem.axes[a].cell_stride;
      }
      for (int p = 0; p < kStep; ++p) {
        std::int64_t offset = 0;
#pragma GCC unroll 4
        for (int a = 0; a < Rank; ++a) {
          std::int64_t cell = starts[a][buckets[a][p]];
          cell += nodes[a][cell + 1] <= x[a][p];
          std::memcpy(ends[a] + 2 * p, nodes[a] + cell, 2 * sizeof(double));
          offset += cell * strides[a];
        }
        offsets[p] = offset;
        contraction.template fetch<0>(table + offset);
      }
    }

    /// Returns whether no weight is zero.
    HWY_INLINE bool weigh(Block& block) const {
      Reals smallest = all(1);
      for (int a = 0; a < Rank; ++a) {
        for (int p = 0; p < kStep; p += kLanes) {
          Reals end[2];
          load_interleaved<2>(kReals, ends[a] + 2 * p, end);
          const Reals t = (hn::Load(kReals, x[a] + p) - end[0]) / (end[1] - end[0]), s = all(1) - t;
          block.weights[2 * a].store(p, s);
          block.weights[2 * a + 1].store(p, t);
          smallest = hn::Min(smallest, t * s);
        }
      }
      return hn::AllTrue(kReals, smallest > all(0));
    }
  };
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
