#pragma once

#include "cuda/sample/sample.cuh"

namespace knotwork::cuda {

/// A split of a 3-d grid's cells into equal boxes.
struct Tiling {
  static constexpr int kRank = 3;
  static constexpr int kFewTiles = kWarpSize, kMaxTiles = 1024;

  /// Along each axis: the cells in a tile, and the tiles.
  int cells[kRank];
  int counts[kRank];

  __host__ __device__ int tiles() const { return counts[0] * counts[1] * counts[2]; }
  __host__ __device__ bool has_few() const { return tiles() <= kFewTiles; }
};

/// The indices of the points in each tile. Their order varies from run to run. Each of a few tiles
/// has room for every point. Many tiles cannot, so their points are counted first.
struct TileQueues {
  /// The ints that come before the indices.
  static constexpr int kHeader = 4 * Tiling::kMaxTiles;

  int* lengths;
  /// For many tiles, else null: where each queue starts, and how many parts those before it have.
  int *starts, *first_parts;
  unsigned* points;
  /// The most points that there may be.
  int capacity;

  TileQueues(void* memory, const Tiling& tiling, int most_points)
      : lengths(static_cast<int*>(memory)),
        starts(tiling.has_few() ? nullptr : lengths + Tiling::kMaxTiles),
        first_parts(tiling.has_few() ? nullptr : starts + Tiling::kMaxTiles),
        points(static_cast<unsigned*>(memory) + kHeader),
        capacity(most_points) {}
};

/// Queues every point of the problem. A part of a queue has at most `quota` of them.
void fill_queues(const RankedProblem<Tiling::kRank>& problem, const Tiling& tiling,
                 const TileQueues& queues, int quota, Stream stream);

}  // namespace knotwork::cuda
