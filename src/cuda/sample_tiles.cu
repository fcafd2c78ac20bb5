// A 3-d cubic reads 64 coefficients a point, and from the L2 cache that alone sets its speed. Here
// points are grouped by tile, and each block serves a share of them from a tile in shared memory.
//
// A tile is stored as 4x4 patches of the last two axes, so the 16 taps in any plane of a stencil lie
// in 16 different banks. Each lane starts at a bank of its own and cycles through them, so scattered
// points never conflict.
#include <cuda_pipeline.h>

#include <optional>

#include "cuda/device.h"
#include "cuda/tiling.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kRank = Tiling::kRank;
constexpr int kTaps = 4;
constexpr int kPatch = kTaps * kTaps;
constexpr std::int64_t kMaxPoints = 1 << 30;

/// Where a tile's coefficients lie in shared memory.
struct TileLayout {
  int planes, patch_rows, patch_columns;

  __host__ __device__ explicit TileLayout(const int* cells)
      : planes(cells[0] + kTaps - 1),
        patch_rows((cells[1] + 2 * (kTaps - 1)) / kTaps),
        patch_columns((cells[2] + 2 * (kTaps - 1)) / kTaps) {}

  __host__ __device__ int size() const { return planes * patch_rows * patch_columns * kPatch; }
  __device__ int row(unsigned y) const { return y / kTaps * patch_columns * planes * kPatch + y % kTaps * kTaps; }
  __device__ int column(unsigned z) const { return z / kTaps * planes * kPatch + z % kTaps; }
};

/// The split with the fewest tiles that fit, if there is one.
std::optional<Tiling> choose_tiling(const SampleProblem& problem, int shared_bytes) {
  const int capacity = shared_bytes / problem.dtype.bytes;
  const auto split = [&](int a, std::int64_t parts) { return int(ceil_div(problem.axes[a].grid.cells, parts)); };
  std::optional<Tiling> best;
  int most = Tiling::kMaxTiles;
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
  return best;
}

template <typename T>
__device__ __forceinline__ void load_tile(const RankedProblem<kRank>& problem, const TileLayout& layout,
                                          const int* origin, T* tile) {
  const SampleAxis* axes = problem.axes;
  const auto extent = [&](int a) { return axes[a].grid.cells + kTaps - 1 - origin[a]; };
  const int planes = min(layout.planes, extent(0));
  const int element = threadIdx.x % kPatch;
  for (int patch = threadIdx.x / kPatch; patch < layout.patch_rows * layout.patch_columns;
       patch += blockDim.x / kPatch) {
    const int y = patch / layout.patch_columns * kTaps + element / kTaps;
    const int z = patch % layout.patch_columns * kTaps + element % kTaps;
    if (y >= extent(1) || z >= extent(2)) continue;
    const T* from = static_cast<const T*>(problem.coefficients) + blockIdx.y * problem.channel_stride +
                    origin[0] * axes[0].tap_stride + (origin[1] + y) * axes[1].tap_stride +
                    (origin[2] + z) * axes[2].tap_stride;
    T* to = tile + patch * layout.planes * kPatch + element;
    for (int x = 0; x < planes; ++x, from += axes[0].tap_stride, to += kPatch) {
      __pipeline_memcpy_async(to, from, sizeof(T));
    }
  }
  __pipeline_commit();
}

