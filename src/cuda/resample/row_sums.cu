// A block makes one output row.
#include "core/dispatch.h"
#include "core/resample/row_sums.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kMostRowSumThreads = 512;

/// A thread sums 16 bytes of columns down at a time: adjacent ones in one load if `IsPacked`.
template <typename T, bool IsPacked, bool SkipsNaN>
__global__ void __launch_bounds__(kMostRowSumThreads)
    row_sums_kernel(const __grid_constant__ RowSums problem) {
  constexpr int kWidth = 16 / sizeof(T), kRowsInFlight = 4;
  struct alignas(16) Pack {
    T of[kWidth];
  };
  extern __shared__ int4 summed_rows[];
  const int width = int(problem.columns.inputs), packs = (width + kWidth - 1) / kWidth,
            height = int(problem.rows.outputs);
  T* const sums = reinterpret_cast<T*>(summed_rows);
  T* const weights = sums + width;
  const int row = int(blockIdx.x % height);
  const auto plane = problem.planes.offsets(blockIdx.x / height);
  const T* const input = static_cast<const T*>(problem.input) + plane.of[0];
  const int* const starts = problem.rows.taps.integers;
  const int* const indices = starts + height + 1;
  const int begin = starts[row], end = starts[row + 1];

  for (int pack = threadIdx.x; pack < packs; pack += blockDim.x) {
    Pack sum{}, valid{};
    for (int first = begin; first < end; first += kRowsInFlight) {
      Pack values[kRowsInFlight];
#pragma unroll
      for (int k = 0; k < kRowsInFlight; ++k) {
        if (first + k >= end) continue;
        const T* const from = input + indices[first + k] * problem.rows.input_stride;
        if constexpr (IsPacked) {
          values[k] = reinterpret_cast<const Pack*>(from)[pack];
        } else {
#pragma unroll
          for (int c = 0; c < kWidth; ++c) values[k].of[c] = from[min(pack + c * packs, width - 1)];
        }
      }
#pragma unroll
      for (int k = 0; k < kRowsInFlight; ++k) {
        if (first + k >= end) break;
        const T weight = static_cast<const T*>(problem.rows.taps.weights)[first + k];
#pragma unroll
        for (int c = 0; c < kWidth; ++c) {
          if constexpr (SkipsNaN) {
            problem.add(values[k].of[c], weight, sum.of[c], valid.of[c]);
          } else {
            sum.of[c] += weight * values[k].of[c];
          }
        }
      }
    }
    if constexpr (IsPacked) {
      reinterpret_cast<Pack*>(sums)[pack] = sum;
      if constexpr (SkipsNaN) reinterpret_cast<Pack*>(weights)[pack] = valid;
    } else {
#pragma unroll
      for (int c = 0; c < kWidth; ++c) {
        const int i = pack + c * packs;
        if (i < width) sums[i] = sum.of[c];
        if (i < width && SkipsNaN) weights[i] = valid.of[c];
      }
    }
  }
  __syncthreads();
  T* const output =
      static_cast<T*>(problem.output) + plane.of[1] + row * problem.rows.output_stride;
  for (int j = threadIdx.x; j < problem.columns.outputs; j += blockDim.x)
    output[j] = SkipsNaN ? problem.across(j, sums, weights) : problem.across(j, sums);
}

}  // namespace

template <>
void run(const RowSums& problem, Stream stream) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    constexpr int kWidest = 16 / sizeof(T);
    std::int64_t offsets =
        problem.columns.inputs | problem.rows.input_stride |
        std::int64_t(reinterpret_cast<std::uintptr_t>(problem.input) / sizeof(T));
    for (int level = 0; level < problem.planes.levels; ++level)
      offsets |= problem.planes.strides[level].of[0];
    const bool is_packed = offsets % kWidest == 0;
    // Small blocks hide each other's waits for the tables.
    const std::int64_t items =
        ceil_div(std::max(problem.columns.inputs, problem.columns.outputs), kWidest);
    const std::int64_t turns = ceil_div(items, kMostRowSumThreads);
    const LaunchShape shape{dim3(unsigned(problem.planes.size * problem.rows.outputs)),
                            int(ceil_div(items, turns * kWarpSize)) * kWarpSize,
                            int((1 + problem.skips_nan) * problem.columns.inputs * sizeof(T))};
    dispatch_int<0, 1>(problem.skips_nan, [&]<int Skips>(Int<Skips>) {
      launch(is_packed ? row_sums_kernel<T, true, Skips> : row_sums_kernel<T, false, Skips>, shape,
             stream, problem);
    });
  });
}

}  // namespace knotwork::cuda
