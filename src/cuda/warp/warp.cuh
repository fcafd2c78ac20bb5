#pragma once

#include <bit>

#include "core/warp/stencil.h"
#include "cuda/divider.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/sums.cuh"

// How the tuned warp kernels share out points and channels.
namespace knotwork::cuda {

bool grid_serves(const WarpProblem& problem);
void warp_grid(const WarpProblem& problem, Stream stream);
bool frames_serve(const WarpProblem& problem);
bool frames_pay(const WarpProblem& problem);
void warp_frames(const WarpProblem& problem, Stream stream);
bool byte_frames_serve(const WarpProblem& problem);
void warp_byte_frames(const WarpProblem& problem, Stream stream);
void warp_labels(const WarpProblem& problem, Stream stream);
bool listed_serves(const WarpProblem& problem);
void warp_listed(const WarpProblem& problem, Stream stream);
bool volumes_serve(const WarpProblem& problem);
bool volumes_pay(const WarpProblem& problem);
void warp_volumes(const WarpProblem& problem, Stream stream);
bool unrolled_serves(const WarpProblem& problem);
void warp_unrolled(const WarpProblem& problem, Stream stream);
bool corners_serve(const WarpProblem& problem);
void warp_corners(const WarpProblem& problem, Stream stream);
bool nested_serves(const WarpProblem& problem);
void warp_nested(const WarpProblem& problem, Stream stream);
void warp_back_grid(const WarpBackProblem& problem, Stream stream);
void warp_back_unrolled(const WarpBackProblem& problem, Stream stream);
void warp_back_portable(const WarpBackProblem& problem, Stream stream);

template <typename Real>
__device__ __forceinline__ void store_result(const WarpImages<void>& output, std::int64_t offset,
                                             Real value) {
  const DType dtype = output.dtype;
  if (dtype == dtype_of<Real>()) {
    static_cast<Real*>(output.data)[offset] = value;
  } else if (dtype == dtype_of<std::uint8_t>() || (sizeof(Real) == 4 && dtype.bytes == 2)) {
    visit_tuned<Real>(dtype, [&]<typename T>(Type<T>) {
      static_cast<T*>(output.data)[offset] = to_output<T>(value);
    });
  } else {
    store_warped(output.data, dtype, offset, value);
  }
}

/// A block takes a tile of points, so that neighbours share cache lines in every direction. A team
/// of adjacent threads takes a point, and marches through the tile along its outermost axis.
struct Tiles {
  /// How many of a thread's index bits go to its place in the team, and then to each axis.
  int team_bits = 0, bits[kTunedPointRank] = {};
  int sides[kTunedPointRank];
  int steps = 1;
  PointIndex step = {};
  /// What a step adds to the offsets.
  PointAxis advance;
  Divider counts[kTunedPointRank], groups;
  std::int64_t group_channels;
  std::int64_t blocks;
  /// From one of a thread's channels to its next, in the input and in the output.
  std::int64_t image_step, result_step;

  /// What a kernel does with its points: samples, finds slopes, or scatters, either directly or
  /// through a `SumWindow`.
  enum Work : std::uint8_t { kValues, kSlopes, kAtomics, kWindow };

  /// If there are too few points to fill the GPU, the channels are cut into groups, each with
  /// blocks of its own. Slopes sum over all channels, so there a team shares them instead.
  explicit Tiles(const WarpProblem& problem, Work work = kValues) {
    constexpr int kBlockBits = std::countr_zero(unsigned{kThreads});
    const std::int64_t enough = std::int64_t{limits().multiprocessors} * 16 * kThreads;
    const std::int64_t points = problem.batches * problem.point_count();
    team_bits = team_bits_for(problem, work, enough);
    int left = kBlockBits - team_bits;
    const auto give = [&](int b, int most) {
      const int needed = int(std::bit_width(std::uint64_t(problem.points[b].extent - 1)));
      const int more = std::min({left, most, needed - bits[b]});
      bits[b] += more, left -= more;
    };
    give(2, std::max(row_bits_for(problem, work) - team_bits, 2));
    if (is_wide_in_3d(problem, work)) give(1, 3), give(0, left);
    for (const int b : {1, 0, 2}) give(b, left);
    bits[0] += left;

    const std::int64_t threads = points << team_bits;
    const int outer = problem.points[0].extent > 1 ? 0 : problem.points[1].extent > 1 ? 1 : 2;
    // Opening a window is costly, and with few channels it has room to spare, so such tiles are
    // made longer.
    const bool is_roomy = work == kWindow && problem.rank == 2 && problem.channels <= 2;
    const int most = problem.rank == 2 && !is_roomy ? 4 : 8;
    while (steps < most && threads * (is_roomy ? 4 : 1) >= steps * enough &&
           2 * steps << bits[outer] <= problem.points[outer].extent)
      steps *= 2;
    step.of[outer] = 1 << bits[outer];
    advance = {0, step.offset(problem, &PointAxis::output_stride),
               step.offset(problem, &PointAxis::field_stride),
               step.offset(problem, &PointAxis::slope_stride)};

    const std::int64_t wanted = work == kSlopes ? 1 : ceil_div(2 * enough, threads);
    // Each group locates the points anew, so a GPU that is already busy gets larger groups.
    const std::int64_t fewest = 4 * threads >= enough ? 8 : 1;
    group_channels = std::min<std::int64_t>(
        std::max(ceil_div(problem.channels, wanted << team_bits), fewest) << team_bits, 1 << 30);
    image_step = problem.input.channel_stride * (1 << team_bits);
    result_step = problem.output.channel_stride * (1 << team_bits);
    groups = Divider(ceil_div(problem.channels, group_channels));
    blocks = problem.batches * groups.divisor;
    for (int b = 0; b < kTunedPointRank; ++b) {
      sides[b] = (b == outer ? steps : 1) << bits[b];
      counts[b] = Divider(ceil_div(problem.points[b].extent, sides[b]));
      blocks *= counts[b].divisor;
    }
  }

