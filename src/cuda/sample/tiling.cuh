#pragma once

#include "cuda/sample/sample.cuh"

namespace knotwork::cuda {

/// A split of a grid's cells into equal boxes.
struct Tiling {
  static constexpr int kMostAxes = 4;
  static constexpr int kFewTiles = kWarpSize, kMaxTiles = 1024;
  /// Along one axis of the grid.
  static constexpr int kMostCells = 1 << 16;

  /// Along each axis: the cells in a tile, and the tiles.
  int cells[kMostAxes] = {1, 1, 1, 1};
  int counts[kMostAxes] = {1, 1, 1, 1};
  /// Whether even a few tiles get the compact queues of many.
  bool is_always_counted = false;

  /// Cuts an axis of `count` cells into equal parts of at most `most`.
  void split(int a, int count, int most) {
    counts[a] = int(ceil_div(count, most));
    cells[a] = int(ceil_div(count, counts[a]));
  }

  /// The first cell of a tile.
  template <int Rank>
  __device__ __forceinline__ void find_origin(int tile, int (&origin)[Rank]) const {
#pragma unroll
    for (int a = Rank - 1; a >= 0; tile /= counts[a--]) origin[a] = tile % counts[a] * cells[a];
  }

  __host__ __device__ int tiles() const { return counts[0] * counts[1] * counts[2] * counts[3]; }
  __host__ __device__ bool has_few() const { return tiles() <= kFewTiles && !is_always_counted; }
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

/// A call goes in batches of points, and a block serves at most `quota` of a batch.
struct TileSchedule {
  std::int64_t batch;
  int blocks, quota;

  TileSchedule(std::int64_t points, const Tiling& tiling, int multiprocessors) {
    constexpr std::int64_t kQueueEntries = 1 << 24;  // bounds the scratch memory
    const int tiles = tiling.tiles();
    batch = ceil_div(points, ceil_div(points * (tiling.has_few() ? tiles : 1), kQueueEntries));
    if (tiling.has_few()) {
      // Each tile can leave one of its blocks partly idle. With at least four blocks to a tile, in
      // whole waves, those are at most a quarter.
      blocks = int(ceil_div(4 * tiles, multiprocessors)) * multiprocessors;
      quota = int(ceil_div(batch, blocks - tiles + 1));
    } else {
      // Each part loads its tile, so only a crowded tile is cut.
      quota = int(ceil_div(batch + batch / 4, std::max(tiles, 3 * multiprocessors)));
      blocks = tiles + int(batch / quota);
    }
  }
};

/// The part of one tile's queue that a block serves.
struct TileShare {
  int tile, begin = 0, end = 0;

  /// Each queue is cut into equal parts of at most `quota` points, and block i takes the i-th part.
  __device__ TileShare(const TileQueues& queues, int quota) {
    queues.starts ? look_up(queues) : work_out(queues, quota);
  }

 private:
  __device__ void cut(int start, int length, int part, int parts) {
    const int size = (length + parts - 1) / parts;
    begin = start + part * size;
    end = start + min((part + 1) * size, length);
  }

  __device__ void look_up(const TileQueues& queues) {
    const int* const firsts = queues.first_parts;
    tile = detail::bisect(0, Tiling::kMaxTiles, [&](int t) { return firsts[t] <= blockIdx.x; });
    if (tile == Tiling::kMaxTiles) return;
    cut(queues.starts[tile], queues.lengths[tile], blockIdx.x - firsts[tile],
        firsts[tile + 1] - firsts[tile]);
  }

  __device__ void work_out(const TileQueues& queues, int quota) {
    const int lane = threadIdx.x % kWarpSize;
    const int own_length = queues.lengths[lane], own_parts = (own_length + quota - 1) / quota;
    int parts_so_far = own_parts;
    for (int step = 1; step < kWarpSize; step *= 2) {
      const int earlier = __shfl_up_sync(kAllLanes, parts_so_far, step);
      if (lane >= step) parts_so_far += earlier;
    }
    tile = __popc(__ballot_sync(kAllLanes, parts_so_far <= blockIdx.x));

    if (tile == kWarpSize) return;
    const int length = __shfl_sync(kAllLanes, own_length, tile);
    const int parts = __shfl_sync(kAllLanes, own_parts, tile);
    const int part = blockIdx.x + parts - __shfl_sync(kAllLanes, parts_so_far, tile);
    cut(tile * queues.capacity, length, part, parts);
  }
};

/// Whether it is a cubic spline whose points `fill_queues` puts in the cells that they are placed
/// in.
inline bool can_queue(const SampleProblem& problem) {
  return !problem.planned.order && problem.is_spline_of_degree(3) &&
         problem.every_axis([&](const SampleAxis& axis) {
           return axis.grid.cells <= Tiling::kMostCells &&
                  (axis.grid.nodes || !axis.has_jumps(problem.derivatives()));
         });
}

/// Queues every point of a problem whose table has this dtype. A part of a queue has at most
/// `quota` of them.
template <int Rank>
void fill_queues(const RankedProblem<Rank>& problem, DType dtype, const Tiling& tiling,
                 const TileQueues& queues, int quota, Stream stream);

}  // namespace knotwork::cuda
