// The "nested" kernel of both sample and warp: stencils of any degree on 2 to 6 axes, in loops that
// are not unrolled. A block first lists the taps of its points in shared memory, a thread to an
// axis. Then a team of adjacent lanes takes each point, with a tap of the last axis in each lane,
// so that a row of taps costs one cache line.
#pragma once

#include <bit>
#include <climits>

#include "cuda/launch.cuh"
#include "knotwork/detail/axis.h"

namespace knotwork::cuda {

inline constexpr int kMaxNestedRank = 6, kMaxNestedTaps = 6;

template <typename Real>
struct alignas(2 * sizeof(Real)) ListedTap {
  /// The offset of a tap that must not be read.
  static constexpr int kAbsent = INT_MIN;

  Real weight;
  int offset;
};

/// What a point needs besides its taps, from one axis or from all.
template <typename Real>
struct alignas(2 * sizeof(Real)) PointNote {
  /// The total weight of the taps that read the fill value.
  Real fill_weight;
  detail::Verdict verdict;
};

/// Calls `visit(Int<taps>)`, for 1 to `kMaxNestedTaps`.
template <int Taps = kMaxNestedTaps, typename Visit>
__device__ __forceinline__ void with_taps(int taps, Visit visit) {
  if (taps == Taps) return visit(std::integral_constant<int, Taps>{});
  if constexpr (Taps > 1) with_taps<Taps - 1>(taps, visit);
}

/// How the taps are listed and shared out.
struct Nest {
  int rank = 0;
  /// A point's list has the taps of axis `a` from `starts[a]` on.
  int starts[kMaxNestedRank + 1] = {};
  /// A team is `1 << team_bits` lanes. It is split into groups of `1 << row_bits`, which share out
  /// the taps of the first axis.
  int row_bits = 0, team_bits = 0;
  std::int64_t points, channels;

  void add_axis(int count) { starts[rank + 1] = starts[rank] + count, ++rank; }

  __host__ __device__ int taps(int a) const { return starts[a + 1] - starts[a]; }
  __host__ __device__ int block_points() const { return kThreads >> team_bits; }
  /// Odd, so that the lists of neighbours start in different banks.
  __host__ __device__ int pitch() const { return starts[rank] | 1; }

  template <typename Real>
  LaunchShape arrange() {
    constexpr int kSharedBytes = 48 << 10;
    constexpr std::int64_t kEnoughThreads = 1 << 18, kMostBlocks = 1 << 22;
    const auto bytes = [&] { return block_points() * (pitch() + rank) * 2 * int(sizeof(Real)); };
    row_bits = team_bits = std::bit_width(unsigned(taps(rank - 1) - 1));
    const auto is_idle = [&] {
      return 1 << team_bits < std::min(kWarpSize, taps(0) << row_bits) &&
             points * channels << team_bits < kEnoughThreads;
    };
    while (bytes() > kSharedBytes || is_idle()) ++team_bits;
    const std::int64_t blocks = std::min(ceil_div(points, block_points()), kMostBlocks);
    const std::int64_t groups =
        std::min({ceil_div(kEnoughThreads, blocks * kThreads), channels, kTallestGrid});
    return {dim3(unsigned(blocks), unsigned(groups)), kThreads, bytes()};
  }
};

/// One lane's part of the sum over a point's stencil.
template <typename Real>
class NestedSum {
 public:
  __device__ __forceinline__ NestedSum(const Nest& nest, const ListedTap<Real>* list)
      : nest_(nest),
        list_(list),
        share_((threadIdx.x & ((1 << nest.team_bits) - 1)) >> nest.row_bits),
        shares_(1 << (nest.team_bits - nest.row_bits)) {
    const auto tap = [&](int a, int j, bool is_own) {
      return j < nest.taps(a) && is_own ? list[nest.starts[a] + j] : Tap{0, Tap::kAbsent};
    };
    own_ = tap(nest.rank - 1, threadIdx.x & ((1 << nest.row_bits) - 1), true);
#pragma unroll
    for (int j = 0; j < kMaxNestedTaps; ++j)
      rows_[j] = tap(nest.rank - 2, j, nest.rank > 2 || (j & (shares_ - 1)) == share_);
  }

