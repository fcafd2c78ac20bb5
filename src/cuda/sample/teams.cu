// The "teams" sample kernel: cuda/sample/teams.cuh for degrees 2, 4 and 5.
#include "cuda/sample/teams.cuh"

namespace knotwork::cuda {

namespace {

/// Larger stencils are left to the "nested" kernel, to save build time.
constexpr bool is_built(int rank, int degree) {
  return degree == 2 || degree == 4 ? rank == 2 || rank == 3 : degree == 5 && rank == 2;
}

}  // namespace

bool teams_serve(const SampleProblem& problem) {
  const int degree = problem.axes[0].taps - 1;
  return is_built(problem.rank, degree) && problem.is_spline_of_degree(degree) &&
         !problem.planned.order && problem.derivatives() == 0;
}

void sample_teams(const SampleProblem& problem, Stream stream) {
  dispatch_spline<2, 3>(problem, [&]<typename T, int Rank, int Derivatives>() {
    dispatch_int<2, 4, 5>(problem.axes[0].taps - 1, [&]<int Degree>(Int<Degree>) {
      if constexpr (is_built(Rank, Degree) && Derivatives == 0)
        sample_as_teams<T, Rank, Degree, 0>(problem, stream);
    });
  });
}

}  // namespace knotwork::cuda
