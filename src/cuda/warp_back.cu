// The two gradients have a kernel each. One kernel for both reads the grid only once, but runs out
// of registers and is slower.
#include "core/warp_point.h"
#include "cuda/warp_grid.cuh"
#include "cuda/warp_window.cuh"

namespace knotwork::cuda {

namespace {

template <typename Real, typename LaunchPass>
void sum_in_passes(const WarpBackProblem& problem, Stream stream, LaunchPass launch_pass) {
  sum_atomically(static_cast<Real*>(problem.sums.data), problem.sum_count,
                 double(problem.point_count()) * problem.stencil_size(), problem.is_repeatable,
                 stream, launch_pass);
}

struct SlopesPortably : WarpBackProblem {
  __device__ void operator()(std::int64_t index) const {
    WarpPoint(*this, index).write_slopes(*this);
  }
};

template <typename Real>
struct ScatterPortably : WarpBackProblem {
  AtomicSums<Real> adder;

  __device__ void operator()(std::int64_t index) const {
    const WarpPoint point(*this, index);
    adder.take([&](auto add) { point.scatter(*this, add); });
  }
};

template <typename Real, int Rank, typename Rule>
__global__ void __launch_bounds__(kThreads)
    slopes(const __grid_constant__ WarpBackProblem problem, const __grid_constant__ Bricks bricks,
           const __grid_constant__ Rule rule) {
  const Bricks::Item first = bricks.first_item(problem);
  const int channels = opaque(Rule::kTaps > 1 ? bricks.channels_of(first) : 0);
  const Real* const images = opaque(static_cast<const Real*>(problem.input.data) +
                                    problem.input.offset(first.batch, first.first_channel));
  const Real* const cotangent = opaque(static_cast<const Real*>(problem.output.data) +
                                       first.first_channel * problem.output.channel_stride);
  Real* const out =
      opaque(static_cast<Real*>(problem.slopes.data) + problem.slopes.offset(first.batch, 0));
  const bool is_writer = first.first_channel == 0;
  rule.template march<true>(
      problem, bricks, first, [&](const Bricks::Item& item, const auto& stencil) {
        Real sums[Rank] = {};
        const Real *image = images, *given = cotangent + item.output;
#pragma unroll 1
        for (int c = stencil.has_taps() ? channels : 0; c > 0; --c) {
          const Real weight = __ldg(given);
          const auto terms = stencil.differentiate(image);
#pragma unroll
          for (int a = 0; a < Rank; ++a) sums[a] += weight * terms.of[a];
          image += bricks.image_step, given += bricks.result_step;
        }
#pragma unroll 1
        for (int gap = bricks.team() / 2; gap > 0; gap /= 2) {
          const unsigned team = kAllLanes >> (kWarp - bricks.team())
                                                 << (threadIdx.x % kWarp & -bricks.team());
#pragma unroll
          for (Real& sum : sums) sum += __shfl_xor_sync(team, sum, gap);
        }
        if (is_writer) stencil.write_slopes(problem, out + item.slope, sums);
      });
}

template <typename Real, typename Rule>
__global__ void __launch_bounds__(kThreads)
    scatter(const __grid_constant__ WarpBackProblem problem, const __grid_constant__ Bricks bricks,
            const __grid_constant__ Rule rule, const AtomicSums<Real> sums) {
  const Bricks::Item first = bricks.first_item(problem);
  rule.template march<false>(
      problem, bricks, first, [&](const Bricks::Item& item, const auto& stencil) {
#pragma unroll 1
        for (auto c = item.first_channel; c < item.end_channel && stencil.has_taps();
             c += bricks.team()) {
          const Real given = __ldg(static_cast<const Real*>(problem.output.data) + item.output +
                                   c * problem.output.channel_stride);
          const std::int64_t image = problem.sums.offset(item.batch, c);
          sums.take([&](auto add) {
            stencil.scatter(given, [&](int offset, Real term) { add(image + offset, term); });
          });
        }
      });
}

/// A round takes as many channels as the window holds, or all of them if it did not open.
template <int Rank, typename Rule, typename Sum>
__global__ void __launch_bounds__(kThreads, Rule::kTaps == 2 ? 4 : 2)
    scatter_in_window(const __grid_constant__ WarpBackProblem problem,
                      const __grid_constant__ Bricks bricks, const __grid_constant__ Rule rule,
                      Sum* sums) {
  const Bricks::Item first = bricks.first_item(problem);
  const SumWindow<Rank, Sum> window(problem, bricks, first);
  const int end = int(first.end_channel), per_round = window.is_open() ? window.channels() : end;
#pragma unroll 1
  for (int start = int(first.first_channel); start < end; start += per_round) {
    const int channels = opaque(min(per_round, end - start));
    const float* const cotangent = opaque(static_cast<const float*>(problem.output.data) +
                                          start * problem.output.channel_stride);
    Sum* const images = opaque(sums + problem.sums.offset(first.batch, start));
    rule.template march<false>(
        problem, bricks, first, [&](const Bricks::Item& item, const auto& stencil) {
          const float* given = cotangent + item.output;
          if (item.count > 1) prefetch(given + bricks.advance.output_stride);
          if (!stencil.has_taps()) return;
          const auto add = [&](const auto& taps, Sum* image, auto image_step) {
#pragma unroll 1
            for (int c = channels; c > 0; --c, image += image_step, given += bricks.result_step)
              taps.scatter(__ldg(given),
                           [&](int offset, float term) { join_atomically(image + offset, term); });
          };
          if (auto inner = stencil; window.takes(inner))
            return add(inner, window.cells(), window.volume());
          add(stencil, images, problem.sums.channel_stride);
        });
    if (window.is_open()) window.flush(problem, images, channels);
  }
}

template <typename Real, int Rank, typename Rule>
void run_unrolled(const WarpBackProblem& problem, Stream stream) {
  const Rule rule(problem);
  if (problem.wants_slopes) {
    const Bricks bricks(problem, false);
    launch(slopes<Real, Rank, Rule>, bricks.shape(), stream, problem, bricks, rule);
  }
  if (!problem.wants_sums) return;
  sum_in_passes<Real>(problem, stream, [&](const AtomicSums<Real>& sums) {
    if constexpr (sizeof(Real) == 4 && Rule::kTaps > 1) {
      // A team's atomics are adjacent already.
      if (const Bricks bricks(problem, true, true);
          bricks.team_bits == 0 && sums.pass != sums.kIntegers && knob("WIN", 1)) {
        const LaunchShape shape{bricks.shape().blocks, kThreads, kWindowBytes};
        if (sums.pass == sums.kFloats) {
          return launch(scatter_in_window<Rank, Rule, float>, shape, stream, problem, bricks, rule,
                        sums.sums);
        }
        return launch(scatter_in_window<Rank, Rule, unsigned>, shape, stream, problem, bricks, rule,
                      sums.bounds);
      }
    }
    const Bricks bricks(problem, true);
    launch(scatter<Real, Rule>, bricks.shape(), stream, problem, bricks, rule, sums);
  });
}

}  // namespace

void warp_back_portable(const WarpBackProblem& problem, Stream stream) {
  const std::int64_t points = problem.batches * problem.point_count();
  if (problem.wants_slopes) for_each(points, SlopesPortably{problem}, stream);
  if (!problem.wants_sums) return;
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    sum_in_passes<Real>(problem, stream, [&](const AtomicSums<Real>& sums) {
      for_each(points, ScatterPortably<Real>{problem, sums}, stream);
    });
  });
}

void warp_back_grid(const WarpBackProblem& problem, Stream stream) {
  dispatch_grid(problem, [&]<int Rank, int Taps>() {
    run_unrolled<float, Rank, GridRule<Rank, Taps>>(problem, stream);
  });
}

void warp_back_unrolled(const WarpBackProblem& problem, Stream stream) {
  dispatch_warp_back(problem, [&]<typename Real, int Rank, int Taps>() {
    run_unrolled<Real, Rank, GeneralRule<Real, Rank, Taps>>(problem, stream);
  });
}

}  // namespace knotwork::cuda
