// The "shrink" resample kernel, for many inputs to an output. A block streams down a tile and reads
// each input row once, adding it to the few output rows that it feeds (`OpenRows`). Four finished
// rows at a time go through shared memory to be resampled across.
#include <bit>

#include "cuda/resample/resample.cuh"
#include "cuda/resample/row_queue.cuh"

namespace knotwork::cuda {

namespace {

/// Output rows that are resampled across together.
constexpr int kGroup = 4;

constexpr int kQuad = TapLayout::kQuad;

/// The adjacent output columns of a thread. Small dtypes are bound by reads of shared memory, which
/// a pair shares; the others by their stores, which a pair would scatter.
__host__ __device__ constexpr int columns_of(int run) { return run == 8 ? 2 : 1; }

/// Spreads strides that are powers of 2 over the banks of shared memory.
__host__ __device__ constexpr int padded(int element) { return element + (element >> 3); }

struct Tiles {
  /// The outputs of a tile. `width` counts groups of `columns_of` columns, one to a thread.
  /// `channels` is all of a pixel's, or a power of 2.
  int width = 0, channels = 0, height = 0;
  int across = 1, channel_tiles = 1, down = 1;
  int threads = kWarpSize;
  /// The taps that a thread's columns span, and how many such groups a row has.
  int taps = 0, groups = 0;
  /// Rows above a tile that are started only to be thrown away, since they share its inputs.
  int warm_up = 0;

  /// Leaves `width` at 0 if one output's taps do not fit a block.
  explicit Tiles(const ResampleProblem& problem) {
    const int run = run_of(problem.input_dtype.bytes, problem.is_double);
    const auto columns =
        problem.columns.interior.in_groups(columns_of(run), problem.columns.inputs);
    groups = columns.size();
    const int capacity = kThreads * run, all_channels = int(problem.channels);
    const auto inputs_of = [&](int outputs) {
      return std::min(columns.span(outputs), problem.columns.inputs);
    };
    // Where pixels have many channels, a tile takes fewer channels, so that it can be much wider
    // than its halo.
    const auto roomy = int(capacity / std::min(4 * inputs_of(1), problem.columns.inputs));
    channels = std::min(all_channels, std::max(int(std::bit_floor(unsigned(roomy))), 4 * run));
    const int lead = channels == all_channels && channels % run != 0 ? run - 1 : 0;
    const int room = (capacity - lead) / channels;
    if (inputs_of(1) > room) return;
    const int widest = problem.columns.inputs <= room ? columns.size() : columns.most_within(room);
    across = int(ceil_div(columns.size(), widest));
    width = int(ceil_div(columns.size(), across));
    channel_tiles = int(ceil_div(all_channels, channels));
    const std::int64_t elements =
        inputs_of(width) * channels +
        (across > 1 || columns.span(width) < problem.columns.inputs ? lead : 0);
    threads = int(ceil_div(elements, run * kWarpSize) * kWarpSize);
    taps = columns.width;

    warm_up = problem.rows.interior.fan_out - 1;
  }

  /// The row queues, and then the finished rows.
  int shared_bytes(const ResampleProblem& problem) const {
    const int elements = threads * run_of(problem.input_dtype.bytes, problem.is_double);
    return kQueueDepth * elements * problem.input_dtype.bytes +
           padded(elements) * kGroup * (problem.is_double ? 8 : 4);
  }

