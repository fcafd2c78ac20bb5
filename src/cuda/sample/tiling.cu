// Groups points by tile, for the "tiles" sample kernel.
#include <cub/block/block_scan.cuh>

#include "cuda/sample/tiling.cuh"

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

/// Turns the lengths into starts and parts, and clears them.
__global__ void __launch_bounds__(Tiling::kMaxTiles)
    lay_out_queues(const TileQueues queues, int quota) {
  using Scan = cub::BlockScan<int, Tiling::kMaxTiles, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage of_points, of_parts;
  const int tile = threadIdx.x, length = std::exchange(queues.lengths[tile], 0);
  int start, first_part, parts;
  Scan(of_points).ExclusiveSum(length, start);
  Scan(of_parts).ExclusiveSum((length + quota - 1) / quota, first_part, parts);
  queues.starts[tile] = start;
  queues.first_parts[tile] = first_part;
  if (tile == 0) queues.first_parts[Tiling::kMaxTiles] = parts;
}

/// A block counts its points by tile, and then claims one run of each queue. `Folds` is for
/// axes that are periodic or logarithmic, which take more registers.
template <int Tiles, bool Fills, bool Folds>
__global__ void __launch_bounds__(kQueueThreads, at_most_resident(Folds ? 1 : 4, kQueueThreads))
    queue_kernel(const __grid_constant__ RankedProblem<kRank> problem, const Tiling tiling,
                 const Divisors divisors, const TileQueues queues) {
  __shared__ int counts[Tiles];
  const auto count = static_cast<unsigned>(problem.points);
  const unsigned first = blockIdx.x * kQueueThreads * kPointsPerThread + threadIdx.x;
  unsigned points[kPointsPerThread];
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) points[k] = min(first + k * kQueueThreads, count - 1);
  double x[kPointsPerThread][kRank];
  problem.read(points, x);
  for (int tile = threadIdx.x; tile < Tiles; tile += kQueueThreads) counts[tile] = 0;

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
    if constexpr (Folds) {
      add_axis(
          [](const detail::Axis& along, double q) { return detail::locate(along, q, false).cell; });
    } else if (axis.nodes) {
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
  for (int tile = threadIdx.x; tile < Tiles; tile += kQueueThreads) {
    if (counts[tile] == 0) continue;
    counts[tile] = atomicAdd(&queues.lengths[tile], counts[tile]);
    if (Fills)
      counts[tile] += Tiles == Tiling::kFewTiles ? tile * queues.capacity : queues.starts[tile];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    const unsigned point = first + k * kQueueThreads;
    if (Fills && point < count) queues.points[counts[tiles[k]] + ranks[k]] = point;
  }
}

}  // namespace

void fill_queues(const RankedProblem<kRank>& problem, const Tiling& tiling,
                 const TileQueues& queues, int quota, Stream stream) {
  const auto blocks = unsigned(ceil_div(problem.points, kQueueThreads * kPointsPerThread));
  const bool folds = std::ranges::any_of(problem.axes, [](const SampleAxis& axis) {
    return axis.grid.is_log || axis.grid.period != 0;
  });
  const auto pass = [&]<int Tiles, bool Fills>(Int<Tiles>, std::bool_constant<Fills>) {
    launch(folds ? queue_kernel<Tiles, Fills, true> : queue_kernel<Tiles, Fills, false>,
           {blocks, kQueueThreads, 0, can_start_early()}, stream, problem, tiling, Divisors(tiling),
           queues);
  };
  // Unlike a memset, this kernel overlaps with the reading of the points.
  launch(clear_lengths, {1, tiling.has_few() ? Tiling::kFewTiles : Tiling::kMaxTiles}, stream,
         queues.lengths);
  if (tiling.has_few()) return pass(Int<Tiling::kFewTiles>{}, std::true_type{});
  pass(Int<Tiling::kMaxTiles>{}, std::false_type{});
  launch(lay_out_queues, {1, Tiling::kMaxTiles}, stream, queues, quota);
  pass(Int<Tiling::kMaxTiles>{}, std::true_type{});
}

}  // namespace knotwork::cuda
