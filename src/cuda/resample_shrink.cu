// For many inputs to an output. A block streams down a tile and reads each input row once, adding
// it to the few output rows that are open. Four finished rows at a time go through shared memory to
// be resampled across.
#include <cuda_pipeline.h>

#include <bit>

#include "cuda/resample.cuh"

namespace knotwork::cuda {

namespace {

/// Output rows that are resampled across together.
constexpr int kGroup = 4;
constexpr int kDepth = 8;

/// The adjacent input elements of a thread.
constexpr int run_of(int input_bytes, bool is_double) {
  return is_double ? 2 : input_bytes == 4 ? 4 : 8;
}

/// Spreads strides that are powers of 2 over the banks of shared memory.
__host__ __device__ constexpr int padded(int element) { return element + (element >> 3); }

struct Tiles {
  /// The outputs of a tile. It has all of a pixel's channels, or a power of 2.
  int width = 0, channels = 0, height = 0;
  int across = 1, deep = 1, down = 1;
  int threads = kWarp;
  /// The taps of a column.
  int taps = 0;
  /// Rows above a tile that are started only to be thrown away, since they share its inputs.
  int warm_up = 0;
  bool is_aligned = false;

  /// Leaves `width` at 0 if one output's taps do not fit a block.
  explicit Tiles(const ResampleProblem& problem) {
    const TapTable::Interior& columns = problem.columns.interior;
    const int run = run_of(problem.input_dtype.bytes, problem.is_double);
    const int capacity = knob("KT", kThreads) * run, all_channels = int(problem.channels);
    const auto inputs_of = [&](int outputs) {
      return std::min(columns.span(outputs), problem.columns.inputs);
    };
    // Where pixels are deep, a tile takes fewer channels, so that it can be much wider than its halo.
    const auto roomy = int(capacity / std::min(4 * inputs_of(1), problem.columns.inputs));
    channels = std::min(all_channels, std::max(int(std::bit_floor(unsigned(roomy))), 4 * run));
    const int lead = channels == all_channels && channels % run != 0 ? run - 1 : 0;
    const int room = (capacity - lead) / channels;
    if (inputs_of(1) > room) return;
    const int widest = problem.columns.inputs <= room ? columns.size() : columns.most_within(room);
    across = int(ceil_div(columns.size(), widest));
    width = int(ceil_div(columns.size(), across));
    deep = int(ceil_div(all_channels, channels));
    const std::int64_t elements =
        inputs_of(width) * channels + (across > 1 || columns.span(width) < problem.columns.inputs ? lead : 0);
    threads = int(ceil_div(elements, run * kWarp) * kWarp);
    taps = columns.width;
    warm_up = problem.rows.interior.fan_out - 1;
  }

