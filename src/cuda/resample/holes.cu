// Means that leave out NaNs. A block makes one output row.
#include "core/dispatch.h"
#include "core/resample/holes.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kMostHoleyThreads = 512;

/// A thread sums `Width` adjacent columns down, which it loads together.
template <typename T, int Width>
__global__ void __launch_bounds__(kMostHoleyThreads)
    holey_means_kernel(const __grid_constant__ HoleyMeans problem) {
  struct alignas(Width * sizeof(T)) Pack {
    T of[Width];
  };
  constexpr int kRowsInFlight = 4;
  extern __shared__ int4 holey_rows[];
  const int packs = int(problem.columns.inputs) / Width, height = int(problem.rows.outputs);
  Pack* const sums = reinterpret_cast<Pack*>(holey_rows);
  Pack* const weights = sums + packs;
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
        if (first + k < end)
          values[k] = reinterpret_cast<const Pack*>(input + indices[first + k] *
                                                                problem.rows.input_stride)[pack];
      }
#pragma unroll
      for (int k = 0; k < kRowsInFlight; ++k) {
        if (first + k >= end) break;
        const T weight = static_cast<const T*>(problem.rows.taps.weights)[first + k];
#pragma unroll
        for (int c = 0; c < Width; ++c)
          problem.add(values[k].of[c], weight, sum.of[c], valid.of[c]);
      }
    }
    sums[pack] = sum, weights[pack] = valid;
  }
  __syncthreads();
  T* const output =
      static_cast<T*>(problem.output) + plane.of[1] + row * problem.rows.output_stride;
  for (int j = threadIdx.x; j < problem.columns.outputs; j += blockDim.x)
    output[j] = problem.across(j, reinterpret_cast<T*>(sums), reinterpret_cast<T*>(weights));
}

}  // namespace

template <>
void run(const HoleyMeans& problem, Stream stream) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    constexpr int kWidest = 16 / sizeof(T);
    std::int64_t offsets =
        problem.columns.inputs | problem.rows.input_stride |
        std::int64_t(reinterpret_cast<std::uintptr_t>(problem.input) / sizeof(T));
    for (int level = 0; level < problem.planes.levels; ++level)
      offsets |= problem.planes.strides[level].of[0];
    const bool is_packed = offsets % kWidest == 0;
    const std::int64_t items =
        std::max(problem.columns.inputs / (is_packed ? kWidest : 1), problem.columns.outputs);
    const std::int64_t turns = ceil_div(items, kMostHoleyThreads);
    const LaunchShape shape{dim3(unsigned(problem.planes.size * problem.rows.outputs)),
                            int(ceil_div(items, turns * kWarpSize)) * kWarpSize,
                            int(2 * problem.columns.inputs * sizeof(T))};
    launch(is_packed ? holey_means_kernel<T, kWidest> : holey_means_kernel<T, 1>, shape, stream,
           problem);
  });
}

}  // namespace knotwork::cuda
