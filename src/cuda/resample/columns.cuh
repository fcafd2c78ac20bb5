#pragma once

#include "cuda/resample/images.cuh"
#include "cuda/sums.cuh"

// One thread's pass along a row, for the "march" and "deep" resample kernels.
namespace knotwork::cuda {

/// Rows are fetched into the L2 cache this far ahead.
inline constexpr int kRowsAhead = 2;

/// A thread's columns, which are `Runs` runs of `Run` adjacent channels. `Channels` is 0, or their
/// number if it is known at compile time, which makes the taps of a run constant offsets from one
/// address.
template <typename Input, typename Real, int Taps, int Runs, int Run, int Channels>
class Columns {
 public:
  using Row = Real[Runs * Run];

  __device__ Columns(const Images& images, const PackedTaps& table, unsigned first, unsigned gap) {
    const unsigned channels = Channels ? Channels : images.channels,
                   last = images.output_width * channels - Run;
#pragma unroll
    for (int r = 0; r < Runs; ++r) {
      // A run past the end repeats the last, which is cheaper than a bounds test at every store.
      targets_[r] = min((first + r * gap) * Run, last);
      const unsigned x = targets_[r] / channels;
      sources_[r] = targets_[r] + (table.integers[x] - x) * channels;
      weights_[r] = static_cast<const Pack<Real, Taps>*>(table.weights)[x];
    }
#pragma unroll
    for (int k = 0; k < Taps; ++k) steps_[k] = min(k, images.input_width - 1) * channels;
  }

  __device__ void resample(const Input* row, Row& result, bool clamps) const {
    Samples<Input, Run> samples[Runs][Taps];
    const Input* firsts[Runs];
#pragma unroll
    for (int k = 0; k < Taps; ++k) {
      const Input* tap = Channels || k == 0 ? row : opaque(row + opaque(steps_[k]));
#pragma unroll
      for (int r = 0; r < Runs; ++r) {
        if (k == 0 || !Channels) firsts[r] = tap + opaque(sources_[r]);
        samples[r][k] = Samples<Input, Run>::load(firsts[r] + k * Channels);
      }
    }
    weigh<Input, Taps>(
        result, clamps, [&](int i, int k) { return weights_[i / Run].of[k]; },
        [&](int i, int k, bool is_redo) {
          Samples<Input, Run> own = samples[i / Run][k];
          // When `weigh` redoes a sum, it converts the samples again. Otherwise the compiler would
          // keep every converted sample in a register for that rare case.
          if constexpr (own.kPerWord > 1) {
            unsigned& word = own.words.of[i % Run / own.kPerWord];
            if (is_redo) word = opaque(word);
          }
          return own.template at<Real>(i % Run);
        });
  }

  __device__ void prefetch_row(const Input* row, int tap = 0) const {
    row += steps_[tap];
#pragma unroll
    for (int r = 0; r < Runs; ++r) prefetch(row + opaque(sources_[r]));
  }

  template <typename Output>
  __device__ void write(const Row& values, Output* row) const {
#pragma unroll
    for (int r = 0; r < Runs; ++r) store<Run>(values + r * Run, row + opaque(targets_[r]));
  }

 private:
  unsigned sources_[Runs], targets_[Runs], steps_[Taps];
  Pack<Real, Taps> weights_[Runs];
};

}  // namespace knotwork::cuda
