#pragma once

#include "cuda/sample.cuh"

namespace knotwork::cuda {

/// A split of a 3-d grid's cells into equal boxes.
struct Tiling {
  static constexpr int kRank = 3;
  static constexpr int kMaxTiles = kWarp;

  /// Along each axis: the cells in a tile, and the tiles.
  int cells[kRank];
  int counts[kRank];

  __host__ __device__ int tiles() const { return counts[0] * counts[1] * counts[2]; }
};

/// The indices of the points in each tile. Their order varies from run to run.
struct TileQueues {
  int* lengths;
  /// Tile after tile, each with room for `capacity` points.
  unsigned* points;
  int capacity;
};

/// Queues every point of the problem, which has at most `queues.capacity`.
void fill_queues(const RankedProblem<Tiling::kRank>& problem, const Tiling& tiling,
                 const TileQueues& queues, Stream stream);

}  // namespace knotwork::cuda
