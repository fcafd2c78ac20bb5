// The "pairs" sample kernel: cuda/sample/teams.cuh for linear splines, in teams of two threads.
#include "cuda/sample/teams.cuh"

namespace knotwork::cuda {

void sample_pairs(const SampleProblem& problem, Stream stream) {
  dispatch_spline<2, 3, 4, 5, kMaxPairedRank>(
      problem, [&]<typename T, int Rank, int Derivatives>() {
        if constexpr (Derivatives <= (Rank <= kMaxTunedRank ? 1 : 0))
          sample_as_teams<T, Rank, 1, Derivatives>(problem, stream);
      });
}

}  // namespace knotwork::cuda
