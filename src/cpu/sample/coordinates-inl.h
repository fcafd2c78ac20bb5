// Reads the coordinates of a block of points into rows of float64.
#if defined(KNOTWORK_CPU_COORDINATES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_COORDINATES_INL_H
#undef KNOTWORK_CPU_COORDINATES_INL_H
#else
#define KNOTWORK_CPU_COORDINATES_INL_H
#endif

#include "cpu/sample/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// Reads `Columns` coordinates that lie side by side, from points that follow one another.
template <int Columns, typename T>
HWY_INLINE void read_adjacent(const T* first, int count, Row* x) {
  int p = 0;
  for (; p + kLanes <= count; p += kLanes) {
    // Points are read in bursts, which the processor's own prefetcher does not run ahead of.
    for (int byte = 0; byte < kLanes * Columns * int(sizeof(T)); byte += 64) {
      prefetch<0>(first + p * Columns, 2 * kBlock * Columns * sizeof(T) + byte);
    }
    Reals columns[Columns];
    load_points<Columns>(first + p * Columns, columns);
    for (int a = 0; a < Columns; ++a) x[a].store(p, columns[a]);
  }
  for (int i = p * Columns; i < count * Columns; ++i) x[i % Columns].of[i / Columns] = first[i];
}

/// Reads axis `a`, with any others that share its array, and returns how many that was.
template <typename T>
HWY_INLINE int read_axes(const SampleProblem& problem, int a, std::int64_t first, int count,
                         Block& block) {
  const Column& column = problem.axes[a].coordinates;
  const T* start = static_cast<const T*>(column.data) + first * column.stride;
  Row* x = block.coordinates + a;
  switch (adjacent_axes(problem, a)) {
    case 1: read_adjacent<1>(start, count, x); return 1;
    case 2: read_adjacent<2>(start, count, x); return 2;
    case 3: read_adjacent<3>(start, count, x); return 3;
    case 4: read_adjacent<4>(start, count, x); return 4;
    default:
      for (int p = 0; p < count; ++p) x->of[p] = start[p * column.stride];
      return 1;
  }
}

inline void read_coordinates(const SampleProblem& problem, std::int64_t first, int count,
                             Block& block) {
  for (int a = 0; a < problem.rank;) {
    const Column& column = problem.axes[a].coordinates;
    if (!column.data) {
      block.coordinates[a++].fill(count, column.constant);
    } else if (column.is_float32) {
      a += read_axes<float>(problem, a, first, count, block);
    } else {
      a += read_axes<double>(problem, a, first, count, block);
    }
  }
  block.resize(count, problem.rank);
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