  /// Tall tiles waste less on their warm-up, but there must be enough to fill the device.
  void choose_height(const ResampleProblem& problem) {
    const std::int64_t wanted = std::int64_t{limits().multiprocessors} * knob("KS", 4096) / threads;
    const std::int64_t stacks = problem.planes.size * across * deep, rows = problem.rows.outputs;
    const std::int64_t tallest = std::clamp<std::int64_t>(stacks * rows / wanted, 1, knob("KL", 64));
    height = int(ceil_div(ceil_div(rows, ceil_div(rows, tallest)) + warm_up, kGroup) * kGroup - warm_up);
    down = int(ceil_div(rows, height));
  }
};

template <typename Input, typename Real, int Open, int Mode>
__global__ void __launch_bounds__(kThreads)
    shrink(const Images images, const PackedTaps rows, const PackedTaps columns,
           const Tiles tiles, int ahead) {
  constexpr int kRun = run_of(sizeof(Input), sizeof(Real) == 8);
  using Samples = Pack<Input, kRun>;
  using Group = Pack<Real, kGroup>;
  extern __shared__ uint4 memory[];
  auto* const finished = reinterpret_cast<Group*>(memory);
  auto* const queue = reinterpret_cast<Samples*>(finished + padded(blockDim.x * kRun)) + threadIdx.x;

  unsigned block = blockIdx.x;
  const auto take = [&](unsigned count) {
    const unsigned index = block % count;
    block /= count;
    return int(index);
  };
  const int left = take(tiles.across) * tiles.width, front = take(tiles.deep) * tiles.channels;
  const int top = take(tiles.down) * tiles.height;
  const int right = min(left + tiles.width, images.output_width);
  const int bottom = min(top + tiles.height, images.output_height);
  const auto origin = images.offsets(block);

  // The tile's pixels lie side by side in shared memory, from an aligned element on.
  const int channels = images.channels, length = images.input_width * channels;
  const int start = __ldg(columns.integers + left) * tiles.channels / kRun * kRun;
  const int place = start + threadIdx.x * kRun, pixel = place / tiles.channels;
  const int element = pixel * channels + front + (place - pixel * tiles.channels);
  const bool has_input = pixel < __ldg(columns.integers + right - 1) + tiles.taps && element < length;
  const bool is_whole = tiles.is_aligned && element + kRun <= length;

  const int* const bounds = rows.integers;
  int y = top - tiles.warm_up, row = __ldg(bounds + max(y, 0));
  const int last_row = __ldg(bounds + bottom) - 1;
  const Input* source = static_cast<const Input*>(images.input) + origin.of[0] + element +
                        row * images.input_pitch;
  const auto load = [&](const Input* from) {
    if (is_whole) return *reinterpret_cast<const Samples*>(from);
    Samples samples;
#pragma unroll
    for (int i = 0; i < kRun; ++i) samples.of[i] = from[min(i, length - 1 - element)];
    return samples;
  };
  const auto request = [&](int distance) {
    if (has_input && row + distance <= last_row) {
      const Input* from = source + distance * images.input_pitch;
      if constexpr (Mode == 1 && sizeof(Samples) >= 4) {
        if (is_whole) __pipeline_memcpy_async(queue + ((row + distance) & (kDepth - 1)) * blockDim.x, from, sizeof(Samples));
      } else {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
      }
    }
    if constexpr (Mode == 1) __pipeline_commit();
  };
  Samples upcoming{};
  if constexpr (Mode == 1) {
    for (int distance = 0; distance < kDepth - 1; ++distance) request(distance);
  } else {
    if (has_input && row <= last_row) upcoming = load(source);
    for (int distance = 1; distance < ahead; ++distance) request(distance);
  }

  Real open[Open][kRun] = {};
  for (; y < bottom; y += kGroup) {
    Group group[kRun];
#pragma unroll
    for (int g = 0; g < kGroup; ++g) {
      const int end = has_input ? __ldg(bounds + min(max(y + g + 1, 0), bottom)) : 0;
#pragma unroll 1
      for (; row < end; ++row, source += images.input_pitch) {
        const auto down = static_cast<const Pack<Real, Open>*>(rows.weights)[row];
        Samples samples;
        if constexpr (Mode == 1) {
          request(kDepth - 1);
          __pipeline_wait_prior(kDepth - 1);
          samples = is_whole ? queue[(row & (kDepth - 1)) * blockDim.x] : load(source);
        } else {
          samples = upcoming;
          if (row < last_row) upcoming = load(source + images.input_pitch);
          request(ahead);
        }
        Real values[kRun];
#pragma unroll
        for (int i = 0; i < kRun; ++i) values[i] = Real(samples.of[i]);
#pragma unroll
        for (int k = 0; k < Open; ++k) {
          if (!counts<Input>(down.of[k])) continue;
#pragma unroll
          for (int i = 0; i < kRun; ++i) open[k][i] += down.of[k] * values[i];
        }
      }
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        group[i].of[g] = open[0][i];
#pragma unroll
        for (int k = 0; k < Open; ++k) open[k][i] = k + 1 < Open ? open[k + 1][i] : 0;
      }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kRun; ++i) finished[padded(threadIdx.x * kRun) + i] = group[i];
    __syncthreads();

    const float per_channel = 1.0F / float(tiles.channels);
    for (int item = threadIdx.x; item < (right - left) * tiles.channels; item += blockDim.x) {
      const int step = int((float(item) + 0.5F) * per_channel);
      const int x = left + step, channel = item - step * tiles.channels;
      if (front + channel >= channels) continue;
      int tap = __ldg(columns.integers + x) * tiles.channels + channel - start;
      const Real* weight = static_cast<const Real*>(columns.weights) + x;
      Real sums[kGroup] = {};
#pragma unroll 4
      for (int k = 0; k < tiles.taps; ++k, tap += tiles.channels, weight += images.output_width) {
        const Real across = __ldg(weight);
        const Group values = finished[padded(tap)];
        if (!counts<Input>(across)) continue;
#pragma unroll
        for (int g = 0; g < kGroup; ++g) sums[g] += across * values.of[g];
      }
      const std::int64_t target =
          origin.of[1] + y * images.output_pitch + x * channels + front + channel;
      visit_output<Real>(images.output_dtype, [&]<typename Output>(Type<Output>) {
#pragma unroll
        for (int g = 0; g < kGroup; ++g) {
          if (y + g < top || y + g >= bottom) continue;
          static_cast<Output*>(images.output)[target + g * images.output_pitch] =
              to_output<Output>(sums[g]);
        }
      });
    }
  }
}

}  // namespace

