// Scatters by atomic sums. Each lane weighs a point, into shared memory. Then the lanes take a term
// each, of the same few points, so that neighbours add to the same sectors.
#include "core/dispatch.h"
#include "core/sample/scatter.h"
#include "cuda/atomic_sums.cuh"
#include "cuda/backend.h"
#include "cuda/divider.cuh"
#include "cuda/sample/scatter_tiles.cuh"
#include "cuda/sample/split_axis.cuh"
#include "knotwork/detail/stencil.h"

namespace knotwork::cuda {

namespace {

/// A row of shared memory has one tap's weight for each lane. The gap keeps taps in different
/// banks.
constexpr int kWeightPitch = kWarpSize + 1;
/// The points whose terms a lane adds together.
constexpr int kScatterBatch = 4;

struct Scatter : ScatterProblem {
  /// A bit for each axis that `split` describes.
  unsigned split_axes = 0;
  SplitAxis split[kMaxGridRank];
  Divider by_taps[kMaxGridRank];
  int weight_rows = 0;
  /// A point has a term for each tap and channel, and `team` lanes to add them.
  std::int64_t terms;
  int team;
  /// A launch adds to `sum_count` of the sums, from this one on.
  std::int64_t first_sum = 0;

  explicit Scatter(const ScatterProblem& problem) : ScatterProblem(problem), terms(channels) {
    for (int a = 0; a < rank; ++a) {
      const SampleAxis& axis = axes[a];
      weight_rows += axis.taps;
      terms *= axis.taps;
      by_taps[a] = Divider(axis.taps);
      if (basis != Basis::kBSpline || !EvenAxis::describes(axis)) continue;
      split[a] = SplitAxis(axis.grid);
      split_axes |= unsigned{split[a].is_exact() && (axis.taps == 2 || axis.taps == 4)} << a;
    }
    team = int(std::bit_ceil(std::clamp<std::uint64_t>(terms, kScatterBatch, kWarpSize)));
  }

  /// Returns the offset of the point's first tap, or -1 if it has no value.
  template <typename T>
  __device__ std::int64_t weigh_point(std::int64_t point, T* weights) const {
    std::int64_t offset = 0;
    for (int a = 0; a < rank; weights += axes[a++].taps * kWeightPitch) {
      int cell = -1;
      if constexpr (std::is_same_v<T, float>) cell = weigh_split(a, point, weights);
      if (cell < 0) {
        const detail::Location at = weigh(a, axes[a].coordinates[point], weights, kWeightPitch);
        if (at.verdict != detail::Verdict::kCompute) return -1;
        cell = at.cell;
      }
      offset += cell * axes[a].cell_stride;
    }
    return offset;
  }

 private:
  /// Returns the cell, or -1 if that takes float64.
  __device__ int weigh_split(int a, std::int64_t point, float* weights) const {
    if (!(split_axes >> a & 1)) return -1;
    const Column& x = axes[a].coordinates;
    const EvenPlace<float> at =
        x.is_float32 ? split[a].place(static_cast<const float*>(x.data)[point * x.stride])
                     : split[a].place(x[point]);
    if (!(at.is_inside && at.is_clear)) return -1;
    float w[] = {at.rest, at.t, 0, 0};
    if (axes[a].taps == 4) detail::uniform_cubic_weights(at.t, 0, 1.0F, w);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if (j < axes[a].taps) weights[j * kWeightPitch] = w[j];
    }
    return at.cell;
  }
};

/// One term of every point.
struct ScatterTerm {
  std::int64_t channel = 0, offset;
  /// Where its weight on each axis is, from the last axis on.
  int rows[kMaxGridRank];

  __device__ ScatterTerm(const Scatter& problem, std::int64_t index) {
    if (problem.channels > 1) channel = index % problem.channels, index /= problem.channels;
    offset = channel - problem.first_sum;
    rows[1] = rows[2] = problem.weight_rows * kWeightPitch;
    auto taps = unsigned(index);
#pragma unroll
    for (int k = 0, row = problem.weight_rows; k < kMaxGridRank; ++k) {
      if (k == problem.rank) break;
      const int a = problem.rank - 1 - k, tap = problem.by_taps[a].take(taps);
      row -= problem.axes[a].taps;
      rows[k] = (row + tap) * kWeightPitch;
      offset += tap * problem.axes[a].tap_stride;
    }
  }

