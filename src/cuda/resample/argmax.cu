// The "argmax" kernel, for two taps on each axis. A block takes a tile of one layer of outputs
// through all the classes. It copies the patch that the tile reads to shared memory, with four
// classes side by side. A thread then marches down a column, and keeps only each greatest value and
// its class.
#include "core/resample/all_axes.h"
#include "cuda/backend.h"
#include "cuda/divider.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/resample/tap_pair.cuh"

namespace knotwork::cuda {

namespace {

/// A value for each of four classes.
using Quad = Pack<float, 4>;

struct ClassTiles {
  static constexpr int kColumns = 128, kOwnRows = 8, kRows = kOwnRows * kThreads / kColumns;
  static constexpr int kRoomyBytes = 24 << 10, kMostBytes = 40 << 10;

  Divider across, down, layers;
  std::int64_t blocks;
  /// A patch has room for this many rows and columns, and shared memory for this many patches.
  Divider patch_rows, patch_columns;
  std::int64_t patch_bytes;
  int patches;

  explicit ClassTiles(const ArgmaxProblem& problem)
      : across(ceil_div(problem.axes[2].outputs, kColumns)),
        down(ceil_div(problem.axes[1].outputs, kRows)),
        layers(problem.axes[0].outputs),
        blocks(problem.planes.size * layers.divisor * down.divisor * across.divisor),
        patch_rows(std::min(problem.axes[1].interior.span(kRows), problem.axes[1].inputs)),
        patch_columns(std::min(problem.axes[2].interior.span(kColumns), problem.axes[2].inputs)),
        patch_bytes(std::int64_t{sizeof(Quad)} * patch_rows.divisor * patch_columns.divisor) {
    const std::int64_t quads = ceil_div(problem.classes, 4);
    patches =
        int(ceil_div(quads, ceil_div(quads, std::max<std::int64_t>(kRoomyBytes / patch_bytes, 1))));
  }
};

__device__ __forceinline__ Quad blend(const TapPair<float>& taps, const Quad& first,
                                      const Quad& second) {
  Quad sum;
#pragma unroll
  for (int c = 0; c < 4; ++c)
    sum.of[c] = fmaf(taps.weights[1], second.of[c], taps.weights[0] * first.of[c]);
  return sum;
}

/// Rounding makes ties, as it does in the resized array.
template <typename T>
__device__ __forceinline__ Quad rounded(Quad values) {
  if constexpr (sizeof(T) == 2) {
    Samples<T, 4> narrow;
    store<4>(values.of, reinterpret_cast<T*>(&narrow));
#pragma unroll
    for (int c = 0; c < 4; ++c) values.of[c] = narrow.template at<float>(c);
  }
  return values;
}

/// Copies the patches of `count` quads of classes, blended between two layers. `from` is the
/// patch's corner, and `rows` and `columns` are how far the input reaches from there.
template <typename T>
__device__ __forceinline__ void load_patches(const ArgmaxProblem& problem, const ClassTiles& tiles,
                                             const T* from, const TapPair<float>& deep, int rows,
                                             int columns, int first_class, int count,
                                             Quad* patches) {
  const T* const layers[] = {from + deep.indices[0] * problem.axes[0].input_stride,
                             from + deep.indices[1] * problem.axes[0].input_stride};
#pragma unroll 2
  for (unsigned i = threadIdx.x; i < count * tiles.patch_rows.divisor * tiles.patch_columns.divisor;
       i += kThreads) {
    unsigned quad = i;
    const int x = min(int(tiles.patch_columns.take(quad)), columns - 1),
              y = min(int(tiles.patch_rows.take(quad)), rows - 1);
    const int offset =
        y * int(problem.axes[1].input_stride) + x * int(problem.axes[2].input_stride);
    const auto read = [&](const T* layer) {
      Quad samples;
      // The last class stands in for any beyond it, and cannot beat itself.
#pragma unroll
      for (int c = 0; c < 4; ++c)
        samples.of[c] = float(
            __ldg(layer + (offset + min(first_class + 4 * int(quad) + c, int(problem.classes) - 1) *
                                        int(problem.class_stride))));
      return samples;
    };
    const Quad first = read(layers[0]);
    patches[i] = deep.indices[0] == deep.indices[1] ? first : blend(deep, first, read(layers[1]));
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 4) argmax(const __grid_constant__ ArgmaxProblem problem,
                                                      const __grid_constant__ ClassTiles tiles) {
  constexpr int kOwnRows = ClassTiles::kOwnRows;
  extern __shared__ Quad class_patches[];
  __shared__ TapPair<float> row_taps[ClassTiles::kRows];
  const ResampleAxis &rows = problem.axes[1], &columns = problem.axes[2];
  unsigned block = blockIdx.x;
  const int left = int(tiles.across.take(block)) * ClassTiles::kColumns;
  const int top = int(tiles.down.take(block)) * ClassTiles::kRows,
            layer = int(tiles.layers.take(block));
  const auto plane = problem.planes.offsets(block);
  const int x = left + int(threadIdx.x % ClassTiles::kColumns),
            own_row = int(threadIdx.x / ClassTiles::kColumns) * kOwnRows;
  const int first_row = TapPair<float>(rows, top).indices[0],
            first_column = TapPair<float>(columns, left).indices[0];
  const TapPair<float> deep(problem.axes[0], layer);
  const TapPair<float> across = TapPair<float>(columns, x).from(first_column, 1);
  if (threadIdx.x < ClassTiles::kRows)
    row_taps[threadIdx.x] = TapPair<float>(rows, top + int(threadIdx.x))
                                .from(first_row, int(tiles.patch_columns.divisor));
  const T* const from = static_cast<const T*>(problem.input) + plane.of[0] +
                        first_row * rows.input_stride + first_column * columns.input_stride;

  float greatest[kOwnRows];
  int winners[kOwnRows] = {};
#pragma unroll
  for (float& value : greatest) value = -INFINITY;
#pragma unroll 1
  for (int first_class = 0; first_class < int(problem.classes);) {
    const int count = min(tiles.patches, (int(problem.classes) - first_class + 3) / 4);
    load_patches(problem, tiles, from, deep, int(rows.inputs) - first_row,
                 int(columns.inputs) - first_column, first_class, count, class_patches);
    __syncthreads();
#pragma unroll 1
    for (int patch = 0; patch < count; ++patch, first_class += 4) {
      const Quad* const own =
          class_patches + patch * tiles.patch_rows.divisor * tiles.patch_columns.divisor;
      const auto line = [&](int row) {
        return blend(across, own[row + across.indices[0]], own[row + across.indices[1]]);
      };
      // Most outputs of an enlargement lie between the same two rows as the one above.
      int held[2] = {-1, -1};
      Quad upper, lower;
#pragma unroll
      for (int r = 0; r < kOwnRows; ++r) {
        const TapPair<float> down = row_taps[own_row + r];
        if (r == 0 || down.indices[0] != held[0] || down.indices[1] != held[1]) {
          upper = line(held[0] = down.indices[0]);
          lower = line(held[1] = down.indices[1]);
        }
        const Quad values = rounded<T>(blend(down, upper, lower));
#pragma unroll
        for (int c = 0; c < 4; ++c) {
          // The first NaN wins for good.
          if (!(values.of[c] <= greatest[r]) && greatest[r] == greatest[r])
            greatest[r] = values.of[c], winners[r] = first_class + c;
        }
      }
    }
    __syncthreads();
  }

  const std::int64_t target = plane.of[1] + layer * problem.axes[0].output_stride +
                              (top + own_row) * rows.output_stride + x * columns.output_stride;
  visit_unsigned(problem.output_dtype.bytes, [&]<typename Index>(Type<Index>) {
    Index* to = static_cast<Index*>(problem.output) + target;
#pragma unroll
    for (int r = 0; r < kOwnRows; ++r, to += rows.output_stride) {
      if (x < columns.outputs && top + own_row + r < rows.outputs) *to = Index(winners[r]);
    }
  });
}

bool argmax_serves(const ArgmaxProblem& problem) {
  if (problem.rank != problem.kTunedRank || problem.reads_fill || problem.most_taps > 2 ||
      !problem.has_rising_taps)
    return false;
  std::int64_t span = problem.classes * (1 + std::abs(problem.class_stride));
  for (const ResampleAxis& axis : std::span(problem.axes, problem.rank))
    span += axis.inputs * std::abs(axis.input_stride);
  const ClassTiles tiles(problem);
  return problem.input_dtype.is_inexact() && problem.input_dtype.bytes <= 4 &&
         tiles.patch_bytes <= tiles.kMostBytes && std::max(span, tiles.blocks) < INT32_MAX;
}

void run_argmax(const ArgmaxProblem& problem, Stream stream) {
  const ClassTiles tiles(problem);
  visit_tuned<float>(problem.input_dtype, [&]<typename T>(Type<T>) {
    if constexpr (!std::is_integral_v<T>) {
      launch(argmax<T>,
             {dim3(unsigned(tiles.blocks)), kThreads, int(tiles.patches * tiles.patch_bytes)},
             stream, problem, tiles);
    }
  });
}

constexpr ArgmaxKernel kArgmaxKernel{
    "argmax", "float32 or halves, with two taps on each of up to 3 axes that do not shrink",
    argmax_serves, nullptr, run_argmax};

}  // namespace

const ArgmaxKernel& argmax_kernel() { return kArgmaxKernel; }

}  // namespace knotwork::cuda
