// The "tiles" sample kernel. A 3-d cubic reads 64 coefficients a point, and from the L2 cache that
// alone sets its speed. Here points are grouped by tile, and each block serves a share of them from
// a tile in shared memory. A tile holds up to four fields, which share a point's weights.
#include <optional>

#include "cuda/runtime/device.h"
#include "cuda/runtime/memory.h"
#include "cuda/sample/tile.cuh"
#include "cuda/sample/tiling.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kMostTileFields = 4;

/// How many fields a block takes. They are shared out evenly.
int fields_per_tile(const SampleProblem& problem) {
  return int(ceil_div(problem.channels, ceil_div(problem.channels, kMostTileFields)));
}

/// For a large table, tiles are as near to cubes as its shape allows.
std::optional<Tiling> tile_with_cubes(const SampleProblem& problem, int capacity) {
  Tiling tiling;
  const auto split = [&](int a, int most_extent) {
    tiling.split(a, problem.axes[a].grid.cells, most_extent - (kTileTaps - 1));
  };
  const int rank = problem.rank;
  const int side = int(rank == 3 ? std::cbrt(capacity) : std::sqrt(std::sqrt(capacity)));
  split(rank - 2, side / kTileTaps * kTileTaps);
  split(rank - 1, side / kTileTaps * kTileTaps);
  int planes = capacity / TileLayout(tiling.cells, rank, 1).plane_size();
  if (rank == 4) {
    split(1, int(std::sqrt(planes)));
    planes /= tiling.cells[1] + kTileTaps - 1;
  }
  split(0, planes);
  const double tiles =
      double(tiling.counts[0]) * tiling.counts[1] * tiling.counts[2] * tiling.counts[3];
  return tiles <= Tiling::kMaxTiles ? std::optional(tiling) : std::nullopt;
}

/// On 3 axes, the split with the fewest tiles that fit. None if there would be too many.
std::optional<Tiling> choose_tiling(const SampleProblem& problem, int shared_bytes) {
  const int capacity = shared_bytes / problem.dtype.bytes / fields_per_tile(problem);
  const auto split = [&](int a, std::int64_t parts) {
    return int(ceil_div(problem.axes[a].grid.cells, parts));
  };
  std::optional<Tiling> best;
  int most = problem.rank == 3 ? Tiling::kFewTiles : 0;
  for (int rows = 1; rows <= most; ++rows) {
    for (int columns = 1; rows * columns <= most; ++columns) {
      const int plane[] = {1, split(1, rows), split(2, columns)};
      if (std::int64_t{plane[1]} * plane[2] > capacity) continue;
      const int depth = capacity / TileLayout(plane, 3, 1).plane_size() - (kTileTaps - 1);
      if (depth < 1 || split(0, depth) > most / (rows * columns)) continue;
      const int layers = split(0, depth);
      best = Tiling{{split(0, layers), plane[1], plane[2], 1}, {layers, rows, columns, 1}};
      most = best->tiles() - 1;
    }
  }
  return best ? best : tile_with_cubes(problem, capacity);
}

/// As many as the registers allow.
template <typename T, int Rank, int Derivatives, bool IsSingle>
constexpr int kTileThreads = Rank + Derivatives == 3 ? (sizeof(T) == 4 || IsSingle ? 768 : 640)
                             : Rank + Derivatives == 4 || sizeof(T) == 4 ? 512
                                                                         : 256;