bool shrink_serves(const ResampleProblem& problem) {
  return !problem.copies && problem.has_dense_rows() && problem.has_tuned_dtypes() &&
         problem.rows.interior.fan_out <= kMostTaps && Tiles(problem).width > 0;
}

bool shrink_pays(const ResampleProblem& problem) {
  if (!march_serves(problem)) return true;
  return problem.columns.inputs > problem.columns.outputs &&
         problem.rows.inputs > problem.rows.outputs && problem.rows.interior.fan_out > 1;
}

TapLayouts shrink_layouts(const ResampleProblem& problem) {
  return {{TapLayout::kScatter, padded_taps(problem.rows.interior.fan_out), problem.is_double},
          {TapLayout::kBandByTap, problem.columns.interior.width, problem.is_double}};
}

void resample_shrink(const ResampleProblem& problem, Stream stream) {
  const Images images(problem);
  Tiles tiles(problem);
  tiles.choose_height(problem);
  dispatch_resample(
      problem, padded_taps(problem.rows.interior.fan_out),
      [&]<typename Input, typename Real, int Open>() {
        constexpr int kRun = run_of(sizeof(Input), sizeof(Real) == 8);
        tiles.is_aligned = images.input_is_aligned(kRun, sizeof(Input)) &&
                           (tiles.deep == 1 || images.channels % kRun == 0);
        LaunchShape shape{dim3(unsigned(images.planes * tiles.across * tiles.deep * tiles.down)),
                          tiles.threads, int(padded(tiles.threads * kRun) * kGroup * sizeof(Real))};
        if constexpr (Open <= 4 && (std::is_same_v<Input, float> || std::is_same_v<Input, __half> || (sizeof(Input) == 1 && sizeof(Real) == 4))) {
          if (knob("KC", 0)) {
            shape.shared_bytes += kDepth * tiles.threads * kRun * sizeof(Input);
            allow_all_shared_memory<shrink<Input, Real, Open, 1>>();
            return launch(shrink<Input, Real, Open, 1>, shape, stream, images, problem.rows.taps,
               problem.columns.taps, tiles, 0);
          }
        }
        launch(shrink<Input, Real, Open, 0>, shape, stream, images, problem.rows.taps,
               problem.columns.taps, tiles, knob("KP", 6));
      });
}

}  // namespace knotwork::cuda
