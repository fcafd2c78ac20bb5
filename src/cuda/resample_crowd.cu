// A few results of very many taps each. A thread would take them one wait after another, so a whole
// block shares them out.
#include "core/resample_element.h"
#include "cuda/resample.cuh"

namespace knotwork::cuda {

namespace {

/// Valid in the first thread.
__device__ double block_sum(double own) {
  __shared__ double of_warps[kThreads / kWarp];
  for (int lane = kWarp / 2; lane > 0; lane /= 2) own += __shfl_down_sync(kAllLanes, own, lane);
  if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = own;
  __syncthreads();
  for (int w = 1; w < kThreads / kWarp; ++w) own += of_warps[w];
  return own;
}

__global__ void __launch_bounds__(kThreads) crowd(const __grid_constant__ ResampleProblem problem) {
  const ResampleAxis &rows = problem.rows, &columns = problem.columns;
  unsigned rest = blockIdx.x;
  const auto take = [&](std::int64_t extent) {
    return std::exchange(rest, rest / unsigned(extent)) % unsigned(extent);
  };
  const unsigned channel = take(problem.channels), x = take(columns.outputs);
  const unsigned y = take(rows.outputs);
  const auto plane = problem.planes.offsets(rest);
  const SparseTaps<double> down(rows), across(columns);
  const int top = down.starts[y], left = across.starts[x], width = across.starts[x + 1] - left;
  const int pairs = (down.starts[y + 1] - top) * width;

  double sum = pairs > 0 ? -0.0 : 0.0;  // the only start that keeps the sign of a zero
  for (int pair = threadIdx.x; pair < pairs; pair += kThreads) {
    const int i = top + pair / width, k = left + pair % width;
    const std::int64_t source = plane.of[0] + channel + down.indices[i] * rows.input_stride +
                                across.indices[k] * columns.input_stride;
    sum +=
        down.weights[i] * across.weights[k] * load_real(problem.input, problem.input_dtype, source);
  }
  sum = block_sum(sum);
  if (threadIdx.x > 0) return;
  store_real(problem.output, problem.output_dtype,
             plane.of[1] + channel + y * rows.output_stride + x * columns.output_stride, sum);
}

double most_pairs(const ResampleProblem& problem) {
  return double(problem.rows.interior.width) * problem.columns.interior.width;
}

}  // namespace

bool crowd_serves(const ResampleProblem& problem) {
  constexpr std::int64_t kMostResults = 1 << 18, kMostPairs = 1 << 16;
  return !problem.copies && problem.size() <= kMostResults && most_pairs(problem) <= kMostPairs;
}

bool crowd_pays(const ResampleProblem& problem) {
  // Along a row, reads are adjacent and none is repeated for another axis.
  const bool is_along_rows = problem.rows.interior.width == 1 && problem.columns.input_stride == 1;
  return most_pairs(problem) >= kThreads &&
         double(problem.size()) * most_pairs(problem) <= (is_along_rows ? 1 << 26 : 1 << 22);
}

void resample_crowd(const ResampleProblem& problem, Stream stream) {
  launch(crowd, {dim3(unsigned(problem.size()))}, stream, problem);
}

}  // namespace knotwork::cuda
