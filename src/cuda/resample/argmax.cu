// The "argmax" kernel. A block takes a tile of one layer of outputs through all the classes, a few
// at a time. It resizes the rows that the tile reads into shared memory, and blends those into
// registers, where only the greatest value and its class are kept.
#include "core/resample/all_axes.h"
#include "cuda/backend.h"
#include "cuda/divider.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

struct ClassTiles {
  static constexpr int kColumns = 128, kRows = 16, kClasses = 4;
  /// A thread's outputs.
  static constexpr int kOwnColumns = kColumns / kWarpSize, kOwnRows = kRows * kWarpSize / kThreads;
  using Line = float[kClasses][kColumns];

  Divider across, down, layers;
  std::int64_t blocks, shared_bytes;

  explicit ClassTiles(const ArgmaxProblem& problem)
      : across(ceil_div(problem.axes[2].outputs, kColumns)),
        down(ceil_div(problem.axes[1].outputs, kRows)),
        layers(problem.axes[0].outputs),
        blocks(problem.planes.size * layers.divisor * down.divisor * across.divisor),
        shared_bytes(problem.axes[1].interior.span(kRows) * std::int64_t{sizeof(Line)}) {}
};

/// Resizes `count` rows from `from` on along the other two axes, for a group of classes.
template <typename T>
__device__ __forceinline__ void resize_lines(const ArgmaxProblem& problem, const T* from,
                                             const std::int64_t (&classes)[ClassTiles::kClasses],
                                             int layer, int column, int count,
                                             ClassTiles::Line* lines) {
  // A thread takes several rows at once, so that their loads are in flight together.
  constexpr int kTogether = 3, kApart = kThreads / ClassTiles::kColumns;
  const ResampleAxis &layers = problem.axes[0], &rows = problem.axes[1], &columns = problem.axes[2];
#pragma unroll 1
  for (int first = threadIdx.x / ClassTiles::kColumns; first < count; first += kTogether * kApart) {
    float sums[kTogether][ClassTiles::kClasses] = {};
    const SparseTaps<float> deep(layers), across(columns);
#pragma unroll 1
    for (int k = deep.starts[layer]; k < deep.starts[layer + 1]; ++k) {
#pragma unroll 1
      for (int j = across.starts[column]; j < across.starts[column + 1]; ++j) {
        const float weight = deep.weights[k] * across.weights[j];
        const int offset = deep.indices[k] * int(layers.input_stride) +
                           across.indices[j] * int(columns.input_stride);
#pragma unroll
        for (int r = 0; r < kTogether; ++r) {
          const int at = offset + min(first + r * kApart, count - 1) * int(rows.input_stride);
#pragma unroll
          for (int c = 0; c < ClassTiles::kClasses; ++c)
            sums[r][c] += weight * float(__ldg(from + classes[c] + at));
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kTogether; ++r) {
#pragma unroll
      for (int c = 0; c < ClassTiles::kClasses && first + r * kApart < count; ++c)
        lines[first + r * kApart][c][threadIdx.x % ClassTiles::kColumns] = sums[r][c];
    }
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 4) argmax(const __grid_constant__ ArgmaxProblem problem,
                                                      const __grid_constant__ ClassTiles tiles) {
  constexpr int kClasses = ClassTiles::kClasses, kOwnRows = ClassTiles::kOwnRows,
                kOwnColumns = ClassTiles::kOwnColumns;
  extern __shared__ __align__(16) ClassTiles::Line class_lines[];
  const ResampleAxis &rows = problem.axes[1], &columns = problem.axes[2];
  unsigned block = blockIdx.x;
  const int left = int(tiles.across.take(block)) * ClassTiles::kColumns;
  const int top = int(tiles.down.take(block)) * ClassTiles::kRows;
  const int layer = int(tiles.layers.take(block));
  const auto plane = problem.planes.offsets(block);
  const SparseTaps<float> down(rows);
  const auto row_at = [&](int i) { return min(top + i, int(rows.outputs) - 1); };
  int lowest = INT32_MAX, highest = 0;
  for (int i = 0; i < ClassTiles::kRows; ++i) {
    lowest = min(lowest, down.indices[down.starts[row_at(i)]]);
    highest = max(highest, down.indices[down.starts[row_at(i) + 1] - 1]);
  }
  const T* const from =
      static_cast<const T*>(problem.input) + plane.of[0] + lowest * rows.input_stride;
  const int column = min(left + int(threadIdx.x % ClassTiles::kColumns), int(columns.outputs) - 1);
  const int own_row = threadIdx.x / kWarpSize * kOwnRows,
            own_column = threadIdx.x % kWarpSize * kOwnColumns;

  float greatest[kOwnRows][kOwnColumns];
  int winners[kOwnRows][kOwnColumns] = {};
#pragma unroll
  for (int i = 0; i < kOwnRows * kOwnColumns; ++i)
    greatest[i / kOwnColumns][i % kOwnColumns] = -INFINITY;
#pragma unroll 1
  for (int first = 0; first < int(problem.classes); first += kClasses) {
    // The last class stands in for any beyond it, and cannot beat itself.
    std::int64_t classes[kClasses];
#pragma unroll
    for (int c = 0; c < kClasses; ++c)
      classes[c] = min(first + c, int(problem.classes) - 1) * problem.class_stride;
    resize_lines(problem, from, classes, layer, column, highest + 1 - lowest, class_lines);
    __syncthreads();
#pragma unroll
    for (int r = 0; r < kOwnRows; ++r) {
      float sums[kClasses][kOwnColumns] = {};
      const int row = row_at(own_row + r);
#pragma unroll 1
      for (int k = down.starts[row]; k < down.starts[row + 1]; ++k) {
#pragma unroll
        for (int c = 0; c < kClasses; ++c) {
          const auto own = Samples<float, kOwnColumns>::load(
              &class_lines[down.indices[k] - lowest][c][own_column]);
#pragma unroll
          for (int i = 0; i < kOwnColumns; ++i) sums[c][i] += down.weights[k] * own.words.of[i];
        }
      }
#pragma unroll
      for (int n = 0; n < kClasses * kOwnColumns; ++n) {
        const int c = n / kOwnColumns, i = n % kOwnColumns;
        // Rounding makes ties, as it does in the resized array. The first NaN wins for good.
        const auto value = float(T(sums[c][i]));
        if (!(value <= greatest[r][i]) && greatest[r][i] == greatest[r][i])
          greatest[r][i] = value, winners[r][i] = first + c;
      }
    }
    __syncthreads();
  }

  const std::int64_t target = plane.of[1] + layer * problem.axes[0].output_stride;
  visit_unsigned(problem.output_dtype.bytes, [&]<typename Index>(Type<Index>) {
#pragma unroll
    for (int n = 0; n < kOwnRows * kOwnColumns; ++n) {
      const int y = top + own_row + n / kOwnColumns, x = left + own_column + n % kOwnColumns;
      if (y < rows.outputs && x < columns.outputs) {
        static_cast<Index*>(
            problem.output)[target + y * rows.output_stride + x * columns.output_stride] =
            Index(winners[n / kOwnColumns][n % kOwnColumns]);
      }
    }
  });
}

bool argmax_serves(const ArgmaxProblem& problem) {
  constexpr int kMostSharedBytes = 48 << 10;
  if (problem.rank != problem.kTunedRank || problem.reads_fill) return false;
  std::int64_t span = problem.classes;
  for (const ResampleAxis& axis : std::span(problem.axes, problem.rank))
    span += axis.inputs * std::abs(axis.input_stride);
  const ClassTiles tiles(problem);
  return problem.input_dtype.is_inexact() && problem.input_dtype.bytes <= 4 &&
         problem.axes[1].interior.size() == problem.axes[1].outputs &&
         tiles.shared_bytes <= kMostSharedBytes && std::max(span, tiles.blocks) < INT32_MAX;
}

void run_argmax(const ArgmaxProblem& problem, Stream stream) {
  const ClassTiles tiles(problem);
  visit_tuned<float>(problem.input_dtype, [&]<typename T>(Type<T>) {
    if constexpr (!std::is_integral_v<T>) {
      launch(argmax<T>, {dim3(unsigned(tiles.blocks)), kThreads, int(tiles.shared_bytes)}, stream,
             problem, tiles);
    }
  });
}

constexpr ArgmaxKernel kArgmaxKernel{
    "argmax", "float32 or halves, on up to 3 axes whose rows do not shrink much", argmax_serves,
    nullptr, run_argmax};

}  // namespace

const ArgmaxKernel& argmax_kernel() { return kArgmaxKernel; }

}  // namespace knotwork::cuda
