// A gather costs as many cycles as the cache lines that a warp touches. So each thread weighs its
// own point, and then four neighbours read each other's points in turn, a tap of the last axis
// each.
#include "cuda/sample.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kQuad = 4;

template <typename T, bool Gradient>
__device__ __forceinline__ detail::Stencil<T, 3, Gradient> stencil_of(
    int owner, const detail::Stencil<T, 3, Gradient>& own) {
  detail::Stencil<T, 3, Gradient> result;
#pragma unroll
  for (int j = 0; j < kQuad; ++j) {
    result.weights[j] = __shfl_sync(kAllLanes, own.weights[j], owner, kQuad);
    if constexpr (Gradient) result.slopes[j] = __shfl_sync(kAllLanes, own.slopes[j], owner, kQuad);
  }
  return result;
}

/// Afterwards, item j of lane i is what item i of lane j was.
template <typename Jet>
__device__ __forceinline__ void transpose_within_quad(Jet (&items)[kQuad]) {
#pragma unroll
  for (int bit = 1; bit < kQuad; bit *= 2) {
    const bool upper = threadIdx.x & bit;
#pragma unroll
    for (int j = 0; j < kQuad; ++j) {
      if (j & bit) continue;
#pragma unroll
      for (int term = 0; term < int(std::extent_v<decltype(Jet::terms)>); ++term) {
        auto &low = items[j].terms[term], &high = items[j | bit].terms[term];
        const auto received = __shfl_xor_sync(kAllLanes, upper ? low : high, bit);
        low = upper ? received : low;
        high = upper ? high : received;
      }
    }
  }
}

template <typename T, int Rank, bool Gradient>
__global__ void __launch_bounds__(kThreads)
    quads_kernel(const __grid_constant__ RankedProblem<Rank> problem) {
  constexpr int kOuter = Rank - 1;
  std::int64_t strides[Rank];
#pragma unroll
  for (int a = 0; a < Rank; ++a) strides[a] = problem.axes[a].tap_stride;
  const T* own_tap =
      static_cast<const T*>(problem.coefficients) + threadIdx.x % kQuad * strides[kOuter];
  const std::int64_t items = problem.items();

  for (std::int64_t index = thread_index(); index - threadIdx.x % kWarp < items;
       index += thread_total()) {
    const SampleItem item(problem, index < items ? index : items - 1);
    detail::Stencil<T, 3, Gradient> own[Rank];
    auto verdict = detail::Verdict::kCompute;
    const std::int64_t offset = problem.place(item, own, verdict);

    detail::Jet<T, Gradient ? kOuter : 0> partial[kQuad];
#pragma unroll
    for (int owner = 0; owner < kQuad; ++owner) {
      detail::Stencil<T, 3, Gradient> theirs[kOuter];
#pragma unroll
      for (int a = 0; a < kOuter; ++a) theirs[a] = stencil_of(owner, own[a]);
      const T* first = own_tap + __shfl_sync(kAllLanes, offset, owner, kQuad);
      partial[owner] = detail::contract<kOuter>(first, strides, theirs);
    }
    transpose_within_quad(partial);

    detail::Jet<T, Gradient ? Rank : 0> jet;
#pragma unroll
    for (int term = 0; term < (Gradient ? Rank : 1); ++term) {
      jet.terms[term] =
          detail::weighted_sum(own[kOuter].weights, [&](int j) { return partial[j].terms[term]; });
    }
    if constexpr (Gradient) {
      jet.terms[Rank] =
          detail::weighted_sum(own[kOuter].slopes, [&](int j) { return partial[j].terms[0]; });
    }
    if (index < items) problem.write(item.point, item.channel, verdict, jet);
  }
}

}  // namespace

void sample_quads(const SampleProblem& problem, Stream stream) {
  dispatch_spline<2, 3, 4>(problem, [&]<typename T, int Rank, bool Gradient>() {
    const RankedProblem<Rank> ranked(problem);
    launch(quads_kernel<T, Rank, Gradient>, thread_per_item(ranked.items()), stream, ranked);
  });
}

}  // namespace knotwork::cuda
