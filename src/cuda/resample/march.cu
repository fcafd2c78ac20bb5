// The "march" resample kernel, for few taps. A thread marches down its columns, with the last few
// input rows in registers, already resampled across. So an output costs little more than its
// vertical taps.
#include <utility>

#include "cuda/resample/columns.cuh"
#include "cuda/resample/resample.cuh"
#include "cuda/resample/strips.cuh"

namespace knotwork::cuda {

namespace {

template <typename Input, typename Real, int Taps, int Runs, int Run, int Channels>
__global__ void __launch_bounds__(Strips::kBlock)
    march(const Images images, const PackedTaps rows, const PackedTaps column_table,
          const Strips strips, int ahead) {
  constexpr int kElements = Runs * Run;
  __shared__ int firsts[Strips::kTallest];
  __shared__ Pack<Real, Taps> row_weights[Strips::kTallest];
  let_next_kernel_start();
  const Strips::Place place = strips.place(images);
  const int height = place.bottom - place.top;
  if (threadIdx.x < height) {
    firsts[threadIdx.x] = rows.integers[place.top + threadIdx.x];
    row_weights[threadIdx.x] =
        static_cast<const Pack<Real, Taps>*>(rows.weights)[place.top + threadIdx.x];
  }
  const Columns<Input, Real, Taps, Runs, Run, Channels> columns(images, column_table, place.first,
                                                                place.gap);
  __syncthreads();
  if (place.plane >= images.planes) return;
  const auto origin = images.offsets(place.plane);
  const Input* row = static_cast<const Input*>(images.input) + origin.of[0];
  auto* output = static_cast<std::byte*>(images.output) +
                 (origin.of[1] + place.top * images.output_pitch) * images.output_dtype.bytes;
  wait_for_previous_kernel();

  Real recent[Taps][kElements] = {};
  const int last_row = images.input_height - 1;
  for (int y = 0, next = 0; y < height;) {
    const int first = firsts[y];
    if (__builtin_expect(next < first, false))
      row += (first - std::exchange(next, first)) * images.input_pitch;
#pragma unroll 1
    for (; next < first + Taps; ++next) {
#pragma unroll
      for (int i = 0; i < (Taps - 1) * kElements; ++i) {
        recent[i / kElements][i % kElements] = recent[i / kElements + 1][i % kElements];
      }
      row = opaque(row);
      if (next + ahead <= last_row) columns.prefetch_row(opaque(row + ahead * images.input_pitch));
      columns.resample(row, recent[Taps - 1], images.clamps);
      if (next < last_row) row += images.input_pitch;
    }
#pragma unroll 1
    do {
      const Pack<Real, Taps> down = row_weights[y];
      Real sums[kElements];
      weigh<Input, Taps>(
          sums, images.clamps, [&](int, int k) { return down.of[k]; },
          [&](int i, int k, bool) { return recent[k][i]; });
      images.restore<Input>(sums);
      images.visit_output<Input, Real>([&]<typename Output>(Type<Output>) {
        output = opaque(output);
        columns.write(sums, reinterpret_cast<Output*>(output));
        output += images.output_pitch * sizeof(Output);
      });
    } while (++y < height && firsts[y] == first);
  }
}

template <typename Input, typename Real, int Taps, int Runs, int Run, int Channels = 0>
void launch_march(const ResampleProblem& problem, const Images& images, Stream stream) {
  // Strips of few taps share few rows, so they can be short. These were fastest on an H200.
  const int threads = Taps == 2 ? 4096 : Taps == 4 ? 2048 : 1024;
  const int tallest = Taps == 2 ? 32 : Taps == 4 ? Strips::kTallest : 56;
  Strips strips(images.output_width * images.channels / Run, Runs);
  strips.cut_for(images, threads, tallest);
  // Where rows are skipped, the one to fetch is under the next output.
  const int ahead = std::max(kRowsAhead, int(std::lround(problem.rows.interior.slope)));
  launch(march<Input, Real, Taps, Runs, Run, Channels>, strips.shape(images), stream, images,
         problem.rows.taps, problem.columns.taps, strips, ahead);
}

int taps_of(const ResampleProblem& problem) {
  return std::max(problem.rows.interior.width, problem.columns.interior.width);
}

}  // namespace

bool march_serves(const ResampleProblem& problem) {
  return problem.is_tunable() && taps_of(problem) <= kMostTaps;
}

TapLayouts march_layouts(const ResampleProblem& problem) {
  const TapLayout band{TapLayout::kBand, padded_taps(taps_of(problem)), problem.is_double};
  return {band, band};
}

void resample_march(const ResampleProblem& problem, Stream stream) {
  const Images images(problem);
  const int taps = padded_taps(taps_of(problem));
  dispatch_resample<2, 4, 6, 8, kMostTaps>(
      problem, taps, [&]<typename Input, typename Real, int Taps>() {
        // A thread takes as many elements as leave it enough registers.
        constexpr int kRun = sizeof(Input) == 2 && Taps <= 4 ? 8 : 16 / sizeof(Real);
        constexpr int kRuns = sizeof(Real) * Taps > 16 ? 2 : 4;
        if (images.has_aligned_runs(kRun, sizeof(Input))) {
          return launch_march<Input, Real, Taps, 1, kRun>(problem, images, stream);
        }
        if constexpr (sizeof(Input) == 4 && (Taps == 4 || Taps == 6)) {
          if (images.input_width >= Taps && (images.channels == 1 || images.channels == 3)) {
            return dispatch_int<1, 3>(images.channels, [&]<int Channels>(Int<Channels>) {
              // An enlargement waits less for its loads, so it can afford fewer threads.
              constexpr int kMoreRuns = Taps == 6 && Channels == 3 ? 3 : kRuns;
              if (problem.rows.interior.slope < 1)
                return launch_march<Input, Real, Taps, kMoreRuns, 1, Channels>(problem, images,
                                                                               stream);
              launch_march<Input, Real, Taps, kRuns, 1, Channels>(problem, images, stream);
            });
          }
        }
        launch_march<Input, Real, Taps, kRuns, 1>(problem, images, stream);
      });
}

}  // namespace knotwork::cuda