  /// `weights` is the column of the first of a batch of points. Its last row is ones.
  template <typename T>
  __device__ __forceinline__ void weigh(const T* weights, int rank,
                                        T (&products)[kScatterBatch]) const {
#pragma unroll
    for (int p = 0; p < kScatterBatch; ++p)
      products[p] = weights[rows[0] + p] * weights[rows[1] + p] * weights[rows[2] + p];
#pragma unroll
    for (int k = 3; k < kMaxGridRank; ++k) {
      if (k >= rank) break;
#pragma unroll
      for (int p = 0; p < kScatterBatch; ++p) products[p] *= weights[rows[k] + p];
    }
  }
};

template <typename T>
__global__ void __launch_bounds__(kThreads)
    scatter_kernel(const __grid_constant__ Scatter problem, const AtomicSums<T> sums) {
  extern __shared__ std::int64_t first_taps[];
  const int lane = threadIdx.x % kWarpSize, team = problem.team;
  T* const weights = reinterpret_cast<T*>(first_taps + blockDim.x) +
                     threadIdx.x / kWarpSize * (problem.weight_rows + 1) * kWeightPitch;
  const std::int64_t point = thread_index();
  const std::int64_t first_tap =
      point < problem.points ? problem.weigh_point(point, weights + lane) : -1;
  first_taps[threadIdx.x] = max(first_tap, std::int64_t{0});
  weights[problem.weight_rows * kWeightPitch + lane] = 1;
  for (int row = 0; first_tap < 0 && row < problem.weight_rows; ++row)
    weights[row * kWeightPitch + lane] = 0;
  __syncwarp();

  const int member = lane & (team - 1);
  for (std::int64_t index = blockIdx.y * team + member; index < problem.terms;
       index += gridDim.y * team) {
    const ScatterTerm term(problem, index);
    const T* cotangent = static_cast<const T*>(problem.cotangent) +
                         (point - member) * problem.channels + term.channel;
    typename AtomicSums<T>::Run run;
#pragma unroll 1
    for (int first = -member; first < team - member; first += kScatterBatch) {
      T terms[kScatterBatch];
      std::int64_t at[kScatterBatch];
      term.weigh(weights + lane + first, problem.rank, terms);
#pragma unroll
      for (int p = 0; p < kScatterBatch; ++p, cotangent += problem.channels) {
        // A weight of zero leaves out even a NaN, and a point past the last has no cotangent.
        terms[p] *= terms[p] != 0 ? __ldg(cotangent) : 0;
        at[p] = first_taps[threadIdx.x + first + p] + term.offset;
        if (std::uint64_t(at[p]) >= problem.sum_count) at[p] = 0, terms[p] = 0;
      }
      sums.add(at, terms, run);
    }
    sums.finish(run);
  }
}

/// Integer sums take up to three times the room of their results. So a table that is large beside
/// its points is summed a stretch at a time.
template <typename T>
std::int64_t sums_at_once(const ScatterProblem& problem) {
  constexpr std::int64_t kFreeBytes = 48 << 20, kBytesPerSum = 2 * sizeof(T) + sizeof(unsigned);
  const std::int64_t numbers =
      problem.sum_count + 2 * problem.points * (problem.rank + problem.channels);
  return (kFreeBytes + numbers * std::int64_t{sizeof(T)}) / kBytesPerSum;
}

}  // namespace

template <>
void run(const ScatterProblem& given, Stream stream) {
  constexpr std::int64_t kEnoughBlocks = 2048, kFewSums = 1 << 16;
  Scatter problem(given);
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    const auto sum = [&](bool in_integers, auto launch_pass) {
      sum_atomically(static_cast<T*>(problem.sums) + problem.first_sum, problem.sum_count,
                     double(problem.points), in_integers, stream, launch_pass);
    };
    if (const auto tiling = TiledScatter::tiling_for(problem)) {
      const TiledScatter tiled(problem, *tiling, stream);
      return sum(true, [&](const AtomicSums<T>& sums) { tiled.run(sums); });
    }
    const int bytes_per_cuda_warp =
        (problem.weight_rows + 1) * kWeightPitch * sizeof(T) + kWarpSize * sizeof(std::int64_t);
    const int threads = std::min((48 << 10) / bytes_per_cuda_warp * kWarpSize, kThreads);
    const std::int64_t blocks = ceil_div(problem.points, threads);
    const std::int64_t parts =
        std::min(ceil_div(problem.terms, problem.team), ceil_div(kEnoughBlocks, blocks));
    const LaunchShape shape{dim3(unsigned(blocks), unsigned(parts)), threads,
                            threads / kWarpSize * bytes_per_cuda_warp};
    // Float32 sums would drift, and threads would queue for the few floats of a small table.
    const bool in_integers =
        problem.is_repeatable || sizeof(T) < sizeof(double) || problem.sum_count < kFewSums;
    const std::int64_t stretch = in_integers ? sums_at_once<T>(given) : given.sum_count;
    for (; problem.first_sum < given.sum_count; problem.first_sum += stretch) {
      problem.sum_count = std::min(stretch, given.sum_count - problem.first_sum);
      sum(in_integers, [&](const AtomicSums<T>& sums) {
        launch(scatter_kernel<T>, shape, stream, problem, sums);
      });
    }
  });
}

}  // namespace knotwork::cuda
