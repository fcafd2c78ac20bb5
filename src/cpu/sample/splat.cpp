// The splat engine on the CPU. Each thread owns a slab of the coefficients, so it needs no atomics.
#include "core/sample/splat.h"

#include "core/dispatch.h"
#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

/// The taps of one slot, where every axis has `Taps` of them. Like `SplatProblem::for_each_tap`.
template <int Rank, int Taps>
class UnrolledStencil {
 public:
  explicit UnrolledStencil(const SplatProblem& problem) : planned_(problem.planned) {
    std::copy_n(problem.extents, Rank, extents_);
  }

  static bool serves(const SplatProblem& problem) {
    return std::count(problem.taps, problem.taps + Rank, Taps) == Rank;
  }

  template <typename Add>
  [[gnu::always_inline]] void for_each_tap(std::int64_t slot, int low, int high, Add add) const {
    double weights[Rank][Taps];
    int cells[Rank];
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) {
      cells[a] = planned_.cell(a, slot);
      KNOTWORK_UNROLL_ALL
      for (int j = 0; j < Taps; ++j) {
        weights[a][j] = planned_.weight(a * PlannedPoints::rows(Taps), Taps, slot, j);
        if (a == 0 && (cells[0] + j < low || cells[0] + j >= high)) weights[a][j] = 0;
      }
    }
    visit<0>(weights, cells, 0, 1, add);
  }

 private:
  template <int Axis, typename Add>
  [[gnu::always_inline]] void visit(const double (&weights)[Rank][Taps], const int* cells,
                                    std::int64_t node, double product, Add add) const {
    if constexpr (Axis == Rank) {
      add(node, product);
    } else {
#pragma GCC unroll 2
      for (int j = 0; j < Taps; ++j) {
        if (weights[Axis][j] == 0) continue;
        visit<Axis + 1>(weights, cells, node * extents_[Axis] + cells[Axis] + j,
                        product * weights[Axis][j], add);
      }
    }
  }

  PlannedPoints planned_;
  int extents_[Rank];
};

/// Adds to the nodes whose index on the first axis is in [low, high).
template <typename Stencil>
void splat_slab(const SplatProblem& problem, int low, int high) {
  constexpr int kLookAhead = 16;
  const auto first_slot = [&](int cell) {
    return std::lower_bound(problem.planned.cells, problem.planned.cells + problem.points, cell) -
           problem.planned.cells;
  };
  const std::int64_t channels = problem.channels,
                     begin = first_slot(std::max(low - problem.taps[0] + 1, 0)),
                     end = first_slot(std::min(high, problem.cells[0]));
  const Stencil stencil(problem);
  const std::int64_t unchecked = grain_for(double(problem.stencil_size() * channels)).items;
  const std::int64_t first_node = problem.slab_begin * problem.slice(problem.extents);
  const auto add_all = [&]<typename T>(const T* cotangent, auto count) {
    const auto cotangent_of = [&](std::int64_t slot) {
      return cotangent + problem.planned.order[slot] * std::int64_t{count};
    };
    for (std::int64_t slot = begin, due = begin + unchecked; slot < end; ++slot) {
      if (slot == due) [[unlikely]] {
        check_interrupt();
        due += unchecked;
      }
      __builtin_prefetch(cotangent_of(std::min(slot + kLookAhead, end - 1)));
      const T* const given = cotangent_of(slot);
      stencil.for_each_tap(slot, low, high, [&](std::int64_t node, double weight) {
        double* __restrict const sums = problem.coefficients + (node - first_node) * count;
        for (std::int64_t c = 0; c < count; ++c) sums[c] += weight * given[c];
      });
    }
  };
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    const T* const cotangent = static_cast<const T*>(problem.cotangent);
    channels == 1 ? add_all(cotangent, Int<1>{}) : add_all(cotangent, channels);
  });
}

using SlabKernel = void (*)(const SplatProblem&, int, int);

SlabKernel choose_kernel(const SplatProblem& problem) {
  SlabKernel kernel = splat_slab<SplatProblem>;
  dispatch_int<1, 2, 3>(problem.rank, [&]<int Rank>(Int<Rank>) {
    dispatch_int<2, 4>(problem.taps[0], [&]<int Taps>(Int<Taps>) {
      using Stencil = UnrolledStencil<Rank, Taps>;
      if (Stencil::serves(problem)) kernel = splat_slab<Stencil>;
    });
  });
  return kernel;
}

}  // namespace

// A node belongs to one thread, and gets its terms in the same order however the slabs are cut.
template <>
void run(const SplatProblem& problem) {
  const SlabKernel kernel = choose_kernel(problem);
  const int extent = problem.slab_end - problem.slab_begin;
  const double work = double(problem.points) * double(problem.stencil_size() * problem.channels);
  const Grain grain{
      std::max<std::int64_t>(grain_for(work / problem.extents[0]).items, problem.taps[0])};
  parallel_for(extent, grain, [&](std::int64_t low, std::int64_t high) {
    kernel(problem, problem.slab_begin + int(low), problem.slab_begin + int(high));
  });
}

template <>
void run(const FindCellStarts& routine) {
  for_each(routine.items(), 32, routine);
}
template <>
void run(const SumChunks& routine) {
  for_each(routine.items(), double(routine.chunk), routine);
}
template <>
void run(const GatherSplat& routine) {
  for_each(routine.items(), 8.0 * double(routine.stencil_size()), routine);
}

}  // namespace knotwork::cpu
