// The "even" sample kernel. Nearest and linear tables on uniform axes take so little work that
// loading the coordinates is the bottleneck. So a thread loads several points at once, and places
// them with no branch. The few that this cannot place, such as those within rounding of a node or a
// tie, are then redone by the general code.
#include "cuda/sample/teams.cuh"

namespace knotwork::cuda {

namespace {

constexpr int most_axes(int degree) { return degree == 0 ? 6 : 3; }

/// A bilinear table is 8% faster with more threads, and fewer points for each.
constexpr int resident_blocks(int rank, int degree) { return rank == 2 && degree == 1 ? 6 : 4; }

/// As many as the registers hold.
template <typename T, int Rank, int Degree>
constexpr int kPointsPerThread = ((Degree == 0 ? Rank <= 3 : Rank * sizeof(T) <= 8) ? 4 : 2) /
                                 (resident_blocks(Rank, Degree) > 4 ? 2 : 1);

template <typename T, int Rank, int Degree>
struct EvenPoint {
  detail::Stencil<T, Degree> stencils[Rank];
  int offset;
  bool is_placed, is_filled;

  __device__ __forceinline__ void place(const RankedProblem<Rank>& problem, const Coordinate* x) {
    int cell[Rank];
    is_filled = false;
    unsigned unplaced = problem.place_evenly(x, stencils, cell);
    if (unplaced != 0) unplaced &= ~place_outside(problem, x, cell);
    is_placed = unplaced == 0;
    offset = 0;
#pragma unroll
    for (int a = 0; a < Rank; ++a)
      offset += (is_placed && !is_filled ? cell[a] : 0) * int(problem.axes[a].cell_stride);
  }

 private:
  /// A coordinate that is filled or clamped is placed in the end cell, with all its weight at the
  /// end. Returns a bit for each such axis.
  __device__ __forceinline__ unsigned place_outside(const RankedProblem<Rank>& problem,
                                                    const Coordinate* given, int* cell) {
    unsigned placed = 0;
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const detail::Axis& grid = problem.axes[a].grid;
      const double x = problem.exact(given[a]);
      const bool fills = grid.outside == Outside::kFill;
      const bool ends = grid.period == 0 && (fills || grid.outside == Outside::kClamp);
      const bool is_before = x<grid.low, is_after = x> grid.high;
      if (!(ends & (is_before | is_after))) continue;
      placed |= 1U << a;
      is_filled |= fills;
      cell[a] = is_before ? 0 : grid.cells - 1;
      stencils[a].weigh_evenly(T(is_after), T(is_before), 0);
    }
    return placed;
  }
};

template <typename T, int Rank, int Degree>
__global__ void __launch_bounds__(kThreads,
                                  at_most_resident(resident_blocks(Rank, Degree), kThreads))
    even_kernel(const __grid_constant__ RankedProblem<Rank> problem) {
  constexpr int kPoints = kPointsPerThread<T, Rank, Degree>;
  let_next_kernel_start();
  const unsigned first = blockIdx.x * kThreads * kPoints + threadIdx.x;
  const auto count = unsigned(problem.points);
  const T* const table = problem.template channel<T>(0);
  unsigned indices[kPoints];
#pragma unroll
  for (int k = 0; k < kPoints; ++k) indices[k] = min(first + k * kThreads, count - 1);
  std::int64_t strides[Rank];
  problem.get_strides(strides);
  wait_for_previous_kernel();
  Coordinate x[kPoints][Rank];
  problem.read(indices, x);

  EvenPoint<T, Rank, Degree> points[kPoints];
#pragma unroll
  for (int k = 0; k < kPoints; ++k) points[k].place(problem, x[k]);
  T results[kPoints];
#pragma unroll
  for (int k = 0; k < kPoints; ++k) {
    const auto& [stencils, offset, is_placed, is_filled] = points[k];
    if constexpr (Rank > 1 && Degree == 1) {
      results[k] = contract_as_team<Rank>(table, offset, strides, stencils).terms[0];
    } else {
      results[k] = contract<Rank>(table + offset, strides, stencils).terms[0];
    }
  }
  unsigned unplaced = 0;
#pragma unroll
  for (int k = 0; k < kPoints; ++k) {
    if (first + k * kThreads >= count) break;
    unplaced |= unsigned{!points[k].is_placed} << k;
    if (points[k].is_placed)
      problem.value.template at<T>(indices[k], 0) =
          points[k].is_filled ? problem.template in<T>(problem.fill, problem.float_fill)
                              : results[k];
  }

#pragma unroll 1
  for (; unplaced != 0; unplaced &= unplaced - 1) {
    const unsigned point = first + (__ffs(unplaced) - 1) * kThreads;
    Coordinate again[1][Rank];
    problem.read({point}, again);
    detail::Stencil<T, Degree> stencils[Rank];
    auto verdict = detail::Verdict::kCompute;
    const std::int64_t offset = problem.place(again[0], stencils, verdict, problem.own_grids());
    problem.write(point, 0, verdict, contract<Rank>(table + offset, strides, stencils));
  }
}

}  // namespace

bool even_serves(const SampleProblem& problem) {
  const int degree = problem.axes[0].taps - 1;
  if (problem.rank > most_axes(degree) || problem.channels != 1 || problem.points >= INT32_MAX ||
      problem.planned.order || problem.gradient.data || problem.skips_nan) {
    return false;
  }
  return degree <= 1 && problem.is_spline_of_degree(degree) &&
         problem.every_axis([&](const SampleAxis& axis) {
           return is_even(problem, axis) &&
                  axis.grid.cells * std::abs(axis.cell_stride) < INT32_MAX / problem.rank;
         });
}

bool even_pays(const SampleProblem& problem) {
  constexpr std::int64_t kLeastPoints = 1 << 17;
  return problem.points >= kLeastPoints;
}

void sample_even(const SampleProblem& problem, Stream stream) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    dispatch_int<1, 2, 3, 4, 5, 6>(problem.rank, [&]<int Rank>(Int<Rank>) {
      dispatch_int<0, 1>(problem.axes[0].taps - 1, [&]<int Degree>(Int<Degree>) {
        if constexpr (Rank <= most_axes(Degree)) {
          const std::int64_t blocks =
              ceil_div(problem.points, kThreads * kPointsPerThread<T, Rank, Degree>);
          launch(even_kernel<T, Rank, Degree>,
                 {dim3(unsigned(blocks)), kThreads, 0, can_start_early()}, stream,
                 RankedProblem<Rank>(problem));
        }
      });
    });
  });
}

}  // namespace knotwork::cuda
