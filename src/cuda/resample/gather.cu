// The "gather" resample kernel. A thread weighs every combination of the taps of one result, in a
// few planes at once. That suits planes too small for a thread to march down, and makes a small
// volume in one launch.
#include "core/resample/element.h"
#include "cuda/divider.cuh"
#include "cuda/resample/resample.cuh"
#include "cuda/sums.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kPlanes = 4;

/// An axis and its sparse table. One with no table has a single sample, which it leaves as it is.
struct Line {
  const int *starts = nullptr, *indices = nullptr;
  const void* weights;
  int first_output, input_stride, output_stride;
  Divider outputs;

  explicit Line(const ResampleAxis& axis)
      : weights(axis.taps.weights),
        first_output(int(axis.first_output)),
        input_stride(int(axis.input_stride)),
        output_stride(int(axis.output_stride)),
        outputs(axis.outputs) {
    if (!weights) return;
    const SparseTaps<double> table(axis);
    starts = table.starts, indices = table.indices;
  }

  struct Range {
    int begin, end;
  };
  __device__ Range range(int j) const { return {__ldg(starts + j), __ldg(starts + j + 1)}; }
  __device__ int offset(int k) const { return __ldg(indices + k) * input_stride; }
  /// The offset of the sample that a nearest output copies.
  __device__ int pick(int j) const { return offset(first_output + j); }
  template <typename Real>
  __device__ Real weight(int k) const {
    return __ldg(static_cast<const Real*>(weights) + k);
  }
};

std::int64_t threads_for(const VolumeProblem& problem) {
  const std::int64_t planes = problem.arrays.planes.size;
  return problem.size() / planes * ceil_div(planes, kPlanes);
}

struct Volumes : Images {
  Line layers, rows, columns;
  Divider depth;
  unsigned threads;

  explicit Volumes(const VolumeProblem& problem)
      : Images(problem.arrays),
        layers(problem.layers),
        rows(problem.arrays.rows),
        columns(problem.arrays.columns),
        depth(channels),
        threads(unsigned(threads_for(problem))) {}

  /// A thread's result, and its planes. A plane past the last repeats that one.
  struct Place {
    int z, y, x, channel;
    int planes[kPlanes];
  };

  __device__ __forceinline__ Place place(unsigned thread) const {
    Place at;
    at.channel = depth.take(thread);
    at.x = columns.outputs.take(thread), at.y = rows.outputs.take(thread);
    at.z = layers.outputs.take(thread);
#pragma unroll
    for (int p = 0; p < kPlanes; ++p) at.planes[p] = min(thread * kPlanes + p, int(planes) - 1);
    return at;
  }

  __device__ int source(const Place& at, int p) const {
    return at.planes[p] * int(inner_stride.of[0]) + at.channel;
  }
  __device__ int target(const Place& at, int p) const {
    return at.planes[p] * int(inner_stride.of[1]) + at.z * layers.output_stride +
           at.y * rows.output_stride + at.x * columns.output_stride + at.channel;
  }
};

template <typename Word>
__global__ void __launch_bounds__(kThreads) gather_copies(const __grid_constant__ Volumes volumes) {
  let_next_kernel_start();
  const unsigned thread = blockIdx.x * kThreads + threadIdx.x;
  if (thread >= volumes.threads) return;
  const Volumes::Place at = volumes.place(thread);
  const int offset = (volumes.layers.weights ? volumes.layers.pick(at.z) : 0) +
                     volumes.rows.pick(at.y) + volumes.columns.pick(at.x);
  wait_for_previous_kernel();
  Word words[kPlanes];
#pragma unroll
  for (int p = 0; p < kPlanes; ++p)
    words[p] = static_cast<const Word*>(volumes.input)[volumes.source(at, p) + offset];
#pragma unroll
  for (int p = 0; p < kPlanes; ++p)
    static_cast<Word*>(volumes.output)[volumes.target(at, p)] = words[p];
}

