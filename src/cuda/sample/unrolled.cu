// The "unrolled" sample kernel: small stencils, a thread to a result.
#include "cuda/sample/staged_axes.cuh"

namespace knotwork::cuda {

namespace {

template <typename T, int Rank, int Degree, int Derivatives>
__global__ void __launch_bounds__(kThreads)
    unrolled_kernel(const __grid_constant__ RankedProblem<Rank> problem,
                    const __grid_constant__ StagedAxes<Rank> staged) {
  const auto grid_of = staged.load(problem);
  problem.for_each_item([&](const SampleItem& item, const Coordinate* x, bool exists) {
    detail::Stencil<T, Degree, Derivatives> stencils[Rank];
    auto verdict = detail::Verdict::kCompute;
    const std::int64_t offset = problem.place(x, stencils, verdict, grid_of);
    if (exists) problem.template serve<T>(item, offset, stencils, verdict);
  });
}

constexpr bool is_built(int rank, int degree, int derivatives) {
  if (derivatives > 0) return rank == 1 && (degree == 1 || degree == 3);
  return degree <= 5 && rank <= (degree == 0 ? kMaxPairedRank : degree == 1 ? 3 : 1);
}

int degree_of(const SampleProblem& problem) {
  return problem.is_multilinear() ? 1 : problem.axes[0].taps - 1;
}

}  // namespace

bool unrolled_serves(const SampleProblem& problem) {
  const int degree = degree_of(problem);
  const bool has_gradient = problem.gradient.data != nullptr;
  // The derivative of a nearest table is zero even at a NaN, which a weight of zero would not give.
  const bool is_derivative =
      !problem.every_axis([](const SampleAxis& axis) { return axis.order == 0; });
  return !problem.planned.order && is_built(problem.rank, degree, problem.derivatives()) &&
         (problem.is_multilinear() || problem.is_spline_of_degree(degree)) &&
         !(problem.skips_nan && has_gradient) && !(degree == 0 && is_derivative);
}

bool unrolled_pays(const SampleProblem& problem) {
  if (problem.rank == 1 || problem.is_nearest()) return true;
  // Once the table outgrows the L1 cache, "pairs" wins: it takes more instructions, but touches
  // fewer cache lines.
  constexpr std::int64_t kCachedBytes = 288 << 10;
  const SampleAxis& outer = problem.axes[0];
  return outer.grid.cells * std::abs(outer.cell_stride) * problem.dtype.bytes <= kCachedBytes;
}

void sample_unrolled(const SampleProblem& problem, Stream stream) {
  dispatch_spline<1, 2, 3, 4, 5, 6>(problem, [&]<typename T, int Rank, int Derivatives>() {
    dispatch_int<0, 1, 2, 3, 4, 5>(degree_of(problem), [&]<int Degree>(Int<Degree>) {
      if constexpr (is_built(Rank, Degree, Derivatives))
        launch_staged(unrolled_kernel<T, Rank, Degree, Derivatives>, RankedProblem<Rank>(problem),
                      stream);
    });
  });
}

}  // namespace knotwork::cuda
