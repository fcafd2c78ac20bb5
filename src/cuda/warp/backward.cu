// The backward pass of the warp kernels: `slopes` makes the gradient in the coordinates, and
// `scatter` that in the image.
#include "core/warp/footprint.h"
#include "cuda/warp/grid.cuh"
#include "cuda/warp/window.cuh"

namespace knotwork::cuda {

namespace {

template <typename Real, typename LaunchPass>
void sum_in_passes(const WarpBackProblem& problem, Stream stream, LaunchPass launch_pass) {
  const double stretch =
      problem.antialias ? std::pow(2 * most_stretch(problem.rank), problem.rank) : 1;
  sum_atomically(static_cast<Real*>(problem.sums.data), problem.sum_count,
                 double(problem.point_count()) * problem.stencil_size() * stretch,
                 problem.is_repeatable, stream, launch_pass);
}

struct SlopesPortably : WarpBackProblem {
  __device__ void operator()(std::int64_t index) const {
    WarpPoint(*this, index).write_slopes(*this);
  }
};

template <typename Real, typename Point>
struct ScatterPortably : WarpBackProblem {
  AtomicSums<Real> adder;

  __device__ void operator()(std::int64_t index) const {
    const Point point(*this, index);
    adder.take([&](auto add) { point.scatter(*this, add); });
  }
};

/// Writes the gradient in the coordinates of a thread's points.
template <typename Real, int Rank>
class SlopeWriter {
 public:
  __device__ __forceinline__ SlopeWriter(const WarpBackProblem& problem, const Tiles& tiles,
                                         const Tiles::Item& first)
      : channels_(opaque(tiles.channels_of(first))),
        images_(opaque(static_cast<const Real*>(problem.input.data) +
                       problem.input.offset(first.index.batch, first.first_channel))),
        out_(opaque(static_cast<Real*>(problem.slopes.data) +
                    problem.slopes.offset(first.index.batch, 0))) {}

  /// `given` is the cotangent of the thread's first channel.
  template <bool InTeams, typename Stencil>
  __device__ __forceinline__ void write(const WarpBackProblem& problem, const Tiles& tiles,
                                        const Tiles::Item& item, const Stencil& stencil,
                                        const Real* given) const {
    Real sums[Rank] = {};
    const Real* image = images_;
    int left = stencil.has_taps() ? channels_ : 0;
    const auto take = [&]<int Channels>(Int<Channels>) {
#pragma unroll 1
      for (; left >= Channels; left -= Channels) {
#pragma unroll
        for (int c = 0; c < Channels; ++c) {
          const Real weight = __ldg(given);
          const auto terms = stencil.differentiate(image);
#pragma unroll
          for (int a = 0; a < Rank; ++a) sums[a] += weighted_slope(weight, terms.of[a]);
          image += tiles.image_step, given += tiles.result_step;
        }
      }
    };
    // The four loads of a bilinear stencil are too few to hide their latency, so four channels are
    // loaded together.
    if constexpr (InTeams && sizeof(stencil.offsets) == 4 * sizeof(int)) take(Int<4>{});
    take(Int<1>{});
#pragma unroll 1
    for (int gap = tiles.team() / 2; InTeams && gap > 0; gap /= 2) {
      const unsigned team = kAllLanes >> (kWarpSize - tiles.team())
                                             << (threadIdx.x % kWarpSize & -tiles.team());
#pragma unroll
      for (Real& sum : sums) sum += __shfl_xor_sync(team, sum, gap);
    }
    if (!InTeams || item.first_channel == 0) stencil.write_slopes(problem, out_ + item.slope, sums);
  }

