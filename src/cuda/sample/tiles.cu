// The "tiles" sample kernel. A 3-d cubic reads 64 coefficients a point, and from the L2 cache that
// alone sets its speed. Here points are grouped by tile, and each block serves a share of them from
// a tile in shared memory.
//
// A tile is stored as 4x4 patches of the last two axes, so the 16 taps in any plane of a stencil
// lie in 16 different banks. Each lane starts at a bank of its own and cycles through them, so
// scattered points never conflict.
#include <cuda_pipeline.h>

#include <optional>

#include "cuda/runtime/device.h"
#include "cuda/runtime/memory.h"
#include "cuda/sample/tiling.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kRank = Tiling::kRank;
constexpr int kTaps = 4;
constexpr int kPatch = kTaps * kTaps;

/// Where a tile's coefficients lie in shared memory.
struct TileLayout {
  int planes, patch_rows, patch_columns;

  __host__ __device__ explicit TileLayout(const int* cells)
      : planes(cells[0] + kTaps - 1),
        patch_rows((cells[1] + 2 * (kTaps - 1)) / kTaps),
        patch_columns((cells[2] + 2 * (kTaps - 1)) / kTaps) {}

  __host__ __device__ int size() const { return planes * patch_rows * patch_columns * kPatch; }
};

/// For a large table, tiles are as near to cubes as its shape allows.
std::optional<Tiling> tile_with_cubes(const SampleProblem& problem, int capacity) {
  Tiling tiling;
  const auto split = [&](int a, int most_cells) {
    const int cells = problem.axes[a].grid.cells;
    tiling.counts[a] = int(ceil_div(cells, most_cells));
    tiling.cells[a] = int(ceil_div(cells, tiling.counts[a]));
  };
  const int side = int(std::cbrt(capacity)) / kTaps * kTaps - (kTaps - 1);
  split(1, side);
  split(2, side);
  tiling.cells[0] = 1;
  split(0, capacity / (TileLayout(tiling.cells).size() / kTaps) - (kTaps - 1));
  const double tiles = double(tiling.counts[0]) * tiling.counts[1] * tiling.counts[2];
  return tiles <= Tiling::kMaxTiles ? std::optional(tiling) : std::nullopt;
}

/// The split with the fewest tiles that fit, if there is one.
std::optional<Tiling> choose_tiling(const SampleProblem& problem, int shared_bytes) {
  const int capacity = shared_bytes / problem.dtype.bytes;
  const auto split = [&](int a, std::int64_t parts) {
    return int(ceil_div(problem.axes[a].grid.cells, parts));
  };
  std::optional<Tiling> best;
  int most = Tiling::kFewTiles;
  for (int rows = 1; rows <= most; ++rows) {
    for (int columns = 1; rows * columns <= most; ++columns) {
      const int plane[] = {1, split(1, rows), split(2, columns)};
      if (std::int64_t{plane[1]} * plane[2] > capacity) continue;
      const int depth = capacity / (TileLayout(plane).size() / kTaps) - (kTaps - 1);
      if (depth < 1 || split(0, depth) > most / (rows * columns)) continue;
      const int layers = split(0, depth);
      best = {{split(0, layers), plane[1], plane[2]}, {layers, rows, columns}};
      most = best->tiles() - 1;
    }
  }
  return best ? best : tile_with_cubes(problem, capacity);
}

template <typename T>
__device__ __forceinline__ void load_tile(const RankedProblem<kRank>& problem,
                                          const TileLayout& layout, const int* origin, T* tile) {
  const SampleAxis* axes = problem.axes;
  const auto extent = [&](int a) { return axes[a].grid.cells + kTaps - 1 - origin[a]; };
  const int planes = min(layout.planes, extent(0));
  const int element = threadIdx.x % kPatch;
  for (int patch = threadIdx.x / kPatch; patch < layout.patch_rows * layout.patch_columns;
       patch += blockDim.x / kPatch) {
    const int y = patch / layout.patch_columns * kTaps + element / kTaps;
    const int z = patch % layout.patch_columns * kTaps + element % kTaps;
    if (y >= extent(1) || z >= extent(2)) continue;
    const T* from = problem.channel<T>(blockIdx.y) + origin[0] * axes[0].tap_stride +
                    (origin[1] + y) * axes[1].tap_stride + (origin[2] + z) * axes[2].tap_stride;
    T* to = tile + patch * layout.planes * kPatch + element;
#pragma unroll 4
    for (int x = 0; x < planes; ++x, from += axes[0].tap_stride, to += kPatch) {
      __pipeline_memcpy_async(to, from, sizeof(T));
    }
  }
  __pipeline_commit();
}

