// Groups points by tile, for the "tiles" sample kernel and its transpose.
#include <cub/block/block_scan.cuh>

#include "cuda/sample/tiling.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kQueueThreads = 512;
/// As many as the registers hold.
constexpr int queued_per_thread(int rank) { return rank == 3 ? 3 : 2; }

/// Divides by multiplying, which is exact while the dividend times the divisor is below 2^31.
struct Divisors {
  unsigned reciprocals[Tiling::kMostAxes];

  explicit Divisors(const Tiling& tiling) {
    for (int a = 0; a < Tiling::kMostAxes; ++a)
      reciprocals[a] = unsigned(ceil_div(1U << 31, tiling.cells[a]));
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

/// How the cell of a point is found. It must be the one that `RankedProblem::place` gives.
enum class Locator : std::uint8_t {
  kBuckets,
  /// For float32 tables on uniform axes.
  kSplit,
  /// Also for axes that are periodic or logarithmic, which take more registers.
  kGeneral,
};

template <Locator How, int Rank, int Points>
__device__ __forceinline__ void find_tiles(const RankedProblem<Rank>& problem, const Tiling& tiling,
                                           const Divisors& divisors, bool is_split,
                                           const unsigned (&points)[Points], int* tiles) {
  Coordinate x[Points][Rank];
  problem.read(points, x);
#pragma unroll
  for (int a = 0; a < Rank; ++a) {
    const detail::Axis& axis = problem.axes[a].grid;
    const auto add_axis = [&](auto cell_of) {
#pragma unroll
      for (int k = 0; k < Points; ++k) {
        EvenPlace<float> at{};
        if (How == Locator::kSplit || (How == Locator::kGeneral && is_split)) {
          at = problem.template place_on<float>(a, x[k][a]);
          if (!at.is_inside) asm volatile("");  // or the compiler does the rest for every point
        }
        const int cell = at.is_inside ? at.cell : cell_of(axis, problem.exact(x[k][a]));
        tiles[k] = tiles[k] * tiling.counts[a] + divisors.divide(a, cell);
      }
    };
    if constexpr (How == Locator::kGeneral) {
      add_axis(
          [](const detail::Axis& along, double q) { return detail::locate(along, q, false).cell; });
    } else if (How == Locator::kBuckets && axis.nodes) {
      add_axis([](const detail::Axis& along, double q) { return detail::uneven_cell(along, q); });
    } else {
      add_axis([](const detail::Axis& along, double q) { return detail::bucket_of(along, q); });
    }
  }
}

/// A block counts its points by tile. Unless it `only_counts`, it then claims one run of each
/// queue.
template <int Rank, Locator How>
__global__ void __launch_bounds__(kQueueThreads,
                                  at_most_resident(How == Locator::kGeneral ? 1 : 4, kQueueThreads))
    queue_kernel(const __grid_constant__ RankedProblem<Rank> problem, const Tiling tiling,
                 const Divisors divisors, const TileQueues queues, bool is_split,
                 bool only_counts) {
  constexpr int kPointsPerThread = queued_per_thread(Rank);
  __shared__ int counts[Tiling::kMaxTiles];
  const auto count = static_cast<unsigned>(problem.points);
  const unsigned first = blockIdx.x * kQueueThreads * kPointsPerThread + threadIdx.x;
  unsigned points[kPointsPerThread];
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) points[k] = min(first + k * kQueueThreads, count - 1);
  int tiles[kPointsPerThread] = {}, ranks[kPointsPerThread];
  // Each branch is compiled for its own dtype of coordinates.
  if (How != Locator::kGeneral && problem.all_float32) {
    find_tiles<How>(problem, tiling, divisors, is_split, points, tiles);
  } else {
    asm volatile("");
    find_tiles<How>(problem, tiling, divisors, is_split, points, tiles);
  }
  for (int tile = threadIdx.x; tile < tiling.tiles(); tile += kQueueThreads) counts[tile] = 0;
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    if (first + k * kQueueThreads < count) ranks[k] = atomicAdd(&counts[tiles[k]], 1);
  }
  __syncthreads();
  wait_for_previous_kernel();
  for (int tile = threadIdx.x; tile < tiling.tiles(); tile += kQueueThreads) {
    if (counts[tile] == 0) continue;
    counts[tile] = atomicAdd(&queues.lengths[tile], counts[tile]);
    if (!only_counts) counts[tile] += queues.starts ? queues.starts[tile] : tile * queues.capacity;
  }
  if (only_counts) return;
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPointsPerThread; ++k) {
    const unsigned point = first + k * kQueueThreads;
    if (point < count) queues.points[counts[tiles[k]] + ranks[k]] = point;
  }
}

}  // namespace

template <int Rank>
void fill_queues(const RankedProblem<Rank>& problem, DType dtype, const Tiling& tiling,
                 const TileQueues& queues, int quota, Stream stream) {
  const auto blocks = unsigned(ceil_div(problem.points, kQueueThreads * queued_per_thread(Rank)));
  const bool folds = std::ranges::any_of(problem.axes, [](const SampleAxis& axis) {
    return axis.grid.is_log || axis.grid.period != 0;
  });
  const bool is_split = problem.all_even && dtype == kFloat32;
  const auto kernel = folds      ? queue_kernel<Rank, Locator::kGeneral>
                      : is_split ? queue_kernel<Rank, Locator::kSplit>
                                 : queue_kernel<Rank, Locator::kBuckets>;
  const auto pass = [&](bool only_counts) {
    launch(kernel, {blocks, kQueueThreads, 0, can_start_early()}, stream, problem, tiling,
           Divisors(tiling), queues, is_split, only_counts);
  };
  // Unlike a memset, this kernel overlaps with the reading of the points.
  launch(clear_lengths, {1, tiling.has_few() ? Tiling::kFewTiles : Tiling::kMaxTiles}, stream,
         queues.lengths);
  if (!tiling.has_few()) {
    pass(true);
    launch(lay_out_queues, {1, Tiling::kMaxTiles}, stream, queues, quota);
  }
  pass(false);
}

template void fill_queues(const RankedProblem<3>&, DType, const Tiling&, const TileQueues&, int,
                          Stream);
template void fill_queues(const RankedProblem<4>&, DType, const Tiling&, const TileQueues&, int,
                          Stream);

}  // namespace knotwork::cuda