  /// The whole CUDA warp must call this. Every lane of a team gets its sum.
  __device__ __forceinline__ Real operator()(const Real* table, bool has_taps) const {
    Real total = kNothing;
    if (has_taps && own_.offset != Tap::kAbsent)
      total = weighed(own_, from<0>(table + own_.offset));
    for (int lane = 1; lane < 1 << nest_.team_bits; lane *= 2)
      total += __shfl_xor_sync(kAllLanes, total, lane);
    return total;
  }

 private:
  using Tap = ListedTap<Real>;
  /// The only start that keeps the sign of a zero.
  static constexpr Real kNothing = -0.0;

  __device__ __forceinline__ static Real weighed(const Tap& tap, Real x) { return tap.weight * x; }

  template <int Axis>
  __device__ __forceinline__ Real from(const Real* at) const {
    Real total = kNothing;
    if (Axis == kMaxNestedRank - 2 || Axis == nest_.rank - 2) {
      Real read[kMaxNestedTaps];
#pragma unroll
      for (int j = 0; j < kMaxNestedTaps; ++j)
        read[j] = rows_[j].offset != Tap::kAbsent ? __ldg(at + rows_[j].offset) : kNothing;
#pragma unroll
      for (int j = 0; j < kMaxNestedTaps; ++j) total += weighed(rows_[j], read[j]);
    } else if constexpr (Axis < kMaxNestedRank - 2) {
      const int end = nest_.starts[Axis + 1], step = Axis == 0 ? shares_ : 1;
#pragma unroll 1
      for (int k = Axis == 0 ? share_ : nest_.starts[Axis]; k < end; k += step) {
        const Tap tap = list_[k];
        if (tap.offset != Tap::kAbsent) total += weighed(tap, from<Axis + 1>(at + tap.offset));
      }
    }
    return total;
  }

  const Nest& nest_;
  const Tap* list_;
  int share_, shares_;
  /// This lane's tap of the last axis, and all those of the one before. Absent ones weigh +0.
  Tap own_, rows_[kMaxNestedTaps];
};

/// A `Source` has `list(point, axis, taps)`, which writes the taps and returns a `PointNote`, and
/// `target(point)`, whose result has `table(channel)` and `write(channel, sum, note)`.
template <typename Real, typename Source>
__global__ void __launch_bounds__(kThreads)
    nested_kernel(const __grid_constant__ Source source, const __grid_constant__ Nest nest) {
  extern __shared__ __align__(16) std::byte nested_lists[];
  const int size = nest.block_points(), own = threadIdx.x >> nest.team_bits;
  auto* const lists = reinterpret_cast<ListedTap<Real>*>(nested_lists);
  auto* const notes = reinterpret_cast<PointNote<Real>*>(lists + size * nest.pitch());
  for (std::int64_t first = std::int64_t{blockIdx.x} * size; first < nest.points;
       first += std::int64_t{gridDim.x} * size) {
#pragma unroll 1
    for (int task = threadIdx.x; task < size * nest.rank; task += kThreads) {
      const int p = task & (size - 1), a = (task << nest.team_bits) / kThreads;
      notes[task] = source.list(min(first + p, nest.points - 1), a,
                                lists + p * nest.pitch() + nest.starts[a]);
    }
    __syncthreads();

    PointNote<Real> note = notes[own];
#pragma unroll 1
    for (int a = 1; a < nest.rank; ++a) {
      const PointNote<Real> next = notes[a * size + own];
      note = {note.fill_weight + (1 - note.fill_weight) * next.fill_weight,
              detail::worse(note.verdict, next.verdict)};
    }
    const NestedSum<Real> sum(nest, lists + own * nest.pitch());
    const auto target = source.target(min(first + own, nest.points - 1));
    const bool writes = own << nest.team_bits == threadIdx.x && first + own < nest.points;
#pragma unroll 1
    for (std::int64_t channel = blockIdx.y; channel < nest.channels; channel += gridDim.y) {
      const Real total = sum(target.table(channel), note.verdict == detail::Verdict::kCompute);
      if (writes) target.write(channel, total, note);
    }
    if (first + std::int64_t{gridDim.x} * size < nest.points) __syncthreads();
  }
}

template <typename Real, typename Source>
void launch_nested(const Source& source, Nest nest, Stream stream) {
  const LaunchShape shape = nest.arrange<Real>();
  launch(nested_kernel<Real, Source>, shape, stream, source, nest);
}

}  // namespace knotwork::cuda
