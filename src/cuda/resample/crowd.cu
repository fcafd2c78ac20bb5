// The "crowd" resample kernel, for a few results of very many taps each. One thread would wait for
// each load in turn, so a whole block shares a result's taps.
#include "core/resample/element.h"
#include "cuda/resample/resample.cuh"

namespace knotwork::cuda {

namespace {

/// Some of a result's taps.
struct Share {
  double sum;
  Extremes<double> extremes = {};

  __device__ void join(double other_sum, double low, double high) {
    sum += other_sum;
    extremes = {fmin(extremes.low, low), fmax(extremes.high, high)};
  }
};

/// Joins the shares of a whole block. Only the first thread gets the total.
__device__ Share join_block(Share own) {
  __shared__ double per_cuda_warp[kThreads / kWarpSize][3];
  const double &low = own.extremes.low, &high = own.extremes.high;
  for (int lane = kWarpSize / 2; lane > 0; lane /= 2) {
    const auto other = [&](double x) { return __shfl_down_sync(kAllLanes, x, lane); };
    own.join(other(own.sum), other(low), other(high));
  }
  if (double* const slot = per_cuda_warp[threadIdx.x / kWarpSize]; threadIdx.x % kWarpSize == 0)
    slot[0] = own.sum, slot[1] = low, slot[2] = high;
  __syncthreads();
  for (int w = 1; w < kThreads / kWarpSize; ++w)
    own.join(per_cuda_warp[w][0], per_cuda_warp[w][1], per_cuda_warp[w][2]);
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

  __device__ Share share() const {
    Share own{has_taps() ? -0.0 : 0.0};  // the only start that keeps the sign of a zero
    for (int pair = threadIdx.x; pair < pairs_; pair += kThreads) {
      const int i = top_ + pair / width_, k = left_ + pair % width_;
      const std::int64_t source = source_ + down_.indices[i] * problem_.rows.input_stride +
                                  across_.indices[k] * problem_.columns.input_stride;
      const double sample = load_real(problem_.input, problem_.input_dtype, source);
      own.sum += down_.weights[i] * across_.weights[k] * sample;
      own.extremes.add(sample);
    }
    return own;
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

/// Where few results have taps, a block takes up to `kThreads` results, and first writes zeros to
/// those that have none.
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
    const Share all = join_block(result.share());
    if (threadIdx.x == 0) result.store(problem.finish(all.sum, all.extremes));
  }
}

double most_pairs(const ResampleProblem& problem) {
  return double(problem.rows.interior.width) * problem.columns.interior.width;
}

}  // namespace

bool crowd_serves(const ResampleProblem& problem) {
  constexpr std::int64_t kMostResults = 1 << 18, kMostPairs = 1 << 20;
  return !problem.copies && problem.size() <= kMostResults && most_pairs(problem) <= kMostPairs;
}

bool crowd_pays(const ResampleProblem& problem) {
  // Along a row, reads are adjacent and none is repeated for another axis.
  const bool is_along_rows = problem.rows.interior.width == 1 && problem.columns.input_stride == 1;
  // The only other kernel for long sums is the portable one, which has just a thread for each
  // result.
  constexpr std::int64_t kFewThreads = 1 << 12;
  const bool has_one_axis =
      std::min(problem.rows.interior.width, problem.columns.interior.width) == 1;
  if (problem.has_long_sums() && has_one_axis && (is_along_rows || problem.size() < kFewThreads))
    return true;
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
  // An odd stride deals out the results of a row, and of rows with the same taps, to different
  // blocks.
  launch(crowd, {dim3(unsigned(std::min(wanted | 1, count)))}, stream, problem, unsigned(count));
}

}  // namespace knotwork::cuda
