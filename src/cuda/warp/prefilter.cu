// A warp's B-spline prefilter. A thread filters 32 rows of a line in its registers. The rows around
// them reach it through two running sums for each pole, so one pass reads and writes the array
// once.
#include "core/dispatch.h"
#include "core/warp/prefilter.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kRows = kWarpSize, kHalf = kRows / 2, kFilterThreads = 128;
/// With fewer adjacent lines than this, a thread's own loads would waste most of each sector.
constexpr int kFewLines = 8;

/// One thread's rows. If `Transposed`, a CUDA warp loads and stores one segment at a time, with a
/// lane to a row, and transposes them through shared memory.
template <typename Real, typename Index, bool Transposed>
class Segment {
 public:
  __device__ Segment(const PrefilterProblem& problem, std::int64_t task, std::int64_t tasks)
      : problem_(problem), pitch_(Index(problem.inner)) {
    const std::int64_t held = min(task, tasks - 1), segments = ceil_div(problem.length(), kRows);
    const std::int64_t run = held / pitch_, line = held - run * pitch_, plane = run / segments;
    const auto first = Index(run - plane * segments) * kRows;
    own_ = {
        static_cast<const Real*>(problem.source) + plane * problem.source_length() * pitch_ + line,
        first, task < tasks ? Index(problem.length()) : 0,
        static_cast<Real*>(problem.destination) + plane * problem.length() * pitch_ + line};
    if constexpr (Transposed) {
      shared().places[lane()] = own_;
      __syncwarp();
    }
  }

  /// Loads two runs of 16 rows: the segment's halves, each moved outwards by `gap`.
  __device__ __forceinline__ void load(int gap, Real (&rows)[kRows]) const {
    const auto row_of = [&](const Place& place, int k) {
      return place.first + k + (k < kHalf ? -gap : gap);
    };
    // All the indices come first: folding has branches, which would keep the loads from being in
    // flight together.
    Index indices[kRows];
#pragma unroll
    for (int k = 0; k < kRows; ++k) indices[k] = problem_.source_row(row_of(place(k), row(k)));
#pragma unroll
    for (int k = 0; k < kRows; ++k) rows[k] = __ldg(place(k).source + indices[k] * pitch_);
    transpose(rows);
    if (problem_.alters_samples()) {
#pragma unroll
      for (int k = 0; k < kRows; ++k) rows[k] = problem_.sample(row_of(own_, k), rows[k]);
    }
    const auto damping = Real(problem_.damping);
#pragma unroll
    for (Real& sample : rows) sample *= damping;
  }

  __device__ __forceinline__ void store(Real (&rows)[kRows]) const {
    if (problem_.end_weight != 1) {
      const Real factor = Real(1 / problem_.end_weight);
#pragma unroll
      for (int k = 0; k < kRows; ++k) rows[k] *= problem_.is_end(own_.first + k) ? factor : 1;
    }
    if (const auto gain = Real(problem_.gain); gain != 1) {
#pragma unroll
      for (Real& result : rows) result = restored(result, gain);
    }
    transpose(rows);
#pragma unroll
    for (int k = 0; k < kRows; ++k) {
      const Place to = place(k);
      if (to.first + row(k) < to.end) to.destination[(to.first + row(k)) * pitch_] = rows[k];
    }
  }

 private:
  struct alignas(16) Place {
    const Real* source;
    Index first, end;
    Real* destination;
  };
  struct Shared {
    Place places[kWarpSize];
    Real square[kRows][kRows + 1];
  };

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ static Shared& shared() {
    __shared__ Shared per_cuda_warp[kFilterThreads / kWarpSize];
    return per_cuda_warp[threadIdx.x / kWarpSize];
  }

  /// The segment, and the row of it, that this thread's `k`-th access goes to.
  __device__ __forceinline__ Place place(int k) const {
    if constexpr (Transposed) return shared().places[k];
    return own_;
  }
  __device__ static int row(int k) { return Transposed ? lane() : k; }

  __device__ __forceinline__ static void transpose(Real (&rows)[kRows]) {
    if constexpr (Transposed) {
#pragma unroll
      for (int k = 0; k < kRows; ++k) shared().square[k][lane()] = rows[k];
      __syncwarp();
#pragma unroll
      for (int k = 0; k < kRows; ++k) rows[k] = shared().square[lane()][k];
      __syncwarp();
    }
  }

  const PrefilterProblem& problem_;
  Index pitch_;
  Place own_;
};

template <typename Real, typename Index, bool Transposed>
__global__ void __launch_bounds__(kFilterThreads)
    prefilter(const __grid_constant__ PrefilterProblem problem, std::int64_t tasks) {
  const Segment<Real, Index, Transposed> segment(problem, thread_index(), tasks);
  const PrefilterPoles& response = problem.response;
  const Real poles[] = {Real(response.poles[0]), Real(response.poles[1])};
  Real rows[kRows], before[2] = {}, after[2] = {};
#pragma unroll 1
  for (int gap = (response.reach + kHalf - 1) / kHalf * kHalf;; gap -= kHalf) {
    segment.load(gap, rows);
    if (gap == 0) break;
#pragma unroll
    for (int k = 0; k < kHalf; ++k) {
#pragma unroll
      for (int p = 0; p < 2; ++p) {
        before[p] = before[p] * poles[p] + rows[k];
        after[p] = after[p] * poles[p] + rows[kRows - 1 - k];
      }
    }
  }
  Real results[kRows] = {};
#pragma unroll
  for (int p = 0; p < 2; ++p) {
    if (p == response.count) break;
    const Real gain = Real(response.gains[p]), later_gain = gain * poles[p];
#pragma unroll
    for (int k = 0; k < kRows; ++k) {
      before[p] = before[p] * poles[p] + rows[k];
      results[k] += gain * before[p];
      results[kRows - 1 - k] += later_gain * after[p];
      after[p] = after[p] * poles[p] + rows[kRows - 1 - k];
    }
  }
  segment.store(results);
}

}  // namespace

template <>
void run(const PrefilterProblem& problem, Stream stream) {
  const std::int64_t tasks = problem.outer * ceil_div(problem.length(), kRows) * problem.inner;
  const LaunchShape shape{dim3(unsigned(ceil_div(tasks, kFilterThreads))), kFilterThreads};
  const bool is_transposed = problem.inner < kFewLines;
  dispatch_float(problem.dtype, [&]<typename Real>(Type<Real>) {
    if (problem.length() <= ShortPrefilter<Real>::kLongest)
      return for_each(problem.outer * problem.inner, ShortPrefilter<Real>(problem), stream);
    const auto kernel =
        problem.length() * problem.inner < 1 << 30
            ? (is_transposed ? prefilter<Real, int, true> : prefilter<Real, int, false>)
            : (is_transposed ? prefilter<Real, std::int64_t, true>
                             : prefilter<Real, std::int64_t, false>);
    launch(kernel, shape, stream, problem, tasks);
  });
}

}  // namespace knotwork::cuda