/// `IsSingle` spares the commonest call a loop over fields, which would cost it a tenth of its
/// speed.
template <typename T, int Rank, int Derivatives, bool IsSingle>
__global__ void __launch_bounds__(kTileThreads<T, Rank, Derivatives, IsSingle>, 1)
    tiles_kernel(const __grid_constant__ RankedProblem<Rank> problem, const Tiling tiling,
                 const TileLayout layout, const TileQueues queues, const int quota) {
  constexpr int kStep = kTileThreads<T, Rank, Derivatives, IsSingle>;
  extern __shared__ __align__(16) std::byte shared[];
  T* const tile = reinterpret_cast<T*>(shared);
  wait_for_previous_kernel();
  const TileShare share(queues, quota);
  if (share.begin >= share.end) return;

  // Coordinates are fetched one iteration ahead of their use, and their indices two.
  const auto point_at = [&](int place) { return queues.points[min(place, share.end - 1)]; };
  int place = share.begin + threadIdx.x;
  unsigned point = point_at(place), next_point = point_at(place + kStep);

  int origin[Rank];
  tiling.find_origin(share.tile, origin);
  const int first_field = IsSingle ? 0 : blockIdx.y * layout.fields;
  const int fields = IsSingle ? 1 : min(layout.fields, int(problem.channels) - first_field);
  load_tile(problem, layout, origin, first_field, fields, tile);
  Coordinate x[1][Rank];
  problem.read({point}, x);
  __pipeline_wait_prior(0);
  __syncthreads();

  // This frees the one register that float64 lacks. A spill would miss the small L1 cache.
  unsigned paired_origins = origin[0] << 16 | origin[1];
  for (; place < share.end; place += kStep) {
    detail::Stencil<T, 3, Derivatives> stencils[Rank];
    int cell[Rank];
    const detail::Verdict verdict = problem.place(x[0], stencils, cell, problem.own_grids());
    asm volatile("" : "+r"(paired_origins));
    origin[0] = paired_origins >> 16, origin[1] = paired_origins & 0xffff;
#pragma unroll
    for (int a = 0; a < Rank; ++a) cell[a] -= origin[a];
    const unsigned current = std::exchange(point, next_point);
    next_point = point_at(place + 2 * kStep);
    problem.read({point}, x);
    const TilePoint<T, Rank, Derivatives> taps(layout, cell, stencils);
#pragma unroll 1
    for (int field = 0; field < fields; ++field)
      problem.write(current, first_field + field, verdict,
                    taps.contract(tile + field * layout.field_pitch()));
  }
}

}  // namespace

bool tiles_serve(const SampleProblem& problem) {
  if (problem.rank < 3 || problem.rank > Tiling::kMostAxes || !can_queue(problem)) return false;
  return problem.channels <= kTallestGrid && choose_tiling(problem, limits().shared_bytes);
}

bool tiles_pay(const SampleProblem& problem) {
  // Where it overtakes "quads" on an H200. A table of one tile suits the L1 cache nearly as well.
  const Tiling tiling = *choose_tiling(problem, limits().shared_bytes);
  const int least = tiling.tiles() > 1 && tiling.has_few() ? 1 << 18 : 1 << 19;
  return problem.channels <= 3 * kMostTileFields &&
         problem.points > (problem.rank == 3 ? least : least / 4);
}

void sample_tiles(const SampleProblem& problem, Stream stream) {
  const DeviceLimits device = limits();
  const Tiling tiling = *choose_tiling(problem, device.shared_bytes);
  const TileLayout layout(tiling.cells, problem.rank, fields_per_tile(problem));
  const int tiles = tiling.tiles();
  const TileSchedule schedule(problem.points, tiling, device.multiprocessors);
  const std::int64_t batch = schedule.batch;
  const std::int64_t entries = batch * (tiling.has_few() ? tiles : 1);
  const auto scratch = allocate_scratch((TileQueues::kHeader + entries) * sizeof(int), stream);
  const TileQueues queues(scratch.get(), tiling, int(batch));

  const auto run = [&]<typename T, int Rank, int Derivatives, bool IsSingle>() {
    constexpr auto kernel = tiles_kernel<T, Rank, Derivatives, IsSingle>;
    const LaunchShape shape{
        dim3(schedule.blocks, unsigned(ceil_div(problem.channels, layout.fields))),
        kTileThreads<T, Rank, Derivatives, IsSingle>, int(layout.size() * sizeof(T)),
        can_start_early()};
    allow_all_shared_memory<kernel>();
    for (std::int64_t first = 0; first < problem.points; first += batch) {
      const RankedProblem<Rank> part(problem.part(first, std::min(batch, problem.points - first)));
      fill_queues(part, problem.dtype, tiling, queues, schedule.quota, stream);
      launch(kernel, shape, stream, part, tiling, layout, queues, schedule.quota);
    }
  };
  dispatch_spline<3, 4>(problem, [&]<typename T, int Rank, int Derivatives>() {
    if constexpr (Rank == 3 && Derivatives < 2) {
      if (problem.channels == 1) return run.template operator()<T, Rank, Derivatives, true>();
    }
    run.template operator()<T, Rank, Derivatives, false>();
  });
}

}  // namespace knotwork::cuda
