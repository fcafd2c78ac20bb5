#include "cuda/staged_axes.cuh"

namespace knotwork::cuda {

namespace {

template <typename T, int Degree, bool Gradient>
__global__ void __launch_bounds__(kThreads)
    unrolled_kernel(const __grid_constant__ RankedProblem<1> problem,
                    const __grid_constant__ StagedAxes<1> staged) {
  const auto grid_of = staged.load(problem);
  for (std::int64_t index = thread_index(); index < problem.items(); index += thread_total()) {
    const SampleItem item(problem, problem.groups, index);
    detail::Stencil<T, Degree, Gradient> stencil;
    auto verdict = detail::Verdict::kCompute;
    const std::int64_t offset = problem.place(item.point, &stencil, verdict, grid_of);
    problem.serve<T>(item, offset, &stencil, verdict);
  }
}

}  // namespace

void sample_unrolled(const SampleProblem& problem, Stream stream) {
  dispatch_spline<1>(problem, [&]<typename T, int, bool Gradient>() {
    launch_staged(problem.is_multilinear() ? unrolled_kernel<T, 1, Gradient>
                                           : unrolled_kernel<T, 3, Gradient>,
                  RankedProblem<1>(problem), stream);
  });
}

}  // namespace knotwork::cuda