template <typename Input, typename Real, bool Clamps>
__global__ void __launch_bounds__(kThreads, 4)
    gather_sums(const __grid_constant__ Volumes volumes) {
  let_next_kernel_start();
  const unsigned thread = blockIdx.x * kThreads + threadIdx.x;
  if (thread >= volumes.threads) return;
  const Volumes::Place at = volumes.place(thread);
  const Line &layers = volumes.layers, &rows = volumes.rows, &columns = volumes.columns;
  const Line::Range in = layers.weights ? layers.range(at.z) : Line::Range{0, 1};
  const Line::Range down = rows.range(at.y), across = columns.range(at.x);
  const bool is_empty = in.begin == in.end || down.begin == down.end || across.begin == across.end;
  const Input* inputs[kPlanes];
  Real sums[kPlanes];
  Extremes<Real> extremes[kPlanes];
#pragma unroll
  for (int p = 0; p < kPlanes; ++p) {
    inputs[p] = opaque(static_cast<const Input*>(volumes.input) + volumes.source(at, p));
    sums[p] = is_empty ? Real(0) : Real(-0.0);  // the only start that keeps the sign of a zero
  }
  wait_for_previous_kernel();
  // Two columns at a time, whose taps then stay in registers for all the rows.
#pragma unroll 1
  for (int k = across.begin; k < across.end && !is_empty; k += 2) {
    const int other = min(k + 1, across.end - 1);
    const int left = columns.offset(k), right = columns.offset(other);
    const Real on_left = columns.weight<Real>(k), on_right = columns.weight<Real>(other);
#pragma unroll 1
    for (int i = in.begin; i < in.end; ++i) {
      const int layer = layers.weights ? layers.offset(i) : 0;
      const Real layer_weight = layers.weights ? layers.weight<Real>(i) : 1;
#pragma unroll 1
      for (int j = down.begin; j < down.end; ++j) {
        const int row = layer + rows.offset(j);
        const int offsets[] = {opaque(row + left), opaque(row + right)};
        const Real weight = layer_weight * rows.weight<Real>(j);
#pragma unroll
        for (int p = 0; p < kPlanes; ++p) {
          const auto take = [&](int offset) {
            const auto sample = Real(inputs[p][offset]);
            if constexpr (Clamps) extremes[p].add(sample);
            return sample;
          };
          Real pair = on_left * take(offsets[0]);
          if (other > k) pair = fma(on_right, take(offsets[1]), pair);
          sums[p] = fma(weight, pair, sums[p]);
        }
      }
    }
  }
#pragma unroll
  for (int p = 0; Clamps && p < kPlanes; ++p) sums[p] = extremes[p].clamp(sums[p]);
  volumes.restore<Input>(sums);
  volumes.visit_output<Input, Real>([&]<typename Output>(Type<Output>) {
#pragma unroll
    for (int p = 0; p < kPlanes; ++p)
      store<1>(sums + p, static_cast<Output*>(volumes.output) + volumes.target(at, p));
  });
}

/// The combinations of taps that the busiest result has.
double most_taps(const VolumeProblem& problem) {
  return double(problem.layers.interior.width) * problem.arrays.rows.interior.width *
         problem.arrays.columns.interior.width;
}

bool volume_serves(const VolumeProblem& problem) {
  constexpr double kMostSummed = 512;  // in float32
  const ResampleProblem& arrays = problem.arrays;
  const auto [from, to] = arrays.planes.strides[0].of;
  std::int64_t reach =
      arrays.channels + arrays.planes.size * std::max(std::abs(from), std::abs(to));
  for (const ResampleAxis* axis : {&problem.layers, &arrays.rows, &arrays.columns}) {
    reach += std::max(axis->inputs * std::abs(axis->input_stride),
                      axis->outputs * std::abs(axis->output_stride));
  }
  return (arrays.copies || arrays.has_tuned_dtypes()) && arrays.planes.levels == 1 &&
         std::max(reach, problem.size()) < INT32_MAX &&
         (arrays.is_double || most_taps(problem) <= kMostSummed);
}

// The limits are where the other kernels make up for their slow start on an H200.
bool volume_pays(const VolumeProblem& problem) {
  constexpr double kBudget = 1 << 26, kMostTaps = 64, kFewTaps = 8;
  const ResampleProblem& arrays = problem.arrays;
  const double taps = most_taps(problem);
  const bool reads_once = problem.layers.interior.fan_out * arrays.rows.interior.fan_out *
                              arrays.columns.interior.fan_out ==
                          1;
  if (arrays.planes.size >= kPlanes && (arrays.copies || (reads_once && taps <= kFewTaps)))
    return true;
  return taps <= kMostTaps && double(threads_for(problem) * kPlanes) * taps <= kBudget;
}

void gather_volumes(const VolumeProblem& problem, Stream stream) {
  const Volumes volumes(problem);
  const LaunchShape shape{dim3(unsigned(ceil_div(volumes.threads, kThreads))), kThreads, 0,
                          can_start_early()};
  if (problem.arrays.copies) {
    return visit_unsigned(problem.arrays.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
      launch(gather_copies<Word>, shape, stream, volumes);
    });
  }
  dispatch_resample<0>(problem.arrays, 0, [&]<typename Input, typename Real, int>() {
    // With three axes, a row's weight is a product of two. Those do not add up to exactly 1, so
    // every mean is clamped.
    const bool clamps =
        problem.layers.taps.weights ? problem.arrays.is_mean : problem.arrays.clamps;
    launch(clamps ? gather_sums<Input, Real, true> : gather_sums<Input, Real, false>, shape, stream,
           volumes);
  });
}

constexpr VolumeKernel kVolumeKernel{"gather", kGatherNeeds, volume_serves, volume_pays,
                                     gather_volumes};

}  // namespace

const VolumeKernel& volume_kernel() { return kVolumeKernel; }

bool gather_serves(const ResampleProblem& problem) { return volume_serves({problem}); }

bool gather_pays(const ResampleProblem& problem) {
  constexpr double kFewTaps = 16, kBudget = 1 << 23, kTapsOfSmallPlane = 4096;
  const double taps = most_taps({problem});
  const bool is_small_plane =
      problem.channels == 1 &&
      double(problem.rows.outputs * problem.columns.outputs) * taps <= kTapsOfSmallPlane;
  return problem.planes.size >= kPlanes && taps <= kFewTaps &&
         (is_small_plane || double(problem.size()) * std::max(taps / 2, 1.0) <= kBudget);
}

void resample_gather(const ResampleProblem& problem, Stream stream) {
  gather_volumes({problem}, stream);
}

}  // namespace knotwork::cuda
