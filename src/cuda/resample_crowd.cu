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

class Result {
 public:
  __device__ Result(const ResampleProblem& problem, unsigned flat)
      : problem_(problem), down_(problem.rows), across_(problem.columns) {
    const ResampleAxis &rows = problem.rows, &columns = problem.columns;
    const auto take = [&](std::int64_t extent) {
      return std::exchange(flat, flat / unsigned(extent)) % unsigned(extent);
    };
    const unsigned channel = take(problem.channels), x = take(columns.outputs);
    const unsigned y = take(rows.outputs);
    const auto plane = problem.planes.offsets(flat);
    source_ = plane.of[0] + channel;
    target_ = plane.of[1] + channel + y * rows.output_stride + x * columns.output_stride;
    top_ = down_.starts[y], left_ = across_.starts[x], width_ = across_.starts[x + 1] - left_;
    pairs_ = (down_.starts[y + 1] - top_) * width_;
  }

  __device__ bool has_taps() const { return pairs_ > 0; }

  /// The sum of this thread's share of the taps.
  __device__ double share() const {
    double sum = has_taps() ? -0.0 : 0.0;  // the only start that keeps the sign of a zero
    for (int pair = threadIdx.x; pair < pairs_; pair += kThreads) {
      const int i = top_ + pair / width_, k = left_ + pair % width_;
      const std::int64_t source = source_ + down_.indices[i] * problem_.rows.input_stride +
                                  across_.indices[k] * problem_.columns.input_stride;
      sum += down_.weights[i] * across_.weights[k] *
             load_real(problem_.input, problem_.input_dtype, source);
    }
    return sum;
  }

  __device__ void store(double value) const {
    store_real(problem_.output, problem_.output_dtype, target_, value);
  }

 private:
  const ResampleProblem& problem_;
  SparseTaps<double> down_, across_;
  std::int64_t source_, target_;
  int top_, left_, width_, pairs_;
};

/// Where few results have taps, a block takes up to `kThreads`, and first clears the others.
__global__ void __launch_bounds__(kThreads)
    crowd(const __grid_constant__ ResampleProblem problem, unsigned count) {
  __shared__ bool has_taps[kThreads];
  const bool takes_one = gridDim.x == count;
  if (const unsigned own = blockIdx.x + threadIdx.x * gridDim.x; !takes_one && own < count) {
    const Result result(problem, own);
    has_taps[threadIdx.x] = result.has_taps();
    if (!result.has_taps()) result.store(0);
  }
#pragma unroll 1
  for (unsigned k = 0, flat = blockIdx.x; flat < count; ++k, flat += gridDim.x) {
    __syncthreads();
    if (!takes_one && !has_taps[k]) continue;
    const Result result(problem, flat);
    const double sum = block_sum(result.share());
    if (threadIdx.x == 0) result.store(sum);
  }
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
  constexpr std::int64_t kBlocksPerMultiprocessor = 4;
  const std::int64_t count = problem.size();
  const double share = problem.rows.share_with_taps() * problem.columns.share_with_taps();
  const std::int64_t wanted =
      std::max({std::int64_t(double(count) * share), ceil_div(count, kThreads),
                kBlocksPerMultiprocessor * limits().multiprocessors});
  // An odd stride deals out the results of a row, and of like rows, to different blocks.
  launch(crowd, {dim3(unsigned(std::min(wanted | 1, count)))}, stream, problem, unsigned(count));
}

}  // namespace knotwork::cuda