/// Afterwards, item j is what item (j + shift) % 4 was.
template <typename T>
__device__ __forceinline__ void rotate(T (&items)[kTaps], unsigned shift) {
#pragma unroll
  for (int step = 1; step < kTaps; step *= 2) {
    const T old[] = {items[0], items[1], items[2], items[3]};
#pragma unroll
    for (int j = 0; j < kTaps; ++j) items[j] = shift & step ? old[(j + step) % kTaps] : old[j];
  }
}

__device__ __forceinline__ float unfused_product(float a, float b) { return __fmul_rn(a, b); }
__device__ __forceinline__ double unfused_product(double a, double b) { return __dmul_rn(a, b); }

/// Gives the same bits under any rotation, so a result does not depend on the lane that gets it.
template <typename T>
__device__ __forceinline__ T cyclic_dot(const T (&a)[kTaps], const T (&b)[kTaps]) {
  return (unfused_product(a[0], b[0]) + unfused_product(a[2], b[2])) +
         (unfused_product(a[1], b[1]) + unfused_product(a[3], b[3]));
}

template <typename T, bool Gradient>
__device__ __forceinline__ detail::Jet<T, Gradient ? kRank : 0> contract_tile(
    const T* tile, const TileLayout& layout, const int* cell,
    detail::Stencil<T, 3, Gradient>* stencils) {
  // Step j of this lane reads the tap whose row is (lane / 4 + j) % 4 in its patch; columns
  // likewise.
  const unsigned phases[] = {0, threadIdx.x / kTaps, threadIdx.x};
  const auto patch_of = [&](int a, int step) {
    return (cell[a] + kTaps - 1 - (phases[a] + step) % kTaps) / kTaps;
  };
#pragma unroll
  for (int a = 1; a < kRank; ++a) {
    rotate(stencils[a].weights, phases[a] - cell[a]);
    if constexpr (Gradient) rotate(stencils[a].slopes, phases[a] - cell[a]);
  }
  const int column_pitch = layout.planes * kPatch, row_pitch = layout.patch_columns * column_pitch;
  const T* columns[kTaps];
#pragma unroll
  for (int k = 0; k < kTaps; ++k) {
    columns[k] = tile + cell[0] * kPatch + patch_of(2, k) * column_pitch + (phases[2] + k) % kTaps;
  }

  T values[kTaps], x_slopes[kTaps], z_slopes[kTaps];
#pragma unroll
  for (int j = 0; j < kTaps; ++j) {
    const int row = patch_of(1, j) * row_pitch + (phases[1] + j) % kTaps * kTaps;
    T sums[kTaps], slopes[kTaps];
#pragma unroll
    for (int k = 0; k < kTaps; ++k) {
      const auto tap = [&](int i) { return columns[k][row + i * kPatch]; };
      sums[k] = detail::weighted_sum(stencils[0].weights, tap);
      if constexpr (Gradient) slopes[k] = detail::weighted_sum(stencils[0].slopes, tap);
    }
    values[j] = cyclic_dot(sums, stencils[2].weights);
    if constexpr (Gradient) {
      x_slopes[j] = cyclic_dot(slopes, stencils[2].weights);
      z_slopes[j] = cyclic_dot(sums, stencils[2].slopes);
    }
  }
  const auto& along_y = stencils[1];
  if constexpr (Gradient) {
    return {{cyclic_dot(values, along_y.weights), cyclic_dot(x_slopes, along_y.weights),
             cyclic_dot(values, along_y.slopes), cyclic_dot(z_slopes, along_y.weights)}};
  } else {
    return {{cyclic_dot(values, along_y.weights)}};
  }
}

/// The part of one tile's queue that a block serves.
struct Share {
  int tile, begin = 0, end = 0;

