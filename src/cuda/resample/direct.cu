// The "direct" resample kernel, for problems so small that a table would take longer to make,
// upload or even find. A block works out the weights of its own tile, and each output then weighs
// every pair of its taps.
#include "cuda/resample/resample.cuh"
#include "cuda/sums.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kTileWidth = kWarpSize, kTileHeight = kThreads / kWarpSize;
constexpr int kDirectTaps = 32;

bool suits_tile(const TapRule& rule) {
  return is_held_to_axis(rule) && !rule.is_transposed && rule.most_taps() <= kDirectTaps;
}

/// The taps of a tile's columns, and then of its rows.
template <typename Real>
struct TileTaps {
  static constexpr int kLines = kTileWidth + kTileHeight, kSharers = kThreads / kLines;
  int first[kLines], count[kLines];
  double raw[kDirectTaps][kLines];
  Real weights[kDirectTaps][kLines];

  /// Called by the whole block, whose threads share out the taps of each line.
  __device__ __noinline__ void fill(const TapRule& rows, int top, const TapRule& columns,
                                    int left) {
    const int line = threadIdx.x % kLines, share = threadIdx.x / kLines;
    const TapRule& rule = line < kTileWidth ? columns : rows;
    const int j = line < kTileWidth ? left + line : top + line - kTileWidth;
    int size = 0;
    if (share < kSharers && j < rule.outputs) {
      const TapRule::Footprint taps = rule.footprint(j);
      size = int(taps.last - taps.first) + 1;
      if (share == 0) first[line] = int(taps.first), count[line] = size;
      for (int k = share; k < size; k += kSharers) raw[k][line] = rule.weight(taps, taps.first + k);
    }
    __syncthreads();
    double total = 0;
    for (int k = 0; k < size; ++k) total += raw[k][line];
    for (int k = share; k < size; k += kSharers)
      weights[k][line] = Real(rule.normalised(raw[k][line], total));
    __syncthreads();
  }
};

/// A layer is a tile's worth of elements. In each plane, a tile has as many layers as there are
/// channels.
struct Layers {
  int across, per_block;
  /// Whether outputs are inputs, bit for bit, of this many bytes. Zero if they are sums.
  int copied_bytes;
};

template <typename Input, typename Real>
__global__ void __launch_bounds__(kThreads)
    direct(const Images images, const __grid_constant__ TapRule rows,
           const __grid_constant__ TapRule columns, const Layers layers) {
  __shared__ TileTaps<Real> taps;
  let_next_kernel_start();
  const int left = blockIdx.x % layers.across * kTileWidth,
            top = blockIdx.x / layers.across * kTileHeight;
  taps.fill(rows, top, columns, left);
  wait_for_previous_kernel();

  const int y = top + threadIdx.x / kWarpSize, row = kTileWidth + threadIdx.x / kWarpSize;
  const unsigned channels = images.channels, begin = blockIdx.y * layers.per_block;
  const unsigned end = min(begin + layers.per_block, unsigned(images.planes) * channels);
  for (unsigned layer = begin; layer < end && y < images.output_height; ++layer) {
    const unsigned element = layer % channels * kWarpSize + threadIdx.x % kWarpSize,
                   column = element / channels;
    if (left + column >= images.output_width) continue;
    const auto origin = images.offsets(layer / channels);
    const auto line_of = [&](int i) {
      return origin.of[0] +
             std::clamp(taps.first[row] + i, 0, images.input_height - 1) * images.input_pitch;
    };
    const int first = taps.first[column], count = taps.count[column],
              channel = element - column * channels;
    const auto place_of = [&](int k) {
      return std::clamp(first + k, 0, images.input_width - 1) * channels + channel;
    };
    const std::int64_t target =
        origin.of[1] + y * images.output_pitch + (left * channels + element);
    if (layers.copied_bytes > 0) {
      visit_unsigned(layers.copied_bytes, [&]<typename Word>(Type<Word>) {
        static_cast<Word*>(images.output)[target] =
            static_cast<const Word*>(images.input)[line_of(0) + place_of(0)];
      });
      continue;
    }
    Real sum[1] = {};
    Extremes<Real> extremes;
    for (int i = 0; i < taps.count[row]; ++i) {
      const Real down = taps.weights[i][row];
      if (down == 0) continue;
      const Input* samples = opaque(static_cast<const Input*>(images.input) + line_of(i));
      Real across = 0;
      // Loading a few taps at once, even if some are spare, overlaps their latencies.
      for (int quad = 0; quad < count; quad += 4) {
        Input loaded[4];
#pragma unroll
        for (int k = 0; k < 4; ++k) loaded[k] = samples[place_of(min(quad + k, count - 1))];
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          const Real weight = quad + k < count ? taps.weights[quad + k][column] : 0;
          if (weight == 0) continue;
          across = fma(weight, Real(loaded[k]), across);
          extremes.add(Real(loaded[k]));
        }
      }
      sum[0] = fma(down, across, sum[0]);
    }
    if (images.clamps) sum[0] = extremes.clamp(sum[0]);
    images.restore<Input>(sum);
    images.visit_output<Input, Real>([&]<typename Output>(Type<Output>) {
      store<1>(sum, static_cast<Output*>(images.output) + target);
    });
  }
}

bool serves(const FormulaProblem& problem) {
  const ResampleProblem& arrays = problem.arrays;
  return arrays.has_dense_rows() && (arrays.copies || arrays.has_tuned_dtypes()) &&
         arrays.size() < INT32_MAX && suits_tile(problem.rows) && suits_tile(problem.columns);
}

bool pays(const FormulaProblem& problem) {
  // In multiply-adds. This much takes an H200 about as long as it takes a host to launch it.
  constexpr double kBudget = 3 << 22, kPerOutput = 24;
  const ResampleProblem& arrays = problem.arrays;
  const auto padded = [](std::int64_t size, int tile) {
    return double(ceil_div(size, tile) * tile);
  };
  const double outputs = double(arrays.planes.size * arrays.channels) *
                         padded(arrays.rows.outputs, kTileHeight) *
                         padded(arrays.columns.outputs, kTileWidth);
  return outputs * (kPerOutput + double(problem.rows.most_taps() * problem.columns.most_taps())) <=
             kBudget &&
         limits().has_fast_doubles;
}

void run_direct(const FormulaProblem& problem, Stream stream) {
  const ResampleProblem& arrays = problem.arrays;
  const Images images(arrays);
  const int across = int(ceil_div(images.output_width, kTileWidth));
  const std::int64_t tiles = across * ceil_div(images.output_height, kTileHeight);
  const std::int64_t count = images.planes * images.channels;
  const auto per_block = int(ceil_div(count, ceil_div(4 * limits().multiprocessors, tiles)));
  const Layers layers{across, per_block, arrays.copies ? arrays.input_dtype.bytes : 0};
  const LaunchShape shape{dim3(unsigned(tiles), unsigned(ceil_div(count, per_block))), kThreads, 0,
                          can_start_early()};
  const auto start = [&]<typename Input, typename Real, int>() {
    launch(direct<Input, Real>, shape, stream, images, problem.rows, problem.columns, layers);
  };
  arrays.copies ? start.operator()<float, float, 0>() : dispatch_resample<0>(arrays, 0, start);
}

constexpr FormulaKernel kDirect{
    "direct",
    "a forward resize of a tuned dtype, the edge 'clamp' or 'drop', and at most 32 taps an axis",
    serves, pays, run_direct};

}  // namespace

const FormulaKernel& direct_kernel() { return kDirect; }

}  // namespace knotwork::cuda
