// What the "pairs", "quads" and "teams" kernels share. A gather costs as many cycles as the cache
// lines that a CUDA warp touches. So each thread weighs its own point, and then a team of adjacent
// lanes reads its members' points one by one, with a tap of the last axis in each lane.
#pragma once

#include <bit>

#include "cuda/sample/sample.cuh"
#include "cuda/sample/staged_axes.cuh"

namespace knotwork::cuda {

/// Any lanes beyond the taps read the last one again.
template <int Degree>
inline constexpr int kTeamSize = int(std::bit_ceil(unsigned{Degree + 1}));

template <typename T, int Degree, int Derivatives>
__device__ __forceinline__ detail::Stencil<T, Degree, Derivatives> stencil_of(
    int owner, const detail::Stencil<T, Degree, Derivatives>& own) {
  constexpr int kTeam = kTeamSize<Degree>;
  detail::Stencil<T, Degree, Derivatives> result;
#pragma unroll
  for (int n = 0; n <= Derivatives; ++n) {
#pragma unroll
    for (int j = 0; j <= Degree; ++j)
      result.weights[n][j] = __shfl_sync(kAllLanes, own.weights[n][j], owner, kTeam);
  }
  return result;
}

/// Afterwards, item j of lane i is what item i of lane j was.
template <typename Jet, int Team>
__device__ __forceinline__ void transpose_within_team(Jet (&items)[Team]) {
#pragma unroll
  for (int bit = 1; bit < Team; bit *= 2) {
    const bool upper = threadIdx.x & bit;
#pragma unroll
    for (int j = 0; j < Team; ++j) {
      if (j & bit) continue;
#pragma unroll
      for (int term = 0; term < Jet::kTerms; ++term) {
        auto &low = items[j].terms[term], &high = items[j | bit].terms[term];
        const auto received = __shfl_xor_sync(kAllLanes, upper ? low : high, bit);
        low = upper ? received : low;
        high = upper ? high : received;
      }
    }
  }
}

/// Whether the CUDA warp's points come in runs that share a cell, and so touch few cache lines even
/// without teams.
__device__ __forceinline__ bool has_few_cells(std::int64_t offset) {
  const bool is_new = int(offset) != __shfl_up_sync(kAllLanes, int(offset), 1);
  return __popc(__ballot_sync(kAllLanes, is_new)) < 4;
}

/// The whole CUDA warp must take part. Each thread gets the result for its own offset and stencils.
template <int Rank, typename T, int Degree, int Derivatives>
__device__ __forceinline__ detail::Jet<T, Rank, Derivatives> contract_as_team(
    const T* table, std::int64_t offset, const std::int64_t* strides,
    const detail::Stencil<T, Degree, Derivatives>* own) {
  constexpr int kOuter = Rank - 1, kTeam = kTeamSize<Degree>;
  const T* const own_tap = table + min(int(threadIdx.x % kTeam), Degree) * strides[kOuter];
  detail::Jet<T, kOuter, Derivatives> partial[kTeam];
  // Only in this case do a team's shuffles cost more than the loads that they save. Both ways add
  // in the same order.
  if (Rank == 2 && Degree > 1 && has_few_cells(offset)) {
#pragma unroll
    for (int j = 0; j <= Degree; ++j)
      partial[j] = contract<kOuter>(table + j * strides[kOuter] + offset, strides, own);
  } else {
#pragma unroll
    for (int owner = 0; owner < kTeam; ++owner) {
      detail::Stencil<T, Degree, Derivatives> theirs[kOuter];
#pragma unroll
      for (int a = 0; a < kOuter; ++a) theirs[a] = stencil_of(owner, own[a]);
      partial[owner] =
          contract<kOuter>(own_tap + __shfl_sync(kAllLanes, offset, owner, kTeam), strides, theirs);
    }
    transpose_within_team(partial);
  }
  return detail::sum_along<kOuter, Rank>(own[kOuter], partial);
}

template <typename T, int Rank, int Degree, int Derivatives>
__global__ void __launch_bounds__(kThreads)
    teams_kernel(const __grid_constant__ RankedProblem<Rank> problem,
                 const __grid_constant__ StagedAxes<Rank> staged) {
  const auto grid_of = staged.load(problem);
  const T* const table = problem.template channel<T>(0);
  std::int64_t strides[Rank];
  problem.get_strides(strides);

  problem.for_each_item([&](const SampleItem& item, const Coordinate* x, bool exists) {
    detail::Stencil<T, Degree, Derivatives> own[Rank];
    auto verdict = detail::Verdict::kCompute;
    const std::int64_t cell = problem.place(x, own, verdict, grid_of);
#pragma unroll 1
    for (int k = 0; k < problem.channels_per_thread; ++k) {
      const std::int64_t channel = item.channel + k * problem.groups;
      const bool is_wanted = exists && channel < problem.channels;
      const std::int64_t offset = cell + (is_wanted ? channel : 0) * problem.channel_stride;
      auto jet = contract_as_team<Rank>(table, offset, strides, own);
      problem.skip_holes(table + offset, own, jet);
      if (is_wanted) problem.write(item.point, channel, verdict, jet);
    }
  });
}

template <typename T, int Rank, int Degree, int Derivatives>
void sample_as_teams(const SampleProblem& problem, Stream stream) {
  launch_staged(teams_kernel<T, Rank, Degree, Derivatives>, RankedProblem<Rank>(problem), stream);
}

}  // namespace knotwork::cuda