  LaunchShape shape() const { return {dim3(unsigned(blocks))}; }

  struct Item {
    PointIndex index;
    /// The points that are left, with this one.
    int count;
    std::int64_t first_channel, end_channel;
    /// Offsets of the point in channel 0.
    std::int64_t output, field, slope;
  };

  __device__ int team() const { return 1 << team_bits; }

  __device__ int channels_of(const Item& item) const {
    return int((item.end_channel - item.first_channel + team() - 1) >> team_bits);
  }

  /// This thread's first point, which may lie beyond the last.
  __device__ __forceinline__ Item first_item(const WarpProblem& problem) const {
    unsigned block = blockIdx.x, thread = threadIdx.x >> team_bits;
    Item item;
#pragma unroll
    for (int b = kTunedPointRank - 1; b >= 0; --b) {
      item.index.of[b] = int(counts[b].take(block)) * sides[b] + (thread & ((1 << bits[b]) - 1));
      thread >>= bits[b];
    }
    const std::int64_t group_start = groups.take(block) * group_channels;
    item.index.batch = block;
    item.first_channel = group_start + (threadIdx.x & (team() - 1));
    item.end_channel = min(group_start + group_channels, problem.channels);
    item.output =
        problem.output.offset(block, 0) + item.index.offset(problem, &PointAxis::output_stride);
    item.field = problem.source.field.offset(block, 0) +
                 item.index.offset(problem, &PointAxis::field_stride);
    item.slope = item.index.offset(problem, &PointAxis::slope_stride);
    item.count = steps;
#pragma unroll
    for (int b = 0; b < kTunedPointRank; ++b) {
      const int left = int(problem.points[b].extent) - item.index.of[b];
      item.count = left <= 0    ? 0
                   : step.of[b] ? min(item.count, ((left - 1) >> bits[b]) + 1)
                                : item.count;
    }
    return item;
  }

  __device__ __forceinline__ Item moved(Item item, int by) const {
#pragma unroll
    for (int b = 0; b < kTunedPointRank; ++b) item.index.of[b] += by * step.of[b];
    item.count -= by;
    item.output += by * advance.output_stride;
    item.field += by * advance.field_stride;
    item.slope += by * advance.slope_stride;
    return item;
  }

 private:
  static int team_bits_for(const WarpProblem& problem, Work work, std::int64_t enough) {
    constexpr int kSectorBits = 3;
    const std::int64_t channels = problem.channels,
                       points = problem.batches * problem.point_count();
    const bool is_channels_last = problem.input.channel_stride == 1;
    if (is_channels_last && channels >= 1 << kSectorBits) {
      const int wide = int(std::bit_width(std::uint64_t(channels))) - 3;
      return std::clamp(wide, kSectorBits, problem.output.channel_stride == 1 ? 5 : 3);
    }
    // Atomics are served a sector at a time, so even a small team saves more than it costs.
    if (is_channels_last && work == kAtomics) return channels >= 6 ? 2 : channels >= 2 ? 1 : 0;
    int count = 0;
    while (work == kSlopes && count < kSectorBits && points << count < enough / 8 &&
           channels >= 8 << count)
      ++count;
    return count;
  }

  /// Wide stencils in a volume share the most taps in a tile that has some depth.
  static bool is_wide_in_3d(const WarpProblem& problem, Work work) {
    return work == kValues && problem.rank == 3 && problem.basis.taps > 2 &&
           problem.points[1].extent >= 8;
  }

  /// The row of a tile is a CUDA warp, unless a squarer patch touches fewer sectors.
  static int row_bits_for(const WarpProblem& problem, Work work) {
    if (work == kWindow) return problem.rank == 3 ? 4 : 5;
    if (is_wide_in_3d(problem, work)) return 4;
    if (!problem.is_transposed_plane()) return 5;
    return problem.basis.taps > 2 ? 2 : 3;
  }
};

/// A rule's `march` calls `visit(item, stencil)` for each of a thread's points. This one serves any
/// tuned problem.
template <typename Real, int Rank, int Taps>
struct GeneralRule {
  static constexpr int kTaps = Taps;
  /// Whether it leaves enough registers to make both gradients in one kernel.
  static constexpr bool kIsLean = false;

  explicit GeneralRule(const WarpProblem& /*problem*/) {}

  template <bool WithSlopes, typename Visit>
  __device__ __forceinline__ static void march(const WarpProblem& problem, const Tiles& tiles,
                                               Tiles::Item item, Visit visit) {
#pragma unroll 1
    for (; item.count > 0; item = tiles.moved(item, 1)) {
      const int planes = std::abs(problem.source.field.channel_stride) == 1 ? 1 : Rank;
#pragma unroll 1
      for (int a = 0; problem.source.has_field() && item.count > 1 && a < planes; ++a) {
        const std::int64_t next =
            item.field + tiles.advance.field_stride + a * problem.source.field.channel_stride;
        prefetch(static_cast<const char*>(problem.source.field.data) +
                 next * problem.source.field.dtype.bytes);
      }
      visit(item, WarpStencil<Real, Rank, Taps, WithSlopes>(problem, item.index, item.field));
    }
  }
};

}  // namespace knotwork::cuda