  /// Each queue is cut into equal parts of at most `quota` points, and block i takes the i-th part.
  __device__ Share(const TileQueues& queues, int quota) {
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

/// As many as the registers allow.
template <bool Gradient>
constexpr int kTileThreads = Gradient ? 512 : 768;

template <typename T, bool Gradient>
__global__ void __launch_bounds__(kTileThreads<Gradient>, 1)
    tiles_kernel(const __grid_constant__ RankedProblem<kRank> problem, const Tiling tiling,
                 const TileLayout layout, const TileQueues queues, const int quota) {
  extern __shared__ __align__(16) std::byte shared[];
  T* const tile = reinterpret_cast<T*>(shared);
  wait_for_previous_kernel();
  const Share share(queues, quota);
  if (share.begin >= share.end) return;

  // Coordinates are fetched one iteration ahead of their use, and their indices two.
  const auto point_at = [&](int place) { return queues.points[min(place, share.end - 1)]; };
  int place = share.begin + threadIdx.x;
  unsigned point = point_at(place), next_point = point_at(place + kTileThreads<Gradient>);

  int origin[kRank], rest = share.tile;
#pragma unroll
  for (int a = kRank - 1; a >= 0; --a) {
    origin[a] = rest % tiling.counts[a] * tiling.cells[a];
    rest /= tiling.counts[a];
  }
  load_tile(problem, layout, origin, tile);
  double x[1][kRank];
  problem.read({point}, x);
  __pipeline_wait_prior(0);
  __syncthreads();

  for (; place < share.end; place += kTileThreads<Gradient>) {
    detail::Stencil<T, 3, Gradient> stencils[kRank];
    int cell[kRank];
    const detail::Verdict verdict = problem.place(x[0], stencils, cell, problem.own_grids());
#pragma unroll
    for (int a = 0; a < kRank; ++a) cell[a] -= origin[a];
    const unsigned current = std::exchange(point, next_point);
    next_point = point_at(place + 2 * kTileThreads<Gradient>);
    problem.read({point}, x);
    problem.write(current, blockIdx.y, verdict, contract_tile(tile, layout, cell, stencils));
  }
}

/// A call goes in batches of points, and a block serves at most `quota` of a batch.
struct Schedule {
  std::int64_t batch;
  int blocks, quota;

  Schedule(std::int64_t points, const Tiling& tiling, int multiprocessors) {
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

}  // namespace

bool tiles_serve(const SampleProblem& problem) {
  constexpr int kMaxCells = 1 << 16;
  if (problem.rank != kRank || problem.planned.order || !problem.is_spline_of_degree(3))
    return false;
  for (int a = 0; a < kRank; ++a) {
    if (problem.axes[a].grid.cells > kMaxCells) return false;
  }
  return problem.channels <= kTallestGrid && choose_tiling(problem, limits().shared_bytes);
}

bool tiles_pay(const SampleProblem& problem) {
  // Where it overtakes "quads" on an H200. A table of one tile suits the L1 cache nearly as well.
  const Tiling tiling = *choose_tiling(problem, limits().shared_bytes);
  const int least = tiling.tiles() > 1 && tiling.has_few() ? 1 << 18 : 1 << 19;
  return problem.channels == 1 && problem.points > least;
}

void sample_tiles(const SampleProblem& problem, Stream stream) {
  const DeviceLimits device = limits();
  const Tiling tiling = *choose_tiling(problem, device.shared_bytes);
  const TileLayout layout(tiling.cells);
  const int tiles = tiling.tiles();
  const Schedule schedule(problem.points, tiling, device.multiprocessors);
  const std::int64_t batch = schedule.batch;
  const std::int64_t entries = batch * (tiling.has_few() ? tiles : 1);
  const auto scratch = allocate_scratch((TileQueues::kHeader + entries) * sizeof(int), stream);
  const TileQueues queues(scratch.get(), tiling, int(batch));

  dispatch_spline<kRank>(problem, [&]<typename T, int, bool Gradient>() {
    const auto kernel = tiles_kernel<T, Gradient>;
    const LaunchShape shape{dim3(schedule.blocks, unsigned(problem.channels)),
                            kTileThreads<Gradient>, int(layout.size() * sizeof(T)),
                            can_start_early()};
    allow_all_shared_memory<tiles_kernel<T, Gradient>>();
    for (std::int64_t first = 0; first < problem.points; first += batch) {
      const RankedProblem<kRank> part(problem.part(first, std::min(batch, problem.points - first)));
      fill_queues(part, tiling, queues, schedule.quota, stream);
      launch(kernel, shape, stream, part, tiling, layout, queues, schedule.quota);
    }
  });
}

}  // namespace knotwork::cuda