 private:
  int channels_;
  const Real* images_;
  Real* out_;
};

template <typename Real, int Rank, typename Rule>
__global__ void __launch_bounds__(kThreads)
    slopes(const __grid_constant__ WarpBackProblem problem, const __grid_constant__ Tiles tiles,
           const __grid_constant__ Rule rule) {
  const Tiles::Item first = tiles.first_item(problem);
  const SlopeWriter<Real, Rank> writer(problem, tiles, first);
  const Real* const cotangent = opaque(static_cast<const Real*>(problem.output.data) +
                                       first.first_channel * problem.output.channel_stride);
  rule.template march<true>(
      problem, tiles, first, [&](const Tiles::Item& item, const auto& stencil) {
        writer.template write<true>(problem, tiles, item, stencil, cotangent + item.output);
      });
}

template <typename Real, int Rank, typename Rule>
__global__ void __launch_bounds__(kThreads)
    scatter(const __grid_constant__ WarpBackProblem problem, const __grid_constant__ Tiles tiles,
            const __grid_constant__ Rule rule, const AtomicSums<Real> sums) {
  const Tiles::Item first = tiles.first_item(problem);
  rule.template march<false>(
      problem, tiles, first, [&](const Tiles::Item& item, const auto& stencil) {
        if (Rule::kTaps == 1 && problem.wants_slopes && item.first_channel == 0) {
          Real* const slopes = static_cast<Real*>(problem.slopes.data) + item.slope;
#pragma unroll
          for (int a = 0; a < Rank; ++a) slopes[problem.slopes.offset(item.index.batch, a)] = 0;
        }
#pragma unroll 1
        for (auto c = item.first_channel; c < item.end_channel && stencil.has_taps();
             c += tiles.team()) {
          const Real given = __ldg(static_cast<const Real*>(problem.output.data) + item.output +
                                   c * problem.output.channel_stride);
          const std::int64_t image = problem.sums.offset(item.index.batch, c);
          sums.take([&](auto add) {
            stencil.scatter(given, [&](int offset, Real term) { add(image + offset, term); });
          });
        }
      });
}

/// Scatters through a `SumWindow`. A round takes as many channels as the window holds, or all of
/// them if the tile's box was too large for one. With slopes, a block must have every channel.
template <int Rank, typename Rule, typename Sum, bool WithSlopes>
__global__ void __launch_bounds__(kThreads, Rule::kTaps == 2 ? 4 : 2)
    scatter_in_window(const __grid_constant__ WarpBackProblem problem,
                      const __grid_constant__ Tiles tiles, const __grid_constant__ Rule rule,
                      Sum* sums) {
  const Tiles::Item first = tiles.first_item(problem);
  const SumWindow<Rank, Sum> window(problem, tiles, first);
  const SlopeWriter<float, Rank> writer(problem, tiles, first);
  const int end = int(first.end_channel), per_round = window.is_open() ? window.channels() : end;
#pragma unroll 1
  for (int start = int(first.first_channel); start < end; start += per_round) {
    const int channels = opaque(min(per_round, end - start));
    const float* const cotangent = opaque(static_cast<const float*>(problem.output.data) +
                                          start * problem.output.channel_stride);
    Sum* const images = opaque(sums + problem.sums.offset(first.index.batch, start));
    rule.template march<WithSlopes>(
        problem, tiles, first, [&](const Tiles::Item& item, const auto& stencil) {
          const float* given = cotangent + item.output;
          if (item.count > 1) prefetch(given + tiles.advance.output_stride);
          if constexpr (WithSlopes) {
            if (start == 0) writer.template write<false>(problem, tiles, item, stencil, given);
          }
          if (!stencil.has_taps()) return;
          const auto for_each_channel = [&](Sum* image, auto image_step, auto add) {
#pragma unroll 1
            for (int c = channels; c > 0; --c, image += image_step, given += tiles.result_step)
              add(image, __ldg(given));
          };
          if (auto inner = stencil; window.takes(inner)) {
            return for_each_channel(window.cells(), window.volume(),
                                    [&](Sum* box, float value) { window.add(inner, box, value); });
          }
          for_each_channel(images, problem.sums.channel_stride, [&](Sum* image, float value) {
            stencil.scatter(value,
                            [&](int offset, float term) { join_atomically(image + offset, term); });
          });
        });
    if (window.is_open()) window.flush(problem, images, channels);
  }
}

template <int Rank, typename Rule, typename Sum>
void launch_in_window(const WarpBackProblem& problem, const Tiles& tiles, Sum* sums,
                      bool with_slopes, Stream stream) {
  const auto kernel = with_slopes ? scatter_in_window<Rank, Rule, Sum, Rule::kIsLean>
                                  : scatter_in_window<Rank, Rule, Sum, false>;
  launch(kernel, {tiles.shape().blocks, kThreads, kWindowBytes}, stream, problem, tiles,
         Rule(problem), sums);
}

template <typename Real, int Rank, typename Rule>
void run_unrolled(const WarpBackProblem& problem, Stream stream) {
  constexpr bool kHasWindow = sizeof(Real) == 4 && Rule::kTaps > 1;
  const Tiles windows(problem, Tiles::kWindow);
  // A team's atomics go to adjacent addresses already, so a window would not help.
  const bool uses_window = kHasWindow && problem.wants_sums && windows.team_bits == 0;
  const bool fuses =
      problem.wants_slopes && uses_window && Rule::kIsLean && windows.groups.divisor == 1;
  if constexpr (Rule::kTaps > 1) {
    if (problem.wants_slopes && !fuses) {
      const Tiles tiles(problem, Tiles::kSlopes);
      launch(slopes<Real, Rank, Rule>, tiles.shape(), stream, problem, tiles, Rule(problem));
    }
  }
  if (!problem.wants_sums) return;
  sum_in_passes<Real>(problem, stream, [&](const AtomicSums<Real>& sums) {
    if constexpr (kHasWindow) {
      if (uses_window && sums.pass == sums.kFloats)
        return launch_in_window<Rank, Rule>(problem, windows, sums.sums, fuses, stream);
      if (uses_window && sums.pass == sums.kBounds)
        return launch_in_window<Rank, Rule>(problem, windows, sums.bounds, fuses, stream);
    }
    const Tiles tiles(problem, Tiles::kAtomics);
    launch(scatter<Real, Rank, Rule>, tiles.shape(), stream, problem, tiles, Rule(problem), sums);
  });
}

}  // namespace

void warp_back_portable(const WarpBackProblem& problem, Stream stream) {
  const std::int64_t points = problem.batches * problem.point_count();
  if (problem.wants_slopes) for_each(points, SlopesPortably{problem}, stream);
  if (!problem.wants_sums) return;
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    sum_in_passes<Real>(problem, stream, [&](const AtomicSums<Real>& sums) {
      if (problem.antialias)
        return for_each(points, ScatterPortably<Real, FootprintPoint>{problem, sums}, stream);
      for_each(points, ScatterPortably<Real, WarpPoint>{problem, sums}, stream);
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