  void choose_height(const ResampleProblem& problem, int resident_threads) {
    constexpr int kMostBlocks = 32, kRowsPerWarmUpRow = 15;
    const std::int64_t rows = problem.rows.outputs;
    const std::int64_t wanted = strips_for_whole_waves(
        problem.planes.size * across * channel_tiles, rows, kRowsPerWarmUpRow * (warm_up + 1),
        std::min(resident_threads / threads, kMostBlocks));
    height = int(ceil_div(ceil_div(rows, wanted) + warm_up, kGroup) * kGroup - warm_up);
    down = int(ceil_div(rows, height));
  }
};

/// A byte `b`, read as the bits of a float, is the subnormal number `b * 2^-149`, and GPUs handle
/// those at full speed. So bytes need no conversion, if their weights are scaled to keep the
/// products normal.
template <typename Input, typename Real>
constexpr bool kIsSubnormal = sizeof(Input) == 1 && sizeof(Real) == 4;

constexpr float kSubnormalScale = 0x1p100F, kSubnormalUnit = 0x1p49F;

template <typename Real, typename Input, int Run>
__device__ __forceinline__ void unpack(const Samples<Input, Run>& samples, Real (&values)[Run]) {
#pragma unroll
  for (int i = 0; i < Run; ++i) {
    if constexpr (kIsSubnormal<Input, Real>) {
      values[i] = __uint_as_float(__byte_perm(samples.words.of[i / 4], 0, 0x4440 + i % 4));
    } else {
      values[i] = samples.template at<Real>(i);
    }
  }
}

/// Resamples `Count` adjacent columns of a group of rows across, from the tap at `place` on. The
/// sums go row by row.
template <typename Input, int Count, bool Clamps, typename Real>
__device__ __forceinline__ void sum_across(const Pack<Real, kGroup>* finished, int place,
                                           const Pack<Real, Count * kQuad>* weights,
                                           const Tiles& tiles, Real (&sums)[kGroup * Count]) {
  Extremes<Real> extremes[kGroup * Count];
  const auto add = [&](int tap, const Real* weight, bool skips_zeros) {
    const Pack<Real, kGroup> values = finished[padded(tap)];
#pragma unroll
    for (int i = 0; i < kGroup * Count; ++i) {
      const Real own = weight[i % Count * kQuad];
      if (!skips_zeros || own != 0) sums[i] = fma(own, values.of[i / Count], sums[i]);
      if (Clamps && own != 0) extremes[i].add(values.of[i / Count]);
    }
  };
  int tap = place, left = tiles.taps;
  auto quads = *weights;
#pragma unroll Count
  for (const auto* next = weights; left > kQuad; left -= kQuad) {
    next = opaque(next + unsigned(tiles.groups));
    const auto upcoming = *next;
#pragma unroll
    for (int k = 0; k < kQuad; ++k, tap += tiles.channels) add(tap, quads.of + k, false);
    quads = upcoming;
  }
#pragma unroll
  for (int k = 0; k < kQuad; ++k, tap += tiles.channels) {
    if (k < left) add(tap, quads.of + k, false);
  }

  if (may_be_spoiled<Input>(sums)) {
#pragma unroll
    for (Real& sum : sums) sum = 0;
#pragma unroll 1
    for (int k = 0; k < tiles.taps; ++k) {
      add(place + k * tiles.channels, weights[k / kQuad * tiles.groups].of + k % kQuad, true);
    }
  }
#pragma unroll
  for (int i = 0; Clamps && i < kGroup * Count; ++i) sums[i] = extremes[i].clamp(sums[i]);
}

/// A shrinking filter with no negative weights, which is all that clamps, has no more open rows
/// than this.
constexpr int kMostClampedRows = 4;

/// The blocks that a multiprocessor should have the registers for, given the bytes of open rows.
constexpr int resident_blocks(int sum_bytes, bool clamps) {
  const int bytes = sum_bytes * (clamps ? 3 : 1);
  return bytes <= (clamps ? 96 : 64) ? 4 : bytes <= 128 ? 3 : 2;
}

template <typename Input, typename Real, int Open, int Run, bool Aligned, bool Clamps>
__global__ void __launch_bounds__(kThreads, resident_blocks(Open* Run * sizeof(Real), Clamps))
    shrink(const Images images, const PackedTaps rows, const PackedTaps columns,
           const Tiles tiles) {
  constexpr int kColumns = columns_of(Run);
  extern __shared__ uint4 memory[];
  auto* const finished = reinterpret_cast<Pack<Real, kGroup>*>(reinterpret_cast<Input*>(memory) +
                                                               blockDim.x * Run * kQueueDepth);
  let_next_kernel_start();

  unsigned block = blockIdx.x;
  const auto take = [&](unsigned count) {
    const unsigned index = block % count;
    block /= count;
    return int(index);
  };
  const int front = take(tiles.channel_tiles) * tiles.channels,
            left = take(tiles.across) * tiles.width;
  const int top = take(tiles.down) * tiles.height;
  const int right = min(left + tiles.width, tiles.groups);
  const int bottom = min(top + tiles.height, images.output_height);
  const int channels = images.channels, depth = min(tiles.channels, channels - front);
  const auto origin = images.offsets(block);

  // The tile's pixels lie side by side in shared memory, from an aligned element on.
  const int start = __ldg(columns.integers + left) * tiles.channels / Run * Run;
  const unsigned place = start + threadIdx.x * Run, pixel = place / tiles.channels;
  const int element = pixel * channels + front + (place - pixel * tiles.channels);
  const bool is_read = pixel < __ldg(columns.integers + right - 1) + tiles.taps;
  // Going across, a thread keeps to one channel, unless there are more channels than threads.
  const unsigned sharers = min(tiles.channels, blockDim.x), stride = blockDim.x / sharers;
  const int own_x = threadIdx.x < stride * sharers ? left + threadIdx.x / sharers : right;
  const int own_channel = threadIdx.x % sharers;

  const int* const bounds = rows.integers;
  int y = top - tiles.warm_up, row = __ldg(bounds + max(y, 0));
  const int height = __ldg(bounds + bottom) - row;
  const auto* weights = static_cast<const Pack<Real, Open>*>(rows.weights) + row;
  wait_for_previous_kernel();
  RowQueue<Input, Run, Aligned> queue(
      memory,
      static_cast<const Input*>(images.input) + origin.of[0] + element + row * images.input_pitch,
      images.input_pitch, height, is_read ? images.input_width * channels - element : 0);

  OpenRows<Input, Real, Open, Run, Clamps> open;
  constexpr int kHeld = Run > 4 ? 2 : kGroup;
  for (; y < bottom; y += kGroup) {
    Pack<Real, kHeld> held[Run];
    int ends[kGroup];
#pragma unroll
    for (int g = 0; g < kGroup; ++g) ends[g] = __ldg(bounds + min(max(y + g + 1, 0), bottom));
#pragma unroll
    for (int g = 0; g < kGroup; ++g) {
#pragma unroll 1
      for (; row < ends[g]; ++row) {
        weights = opaque(weights);
        const Pack<Real, Open> down = *weights++;
        Real values[Run];
        unpack(queue.pop(), values);
        open.add(values, down);
      }
      if (g + 1 == kHeld) __syncthreads();
#pragma unroll
      for (int i = 0; i < Run; ++i) {
        held[i].of[g % kHeld] = open.close(i, kIsSubnormal<Input, Real> ? kSubnormalScale : 1);
        if ((g + 1) % kHeld == 0) {
          reinterpret_cast<Pack<Real, kHeld>*>(finished + padded(threadIdx.x * Run) +
                                               i)[g / kHeld] = held[i];
        }
      }
    }
    __syncthreads();

#pragma unroll 1
    for (int channel = own_channel; channel < depth; channel += blockDim.x) {
      const std::int64_t target = origin.of[1] + y * images.output_pitch + front + channel;
#pragma unroll 1
      for (unsigned x = own_x; x < right; x += stride) {
        Real sums[kGroup * kColumns] = {};
        sum_across<Input, kColumns, Clamps>(
            finished, __ldg(columns.integers + x) * tiles.channels + (channel - start),
            static_cast<const Pack<Real, kColumns * kQuad>*>(columns.weights) + x, tiles, sums);
        images.restore<Input>(sums);
        images.visit_output<Input, Real>([&]<typename Output>(Type<Output>) {
          Output* out = static_cast<Output*>(images.output) + target + x * kColumns * channels;
#pragma unroll
          for (int g = 0; g < kGroup; ++g, out += images.output_pitch) {
            out = opaque(out);
#pragma unroll
            for (int c = 0; c < kColumns; ++c) {
              const Real sum =
                  sums[g * kColumns + c] * (kIsSubnormal<Input, Real> ? kSubnormalUnit : 1);
              const bool exists = y + g >= top && y + g < bottom &&
                                  (c == 0 || x * kColumns + c < images.output_width);
              if (exists) out[c * channels] = to_output<Output>(sum);
            }
          }
        });
      }
    }
  }
}

template <typename Input, typename Real, int Open, int Run, bool Aligned, bool Clamps = false>
void launch_shrink(const ResampleProblem& problem, const Images& images, Tiles tiles,
                   Stream stream) {
  if constexpr (!Clamps && Open <= kMostClampedRows) {
    if (problem.clamps)
      return launch_shrink<Input, Real, Open, Run, Aligned, true>(problem, images, tiles, stream);
  }
  tiles.choose_height(problem, resident_blocks(Open * Run * sizeof(Real), Clamps) * kThreads);

  const LaunchShape shape{
      dim3(unsigned(images.planes * tiles.across * tiles.channel_tiles * tiles.down)),
      tiles.threads, tiles.shared_bytes(problem), can_start_early()};
  constexpr auto kKernel = shrink<Input, Real, Open, Run, Aligned, Clamps>;
  allow_all_shared_memory<kKernel>();
  launch(kKernel, shape, stream, images, problem.rows.taps, problem.columns.taps, tiles);
}

}  // namespace

bool shrink_serves(const ResampleProblem& problem) {
  if (!problem.is_tunable() || problem.has_long_sums() ||
      problem.rows.interior.fan_out > (problem.clamps ? kMostClampedRows : kMostTaps)) {
    return false;
  }
  const Tiles tiles(problem);
  return tiles.width > 0 && tiles.shared_bytes(problem) <= limits().shared_bytes;
}

bool shrink_pays(const ResampleProblem& problem) {
  if (!march_serves(problem)) return true;
  // A block is slow to start, which a single wave of them does not make up for.
  constexpr std::int64_t kLeastInputs = 1 << 24;
  const ResampleAxis &rows = problem.rows, &columns = problem.columns;
  return columns.inputs > columns.outputs && rows.inputs > rows.outputs &&
         rows.interior.fan_out > 1 &&
         problem.planes.size * rows.inputs * columns.inputs * problem.channels >= kLeastInputs;
}

TapLayouts shrink_layouts(const ResampleProblem& problem) {
  const float scale = problem.input_dtype.bytes == 1 && !problem.is_double ? kSubnormalScale : 1;
  return {{TapLayout::kScatter, padded_taps(problem.rows.interior.fan_out), problem.is_double, 1,
           scale},
          {TapLayout::kBandInQuads, Tiles(problem).taps, problem.is_double,
           columns_of(run_of(problem.input_dtype.bytes, problem.is_double))}};
}

void resample_shrink(const ResampleProblem& problem, Stream stream) {
  const Images images(problem);
  const Tiles tiles(problem);
  const int open = padded_taps(problem.rows.interior.fan_out);
  dispatch_resample<2, 4, 6, 8, kMostTaps>(
      problem, open, [&]<typename Input, typename Real, int Open>() {
        constexpr int kRun = run_of(sizeof(Input), sizeof(Real) == 8);
        // An asynchronous copy is 4 bytes or more.
        if constexpr (kRun * sizeof(Input) >= 4) {
          const int whole =
              tiles.channel_tiles == 1 ? images.input_width * images.channels : images.channels;
          if (whole % kRun == 0 && images.input_is_aligned(kRun, sizeof(Input))) {
            return launch_shrink<Input, Real, Open, kRun, true>(problem, images, tiles, stream);
          }
        }
        launch_shrink<Input, Real, Open, kRun, false>(problem, images, tiles, stream);
      });
}

}  // namespace knotwork::cuda
