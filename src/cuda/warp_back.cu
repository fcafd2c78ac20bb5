#include "core/warp_point.h"
#include "cuda/atomic_sums.cuh"
#include "cuda/elements.cuh"
#include "cuda/warp.cuh"

namespace knotwork::cuda {

namespace {

/// Calls `launch_pass(problem, sums)` as often as the sums need, asking for the slopes once.
template <typename Real, typename LaunchPass>
void in_passes(WarpBackProblem problem, Stream stream, LaunchPass launch_pass) {
  sum_atomically(static_cast<Real*>(problem.sums.data), problem.sum_count,
                 double(problem.point_count()) * problem.stencil_size(),
                 problem.wants_sums && problem.is_repeatable, stream,
                 [&](const AtomicSums<Real>& sums) {
                   launch_pass(problem, sums);
                   problem.wants_slopes = false;
                 });
}

template <typename Real>
struct BackPortably : WarpBackProblem {
  AtomicSums<Real> adder;

  __device__ void operator()(std::int64_t index) const {
    WarpPoint point(*this, index);
    if (wants_slopes) point.write_slopes(*this);
    if (wants_sums) adder.take([&](auto add) { point.scatter(*this, add); });
  }
};

template <typename Real, int Rank, int Taps>
__global__ void __launch_bounds__(kThreads)
    back_unrolled(const __grid_constant__ WarpBackProblem problem,
                  const __grid_constant__ Bricks bricks, const AtomicSums<Real> sums) {
  bricks.for_each(problem, [&](const Bricks::Item& item) {
    const WarpStencil<Real, Rank, Taps, true> stencil(problem, item.index, item.field);
    Real slopes[Rank] = {};
#pragma unroll 1
    for (std::int64_t c = item.first_channel; c < item.end_channel && stencil.has_taps();
         c += bricks.team()) {
      const Real given = static_cast<const Real*>(
          problem.output.data)[item.output + c * problem.output.channel_stride];
      if (problem.wants_slopes) {
        const auto terms = stencil.differentiate(static_cast<const Real*>(problem.input.data) +
                                                 problem.input.offset(item.batch, c));
#pragma unroll
        for (int a = 0; a < Rank; ++a) slopes[a] += given * terms.of[a];
      }
      if (!problem.wants_sums) continue;
      const std::int64_t image = problem.sums.offset(item.batch, c);
      sums.take([&](auto add) {
        stencil.scatter(given, [&](int offset, Real term) { add(image + offset, term); });
      });
    }
    if (!problem.wants_slopes) return;

    const unsigned first_lane = threadIdx.x % kWarp & -bricks.team();
    const unsigned team = kAllLanes >> (kWarp - bricks.team()) << first_lane;
    for (int gap = bricks.team() / 2; gap > 0; gap /= 2) {
#pragma unroll
      for (Real& slope : slopes) slope += __shfl_xor_sync(team, slope, gap);
    }
    if (item.first_channel == 0) stencil.write_slopes(problem, item.batch, item.slope, slopes);
  });
}

}  // namespace

void warp_back_portable(const WarpBackProblem& problem, Stream stream) {
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    in_passes<Real>(problem, stream, [&](const WarpBackProblem& pass, AtomicSums<Real> sums) {
      for_each(pass.batches * pass.point_count(), BackPortably<Real>{pass, sums}, stream);
    });
  });
}

void warp_back_unrolled(const WarpBackProblem& problem, Stream stream) {
  dispatch_warp_back(problem, [&]<typename Real, int Rank, int Taps>() {
    in_passes<Real>(problem, stream, [&](const WarpBackProblem& pass, AtomicSums<Real> sums) {
      const Bricks bricks(pass, !pass.wants_slopes);
      launch(back_unrolled<Real, Rank, Taps>, bricks.shape(), stream, pass, bricks, sums);
    });
  });
}

}  // namespace knotwork::cuda
