// A counting sort of points by tile.
#include <cub/block/block_scan.cuh>

#include "cuda/memory.h"
#include "cuda/tiling.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kRank = Tiling::kRank;
constexpr int kSortThreads = 512;
constexpr int kPointsPerThread = 4;
constexpr int kChunk = kSortThreads * kPointsPerThread;

struct Sort {
  Tiling tiling;
  float inverse_cells[kRank];
  int points;
  /// The most points in one share, and how many shares there is room for.
  int quota, share_count;
  /// Per tile: its points.
  int* totals;
  /// Per point: its tile, and its place among that tile's points.
  std::uint16_t* tiles;
  int* ranks;
  int* order;
  TileShare* shares;
};

__device__ __forceinline__ int chunk_point(int k) {
  return blockIdx.x * kChunk + k * kSortThreads + threadIdx.x;
}

__global__ void __launch_bounds__(kSortThreads)
    count_points(const __grid_constant__ RankedProblem<kRank> problem,
                 const __grid_constant__ Sort sort) {
  __shared__ int counts[Tiling::kMaxTiles];
  const int tile_count = sort.tiling.tiles();
  double x[kPointsPerThread][kRank];
#pragma unroll
  for (int a = 0; a < kRank; ++a) {
#pragma unroll
    for (int k = 0; k < kPointsPerThread; ++k) {
      x[k][a] = problem.axes[a].coordinates[min(chunk_point(k), sort.points - 1)];
    }
  }
  for (int tile = threadIdx.x; tile < tile_count; tile += kSortThreads) counts[tile] = 0;
  __syncthreads();

  int tiles[kPointsPerThread] = {}, ranks[kPointsPerThread];
#pragma unroll
  for (int a = 0; a < kRank; ++a) {
#pragma unroll
    for (int k = 0; k < kPointsPerThread; ++k) {
      // An exact division, for the 2^16 cells that an axis can have here.
      const int cell = detail::locate(problem.axes[a].grid, x[k][a], false).cell;
      tiles[k] = tiles[k] * sort.tiling.counts[a] + int((float(cell) + 0.5F) * sort.inverse_cells[a]);
    }
  }
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    if (chunk_point(k) < sort.points) ranks[k] = atomicAdd(&counts[tiles[k]], 1);
  }
  __syncthreads();

  for (int tile = threadIdx.x; tile < tile_count; tile += kSortThreads) {
    if (counts[tile] > 0) counts[tile] = atomicAdd(&sort.totals[tile], counts[tile]);
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    if (chunk_point(k) >= sort.points) break;
    sort.tiles[chunk_point(k)] = static_cast<std::uint16_t>(tiles[k]);
    sort.ranks[chunk_point(k)] = counts[tiles[k]] + ranks[k];
  }
}

__global__ void __launch_bounds__(kSortThreads) order_points(const __grid_constant__ Sort sort) {
  constexpr int kTilesPerThread = Tiling::kMaxTiles / kSortThreads;
  using Scan = cub::BlockScan<int, kSortThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage storage;
  __shared__ int tile_starts[Tiling::kMaxTiles];

  int tiles[kPointsPerThread], ranks[kPointsPerThread];
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    const int point = min(chunk_point(k), sort.points - 1);
    tiles[k] = sort.tiles[point];
    ranks[k] = sort.ranks[point];
  }
  const int first_tile = threadIdx.x * kTilesPerThread;
  int totals[kTilesPerThread], starts[kTilesPerThread];
  for (int i = 0; i < kTilesPerThread; ++i) {
    totals[i] = first_tile + i < sort.tiling.tiles() ? sort.totals[first_tile + i] : 0;
  }
  Scan(storage).ExclusiveSum(totals, starts);
  for (int i = 0; i < kTilesPerThread; ++i) tile_starts[first_tile + i] = starts[i];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    if (chunk_point(k) < sort.points) sort.order[tile_starts[tiles[k]] + ranks[k]] = chunk_point(k);
  }

  if (blockIdx.x > 0) return;
  int parts[kTilesPerThread], first_shares[kTilesPerThread], used;
  for (int i = 0; i < kTilesPerThread; ++i) parts[i] = (totals[i] + sort.quota - 1) / sort.quota;
  Scan(storage).ExclusiveSum(parts, first_shares, used);
  for (int i = 0; i < kTilesPerThread; ++i) {
    const int size = parts[i] > 0 ? (totals[i] + parts[i] - 1) / parts[i] : 0;
    for (int part = 0; part < parts[i]; ++part) {
      sort.shares[first_shares[i] + part] = {first_tile + i, starts[i] + part * size,
                                             starts[i] + min((part + 1) * size, totals[i])};
    }
  }
  for (int share = used + threadIdx.x; share < sort.share_count; share += kSortThreads) {
    sort.shares[share] = {};
  }
}

}  // namespace

TileGroups group_by_tile(const RankedProblem<kRank>& problem, const Tiling& tiling,
                         int multiprocessors, Stream stream) {
  Sort sort{};
  sort.tiling = tiling;
  for (int a = 0; a < kRank; ++a) sort.inverse_cells[a] = 1.0F / float(tiling.cells[a]);
  sort.points = static_cast<int>(problem.points);
  // Each tile can leave one share part empty. Whole waves of blocks keep those to a quarter.
  const int tiles = tiling.tiles();
  sort.share_count = int(ceil_div(4 * tiles, multiprocessors)) * multiprocessors;
  sort.quota = int(ceil_div(sort.points, sort.share_count - tiles + 1));

  const std::size_t points = sort.points;
  const auto memory = allocate_scratch(sort.share_count * sizeof(TileShare) +
                                           (tiles + 2 * points) * sizeof(int) +
                                           points * sizeof(std::uint16_t),
                                       stream);
  sort.order = static_cast<int*>(memory.get());
  sort.ranks = sort.order + points;
  sort.totals = sort.ranks + points;
  sort.shares = reinterpret_cast<TileShare*>(sort.totals + tiles);
  sort.tiles = reinterpret_cast<std::uint16_t*>(sort.shares + sort.share_count);

  check(cudaMemsetAsync(sort.totals, 0, tiles * sizeof(int), stream), "clear an array");
  const LaunchShape shape{dim3(unsigned(ceil_div(sort.points, kChunk))), kSortThreads};
  launch(count_points, shape, stream, problem, sort);
  launch(order_points, shape, stream, sort);
  return {sort.order, sort.shares, sort.share_count, memory};
}

}  // namespace knotwork::cuda
