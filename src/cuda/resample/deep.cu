// The "deep" resample kernel, for mild shrinks of images with many channels, such as the backward
// pass of enlarged feature maps. A thread marches down one run of channels, resamples each input
// row across, and adds it to the output rows that it feeds (`OpenRows`).
#include "cuda/resample/columns.cuh"
#include "cuda/resample/resample.cuh"
#include "cuda/resample/strips.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kDeepTaps = 8;

/// As many as the registers allow with no spills.
constexpr int resident_blocks(int taps) { return taps == 4 ? 6 : 4; }

template <typename Input, typename Real, int Taps, int Run>
__global__ void __launch_bounds__(Strips::kBlock, resident_blocks(Taps))
    deep(const Images images, const PackedTaps rows, const PackedTaps column_table,
         const Strips strips, int warm_up) {
  constexpr int kOpen = Taps / 2;
  let_next_kernel_start();
  const Strips::Place place = strips.place(images);
  if (place.plane >= images.planes) return;
  const Columns<Input, Real, Taps, 1, Run, 0> columns(images, column_table, place.first, 0);
  const auto origin = images.offsets(place.plane);
  int y = max(place.top - warm_up, 0), row = __ldg(rows.integers + y);
  const Input* input =
      static_cast<const Input*>(images.input) + origin.of[0] + row * images.input_pitch;
  wait_for_previous_kernel();

  OpenRows<Input, Real, kOpen, Run> open;
  for (; y < place.bottom; ++y) {
    Real values[Run];
#pragma unroll 1
    for (const int end = __ldg(rows.integers + y + 1); row < end; ++row) {
      const auto down = static_cast<const Pack<Real, kOpen>*>(rows.weights)[row];
      input = opaque(input);
      if (row + kRowsAhead < images.input_height) {
        // The middle taps of adjacent columns cover a row that is shrunk by up to 2.
        columns.prefetch_row(input + kRowsAhead * images.input_pitch, Taps / 2 - 1);
        columns.prefetch_row(input + kRowsAhead * images.input_pitch, Taps / 2);
      }
      columns.resample(input, values, false);
      open.add(values, down);
      input += images.input_pitch;
    }
#pragma unroll
    for (int i = 0; i < Run; ++i) values[i] = open.close(i);
    if (y < place.top) continue;
    images.restore<Input>(values);
    images.visit_output<Input, Real>([&]<typename Output>(Type<Output>) {
      columns.write(values,
                    static_cast<Output*>(images.output) + origin.of[1] + y * images.output_pitch);
    });
  }
}

int taps_of(const ResampleProblem& problem) {
  const int needed = std::max(problem.columns.interior.width, 2 * problem.rows.interior.fan_out);
  return int(ceil_div(needed, 4) * 4);
}

}  // namespace

bool deep_serves(const ResampleProblem& problem) {
  return problem.is_tunable() && !problem.clamps && problem.input_dtype.bytes == 2 &&
         taps_of(problem) <= kDeepTaps && Images(problem).has_aligned_runs(run_of(2, false), 2);
}

bool deep_pays(const ResampleProblem& problem) {
  return problem.channels >= 32 && problem.rows.inputs > problem.rows.outputs &&
         problem.rows.interior.fan_out > 1;
}

TapLayouts deep_layouts(const ResampleProblem& problem) {
  return {{TapLayout::kScatter, taps_of(problem) / 2, false},
          {TapLayout::kBand, taps_of(problem), false}};
}

void resample_deep(const ResampleProblem& problem, Stream stream) {
  const Images images(problem);
  dispatch_resample<4, kDeepTaps>(
      problem, taps_of(problem), [&]<typename Input, typename Real, int Taps>() {
        if constexpr (sizeof(Input) == 2) {
          constexpr int kRun = run_of(sizeof(Input), false);
          Strips strips(images.output_width * images.channels / kRun, 1);
          strips.cut(images, strips_for_whole_waves(strips.stacks(images), images.output_height,
                                                    8 * Taps, resident_blocks(Taps)));
          launch(deep<Input, Real, Taps, kRun>, strips.shape(images), stream, images,
                 problem.rows.taps, problem.columns.taps, strips,
                 problem.rows.interior.fan_out - 1);
        }
      });
}

}  // namespace knotwork::cuda
