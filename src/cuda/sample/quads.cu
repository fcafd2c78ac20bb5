// The "quads" sample kernel: cuda/sample/teams.cuh for cubic splines, in teams of four threads.
#include "cuda/sample/teams.cuh"

namespace knotwork::cuda {

void sample_quads(const SampleProblem& problem, Stream stream) {
  dispatch_spline<2, 3, 4>(problem, [&]<typename T, int Rank, int Derivatives>() {
    sample_as_teams<T, Rank, 3, Derivatives>(problem, stream);
  });
}

}  // namespace knotwork::cuda
