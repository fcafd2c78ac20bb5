// For problems so small that a table would take longer to make, upload or even find. A block works
// out the weights of its own tile, and each output then weighs every pair of its taps.
#include "core/resample_element.h"
#include "cuda/resample.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kTileWidth = kWarp, kTileHeight = kThreads / kWarp;
constexpr int kDirectTaps = 32;

/// The most adjacent samples that one output reads.
double taps_of(const TapRule& rule) {
  if (!rule.is_transposed) return double(rule.most_taps());
  const double reach = rule.shape == TapRule::kNearest ? double(rule.unit) : rule.radius();
  return std::min(2 * (reach + double(rule.unit)) / double(rule.step) + 1, double(rule.outputs));
}

/// Whether every output reads adjacent samples, and `taps_of` holds at the ends too.
bool is_plain(const TapRule& rule) {
  const Wide last = rule.start + (rule.outputs - 1) * rule.step;
  return (rule.edge == Edge::kClamp || rule.edge == Edge::kDrop) && !rule.fills_beyond &&
         rule.start > -rule.unit && last < rule.inputs * rule.unit && taps_of(rule) <= kDirectTaps;
}

/// The taps of a tile's columns, and then of its rows.
template <typename Real>
struct TileTaps {
  static constexpr int kLines = kTileWidth + kTileHeight;
  int first[kLines], count[kLines];
  Real weights[kDirectTaps][kLines];

  __device__ __noinline__ void fill(int line, const TapRule& rule, int j) {
    int start = 0, size = 0;
    const auto add = [&](std::int64_t index, double weight) {
      if (size == 0) start = int(index);
      while (size <= index - start) weights[size++][line] = 0;
      weights[index - start][line] += Real(weight);
    };
    if (rule.is_transposed) {
      TransposedFormulaTaps{rule, nullptr}.for_each(j, add);
    } else {
      FormulaTaps{rule}.for_each(j, add);
    }
    first[line] = start;
    count[line] = size;
  }
};

/// A layer is a tile's worth of elements. Each plane has as many as it has channels.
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
  const int left = blockIdx.x % layers.across * kTileWidth, top = blockIdx.x / layers.across * kTileHeight;
  if (const int line = threadIdx.x; line < kTileWidth) {
    if (left + line < images.output_width) taps.fill(line, columns, left + line);
  } else if (const int y = top + line - kTileWidth; line < taps.kLines && y < images.output_height) {
    taps.fill(line, rows, y);
  }
  __syncthreads();
  wait_for_previous_kernel();

  const int y = top + threadIdx.x / kWarp, row = kTileWidth + threadIdx.x / kWarp;
  const unsigned channels = images.channels, begin = blockIdx.y * layers.per_block;
  const unsigned end = min(begin + layers.per_block, unsigned(images.planes) * channels);
  for (unsigned layer = begin; layer < end && y < images.output_height; ++layer) {
    const unsigned element = layer % channels * kWarp + threadIdx.x % kWarp, column = element / channels;
    if (left + column >= images.output_width) continue;
    const auto origin = images.offsets(layer / channels);
    const std::int64_t source = origin.of[0] + taps.first[row] * images.input_pitch +
                                (taps.first[column] * channels + element % channels);
    const std::int64_t target = origin.of[1] + y * images.output_pitch + (left * channels + element);
    if (layers.copied_bytes > 0) {
      visit_unsigned(layers.copied_bytes, [&]<typename Word>(Type<Word>) {
        static_cast<Word*>(images.output)[target] = static_cast<const Word*>(images.input)[source];
      });
      continue;
    }
    Real sum = 0;
    const Input* samples = static_cast<const Input*>(images.input) + source;
    for (int i = 0; i < taps.count[row]; ++i, samples += images.input_pitch) {
      Real across = 0;
#pragma unroll 4
      for (int k = 0; k < taps.count[column]; ++k) {
        const Real weight = taps.weights[k][column], sample = Real(samples[k * channels]);
        if (weight != 0) across = fma(weight, sample, across);
      }
      if (taps.weights[i][row] != 0) sum = fma(taps.weights[i][row], across, sum);
    }
    images.visit_output<Input, Real>([&]<typename Output>(Type<Output>) {
      store<1>(&sum, static_cast<Output*>(images.output) + target);
    });
  }
}

bool serves(const FormulaProblem& problem) {
  const ResampleProblem& arrays = problem.arrays;
  return arrays.has_dense_rows() && (arrays.copies || arrays.has_tuned_dtypes()) &&
         arrays.size() < INT32_MAX && is_plain(problem.rows) && is_plain(problem.columns);
}

bool pays(const FormulaProblem& problem) {
  // In multiply-adds. This much takes an H200 about as long as it takes a host to launch it.
  constexpr double kBudget = 1 << 25, kPerOutput = 12;
  const ResampleProblem& arrays = problem.arrays;
  const auto padded = [](std::int64_t size, int tile) { return double(ceil_div(size, tile) * tile); };
  const double outputs = double(arrays.planes.size * arrays.channels) *
                         padded(arrays.rows.outputs, kTileHeight) * padded(arrays.columns.outputs, kTileWidth);
  return outputs * (kPerOutput + taps_of(problem.rows) * taps_of(problem.columns)) <= kBudget &&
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
    "direct", "a tuned dtype, the edge 'clamp' or 'drop', and at most 32 taps an axis", serves, pays,
    run_direct};

}  // namespace

const FormulaKernel& direct_kernel() { return kDirect; }

}  // namespace knotwork::cuda
