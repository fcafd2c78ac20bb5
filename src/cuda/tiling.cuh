#pragma once

#include <memory>

#include "cuda/sample.cuh"

namespace knotwork::cuda {

/// A split of a 3-d grid's cells into equal boxes.
struct Tiling {
  static constexpr int kRank = 3;
  static constexpr int kMaxTiles = 1024;

  /// Along each axis: the cells in a tile, and the tiles.
  int cells[kRank];
  int counts[kRank];

  __host__ __device__ int tiles() const { return counts[0] * counts[1] * counts[2]; }
};

/// One block's work: the points `order[begin]` up to `order[end]`, all of which lie in `tile`.
struct TileShare {
  int tile, begin, end;
};

/// Points grouped by tile, in scratch memory. Their order within a tile varies from run to run.
struct TileGroups {
  const int* order;
  const TileShare* shares;
  int share_count;
  std::shared_ptr<void> memory;
};

/// Groups fewer than 2^30 points, and deals them into nearly equal shares that fill the device.
TileGroups group_by_tile(const RankedProblem<Tiling::kRank>& problem, const Tiling& tiling,
                         int multiprocessors, Stream stream);

}  // namespace knotwork::cuda
