// For few taps. A thread marches down its columns, with the last few input rows in registers,
// already resampled across. So an output costs little more than its vertical taps.
#include "cuda/strips.cuh"

namespace knotwork::cuda {

namespace {

/// A thread has this many runs of `Run` adjacent channels.
template <typename Real, int Taps, int Run>
constexpr int kRuns = std::max(1, (sizeof(Real) * Taps > 24 ? 2 : 4) / Run);

template <typename Input, typename Real, int Taps, int Run>
__global__ void __launch_bounds__(Strips::kBlock)
    march(const Images images, const PackedTaps rows, const PackedTaps columns,
          const Strips strips, int ahead) {
  constexpr int kCount = kRuns<Real, Taps, Run>;
  using Weights = Pack<Real, Taps>;
  const auto [plane, lane, top, bottom] = strips.place(images);
  if (plane >= images.planes) return;
  const auto origin = images.offsets(plane);
  const int channels = images.channels, length = images.output_width * channels;

  int sources[kCount];
  Weights across[kCount];
#pragma unroll
  for (int r = 0; r < kCount; ++r) {
    const int element = min((lane + r * strips.lanes) * Run, length - Run), x = element / channels;
    sources[r] = element + (__ldg(columns.integers + x) - x) * channels;
    across[r] = static_cast<const Weights*>(columns.weights)[x];
  }

  Real recent[Taps][kCount][Run] = {};
  std::int64_t target = origin.of[1] + top * images.output_pitch + lane * Run;
  for (int y = top, next = 0; y < bottom; ++y, target += images.output_pitch) {
    const int first = __ldg(rows.integers + y);
    const Weights down = static_cast<const Weights*>(rows.weights)[y];
#pragma unroll 1
    for (next = max(next, first); next < first + Taps; ++next) {
      const Input* row = static_cast<const Input*>(images.input) + origin.of[0] +
                         min(next, images.input_height - 1) * images.input_pitch;
      Pack<Input, Run> samples[Taps][kCount];
#pragma unroll
      for (int k = 0; k < Taps; ++k) {
        const Input* tap = row + min(k, images.input_width - 1) * channels;
#pragma unroll
        for (int r = 0; r < kCount; ++r) {
          samples[k][r] = *reinterpret_cast<const Pack<Input, Run>*>(tap + sources[r]);
        }
      }
      if (ahead && next + ahead < images.input_height) {
#pragma unroll
        for (int r = 0; r < kCount; ++r) {
          asm volatile("prefetch.global.L2 [%0];" ::"l"(row + ahead * images.input_pitch + sources[r]));
        }
      }
#pragma unroll
      for (int r = 0; r < kCount; ++r) {
#pragma unroll
        for (int c = 0; c < Run; ++c) {
          Real sum = 0;
#pragma unroll
          for (int k = 0; k < Taps; ++k) {
            if (k > 0) recent[k - 1][r][c] = recent[k][r][c];
            if (counts<Input>(across[r].of[k])) sum += across[r].of[k] * Real(samples[k][r].of[c]);
          }
          recent[Taps - 1][r][c] = sum;
        }
      }
    }

    Real sums[kCount][Run] = {};
#pragma unroll
    for (int k = 0; k < Taps; ++k) {
      if (!counts<Input>(down.of[k])) continue;
#pragma unroll
      for (int i = 0; i < kCount * Run; ++i) {
        sums[i / Run][i % Run] += down.of[k] * recent[k][i / Run][i % Run];
      }
    }
    visit_output<Real>(images.output_dtype, [&, lane = lane]<typename Output>(Type<Output>) {
      auto* out = reinterpret_cast<Pack<Output, Run>*>(static_cast<Output*>(images.output) + target);
#pragma unroll
      for (int r = 0; r < kCount; ++r) {
        Pack<Output, Run> result;
#pragma unroll
        for (int c = 0; c < Run; ++c) result.of[c] = to_output<Output>(sums[r][c]);
        if ((lane + r * strips.lanes) * Run < length) out[r * strips.lanes] = result;
      }
    });
  }
}

template <typename Input, typename Real, int Taps, int Run>
void launch_march(const ResampleProblem& problem, const Images& images, Stream stream) {
  const Strips strips(images, images.output_width * images.channels / Run, kRuns<Real, Taps, Run>);
  launch(march<Input, Real, Taps, Run>, strips.shape(images), stream, images, problem.rows.taps,
         problem.columns.taps, strips, knob("KA", 0));
}

int taps_of(const ResampleProblem& problem) {
  return std::max(problem.rows.interior.width, problem.columns.interior.width);
}

}  // namespace

bool march_serves(const ResampleProblem& problem) {
  return !problem.copies && problem.has_dense_rows() && problem.has_tuned_dtypes() &&
         taps_of(problem) <= kMostTaps;
}

TapLayouts march_layouts(const ResampleProblem& problem) {
  const TapLayout band{TapLayout::kBand, padded_taps(taps_of(problem)), problem.is_double};
  return {band, band};
}

void resample_march(const ResampleProblem& problem, Stream stream) {
  const Images images(problem);
  dispatch_resample(problem, padded_taps(taps_of(problem)),
                    [&]<typename Input, typename Real, int Taps>() {
                      if constexpr (std::is_same_v<Input, __half> && Taps <= 4) {
                        if (knob("K8", 0)) return launch_march<Input, Real, Taps, 8>(problem, images, stream);
                      }
                      constexpr int kRun = 16 / sizeof(Real);
                      if (images.channels % kRun == 0 && images.output_is_aligned(kRun) &&
                          images.input_is_aligned(kRun, sizeof(Input))) {
                        launch_march<Input, Real, Taps, kRun>(problem, images, stream);
                      } else {
                        launch_march<Input, Real, Taps, 1>(problem, images, stream);
                      }
                    });
}

}  // namespace knotwork::cuda
