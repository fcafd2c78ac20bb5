#include "cuda/tiling.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kRank = Tiling::kRank;
constexpr int kQueueThreads = 512;
constexpr int kPointsPerThread = 4;

/// Divides by multiplying, which is exact while the dividend times the divisor is below 2^31.
struct Divisors {
  unsigned reciprocals[kRank];

  explicit Divisors(const Tiling& tiling) {
    for (int a = 0; a < kRank; ++a) reciprocals[a] = unsigned(ceil_div(1U << 31, tiling.cells[a]));
  }
  __device__ int divide(int a, int cell) const { return __umulhi(2 * cell, reciprocals[a]); }
};

__global__ void clear_lengths(int* lengths) {
  let_next_kernel_start();
  lengths[threadIdx.x] = 0;
}

/// A block counts its points by tile, and then claims one run of each queue.
__global__ void __launch_bounds__(kQueueThreads, 4)
    queue_kernel(const __grid_constant__ RankedProblem<kRank> problem, const Tiling tiling,
                 const Divisors divisors, const TileQueues queues) {
  __shared__ int counts[Tiling::kMaxTiles];
  const auto count = static_cast<unsigned>(problem.points);
  const unsigned first = blockIdx.x * kQueueThreads * kPointsPerThread + threadIdx.x;
  unsigned points[kPointsPerThread];
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) points[k] = min(first + k * kQueueThreads, count - 1);
  double x[kPointsPerThread][kRank];
  problem.read(points, x);
  if (threadIdx.x < Tiling::kMaxTiles) counts[threadIdx.x] = 0;

  int tiles[kPointsPerThread] = {}, ranks[kPointsPerThread];
#pragma unroll
  for (int a = 0; a < kRank; ++a) {
    const detail::Axis& axis = problem.axes[a].grid;
    const auto add_axis = [&](auto cell_of) {
#pragma unroll
      for (int k = 0; k < kPointsPerThread; ++k) {
        tiles[k] = tiles[k] * tiling.counts[a] + divisors.divide(a, cell_of(axis, x[k][a]));
      }
    };
    if (axis.nodes) {
      add_axis([](const detail::Axis& along, double q) { return detail::uneven_cell(along, q); });
    } else {
      add_axis([](const detail::Axis& along, double q) { return detail::bucket_of(along, q); });
    }
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    if (first + k * kQueueThreads < count) ranks[k] = atomicAdd(&counts[tiles[k]], 1);
  }
  __syncthreads();
  wait_for_previous_kernel();
  if (const int tile = threadIdx.x; tile < Tiling::kMaxTiles && counts[tile] > 0) {
    counts[tile] = tile * queues.capacity + atomicAdd(&queues.lengths[tile], counts[tile]);
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    const unsigned point = first + k * kQueueThreads;
    if (point < count) queues.points[counts[tiles[k]] + ranks[k]] = point;
  }
}

}  // namespace

void fill_queues(const RankedProblem<kRank>& problem, const Tiling& tiling,
                 const TileQueues& queues, Stream stream) {
  // Unlike a memset, this kernel overlaps with the reading of the points.
  launch(clear_lengths, {1, Tiling::kMaxTiles}, stream, queues.lengths);
  const auto blocks = unsigned(ceil_div(problem.points, kQueueThreads * kPointsPerThread));
  launch(queue_kernel, {blocks, kQueueThreads, 0, can_start_early()}, stream, problem, tiling,
         Divisors(tiling), queues);
}

}  // namespace knotwork::cuda