/// Afterwards, item j is what item (j + shift) % 4 was.
template <typename T>
__device__ __forceinline__ void rotate(T (&items)[kTaps], int shift) {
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
    const T* tile, const TileLayout& layout, const int* cell, detail::Stencil<T, 3, Gradient>* stencils) {
  const int shifts[] = {0, int(threadIdx.x / kTaps - cell[1]) & 3, int(threadIdx.x - cell[2]) & 3};
#pragma unroll
  for (int a = 1; a < kRank; ++a) {
    rotate(stencils[a].weights, shifts[a]);
    if constexpr (Gradient) rotate(stencils[a].slopes, shifts[a]);
  }
  int columns[kTaps];
#pragma unroll
  for (int k = 0; k < kTaps; ++k) {
    columns[k] = cell[0] * kPatch + layout.column(cell[2] + ((shifts[2] + k) & 3));
  }

  T values[kTaps], x_slopes[kTaps], z_slopes[kTaps];
#pragma unroll
  for (int j = 0; j < kTaps; ++j) {
    const T* row = tile + layout.row(cell[1] + ((shifts[1] + j) & 3));
    T sums[kTaps], slopes[kTaps];
#pragma unroll
    for (int k = 0; k < kTaps; ++k) {
      const auto tap = [&](int i) { return row[columns[k] + i * kPatch]; };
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

/// As many as the registers allow.
template <bool Gradient>
constexpr int kTileThreads = Gradient ? 512 : 768;

template <typename T, bool Gradient>
__global__ void __launch_bounds__(kTileThreads<Gradient>, 1)
    tiles_kernel(const __grid_constant__ RankedProblem<kRank> problem,
                 const __grid_constant__ Tiling tiling, const __grid_constant__ TileLayout layout,
                 const int* __restrict__ order, const TileShare* __restrict__ shares) {
  constexpr int kStep = kTileThreads<Gradient>;
  extern __shared__ __align__(16) std::byte shared[];
  T* const tile = reinterpret_cast<T*>(shared);
  const TileShare share = shares[blockIdx.x];
  if (share.begin >= share.end) return;

  // Coordinates are fetched a turn ahead of their use, and their indices two turns ahead.
  const auto point_at = [&](int place) { return order[min(place, share.end - 1)]; };
  int place = share.begin + threadIdx.x;
  int point = point_at(place), next_point = point_at(place + kStep);

  int origin[kRank];
  for (int a = kRank - 1, rest = share.tile; a >= 0; rest /= tiling.counts[a--]) {
    origin[a] = rest % tiling.counts[a] * tiling.cells[a];
  }
  load_tile(problem, layout, origin, tile);
  double x[kRank];
#pragma unroll
  for (int a = 0; a < kRank; ++a) x[a] = problem.axes[a].coordinates[point];
  __pipeline_wait_prior(0);
  __syncthreads();

  for (; place < share.end; place += kStep) {
    detail::Stencil<T, 3, Gradient> stencils[kRank];
    auto verdict = detail::Verdict::kCompute;
    int cell[kRank];
#pragma unroll
    for (int a = 0; a < kRank; ++a) {
      const SampleAxis& axis = problem.axes[a];
      cell[a] = stencils[a].place(axis.grid, x[a], axis.order, verdict) - origin[a];
    }
    const int current = point;
    point = next_point;
    next_point = point_at(place + 2 * kStep);
#pragma unroll
    for (int a = 0; a < kRank; ++a) x[a] = problem.axes[a].coordinates[point];
    problem.write(current, blockIdx.y, verdict, contract_tile(tile, layout, cell, stencils));
  }
}

}  // namespace

bool tiles_serve(const SampleProblem& problem) {
  constexpr int kMaxGridHeight = 65535, kMaxCells = 1 << 16;
  if (problem.rank != kRank || !problem.is_spline_of_degree(3)) return false;
  for (int a = 0; a < kRank; ++a) {
    if (problem.axes[a].grid.cells > kMaxCells) return false;
  }
  return problem.points < kMaxPoints && problem.channels <= kMaxGridHeight &&
         choose_tiling(problem, limits().shared_bytes);
}

bool tiles_pay(const SampleProblem& problem) {
  constexpr std::int64_t kLeastPoints = 1 << 18, kLeastPointsPerTile = 2048;
  if (problem.points < kLeastPoints || problem.channels > 1) return false;
  return problem.points >= kLeastPointsPerTile * choose_tiling(problem, limits().shared_bytes)->tiles();
}

void sample_tiles(const SampleProblem& problem, Stream stream) {
  const DeviceLimits device = limits();
  const Tiling tiling = *choose_tiling(problem, device.shared_bytes);
  const TileLayout layout(tiling.cells);
  const RankedProblem<kRank> ranked(problem);
  const TileGroups groups = group_by_tile(ranked, tiling, device.multiprocessors, stream);
  dispatch_spline<kRank>(problem, [&]<typename T, int, bool Gradient>() {
    const auto kernel = tiles_kernel<T, Gradient>;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, device.shared_bytes),
          "reserve shared memory");
    const LaunchShape shape{dim3(groups.share_count, unsigned(problem.channels)),
                            kTileThreads<Gradient>, int(layout.size() * sizeof(T))};
    launch(kernel, shape, stream, ranked, tiling, layout, groups.order, groups.shares);
  });
}

}  // namespace knotwork::cuda
