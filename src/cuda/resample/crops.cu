// The "crops" kernel, for a window on each image. A first launch lists the taps of every image.
// Then a block takes a few output rows of one: it blends the input's rows into shared memory, and
// resizes those.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "core/resample/crops.h"
#include "core/resample/element.h"
#include "cuda/backend.h"
#include "cuda/byte_row.cuh"
#include "cuda/divider.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/runtime/memory.h"
#include "cuda/sums.cuh"

namespace knotwork::cuda {

namespace {

/// The taps of one axis, for every item.
struct CropTaps {
  struct alignas(8) Tap {
    int index;
    float weight;
  };
  /// The samples that an item reads, and the taps that each of its outputs has. There are none if
  /// its window has a fault.
  struct alignas(16) Span {
    int begin, end, taps;
  };

  Span* spans;
  /// (items, `most_taps`, outputs). An output with fewer repeats its first, with a weight of zero.
  Tap* taps;
  int outputs, pitch;

  static std::int64_t entries(const CropsProblem::Axis& axis) {
    return axis.most_taps * axis.rule.taps.outputs;
  }
  __device__ Tap* of(std::int64_t item, int output) const { return taps + item * pitch + output; }
};

struct CropPlan {
  static constexpr int kRows = 4, kSharedBytes = 48 << 10;
  /// The adjacent samples that a thread blends.
  static constexpr int kRun = 8;

  CropTaps rows, columns;
  Divider bands, planes, channels;
  /// The rows that a block makes, and the floats of shared memory that each has. A pixel of the
  /// fill value comes before the first, at `lead`.
  int band_rows, line, lead;
  std::int64_t blocks;

  explicit CropPlan(const CropsProblem& problem)
      : planes(problem.planes.extent), channels(problem.channels.extent) {
    lead = int(ceil_div(problem.channels.extent, kRun)) * kRun;
    line = lead +
           int(ceil_div(problem.columns.rule.taps.inputs * problem.channels.extent, kRun)) * kRun;
    for (band_rows = kRows; band_rows > 1 && shared_bytes() > kSharedBytes;) band_rows /= 2;
    bands = Divider(ceil_div(problem.rows.rule.taps.outputs, band_rows));
    blocks = problem.items.extent * problem.planes.extent * bands.divisor;
  }

  int shared_bytes() const { return band_rows * line * int(sizeof(float)); }
};

/// A block to each axis of each item.
__global__ void __launch_bounds__(kThreads)
    list_crop_taps(const __grid_constant__ CropsProblem problem,
                   const __grid_constant__ CropPlan plan) {
  __shared__ CropTaps::Span span;
  const CropsProblem::Axis& axis = blockIdx.y == 0 ? problem.rows : problem.columns;
  const CropTaps& listed = blockIdx.y == 0 ? plan.rows : plan.columns;
  if (threadIdx.x == 0) span = {INT32_MAX, 0, 0};
  __syncthreads();
  const auto end = [&](int k) {
    return load_real(
        problem.windows, problem.window_dtype,
        blockIdx.x * problem.item_stride + axis.window_offset + k * problem.end_stride);
  };
  const Window given{end(0), end(1)}, window = AxisRule::ascending(given, axis.rule.like_pillow);
  TapRule rule;
  const bool is_sound = AxisRule::fault_of(window, axis.rule.taps.inputs) == AxisRule::kNone &&
                        axis.rule.place(window, rule) == AxisRule::kNone;
  // An item that reads only the fill value still gets one sample.
  CropTaps::Span own{int(axis.rule.taps.inputs) - 1, 1, 0};
  for (int j = threadIdx.x; is_sound && j < listed.outputs; j += kThreads) {
    CropTaps::Tap* const taps =
        listed.of(blockIdx.x, given.low > given.high ? listed.outputs - 1 - j : j);
    int count = 0, first = 0;
    FormulaTaps{rule}.for_each(j, [&](std::int64_t index, double weight) {
      if (count == 0) first = int(index);
      if (count < axis.most_taps) taps[count++ * listed.outputs] = {int(index), float(weight)};
      if (index != kFillTap)
        own.begin = min(own.begin, int(index)), own.end = max(own.end, int(index) + 1);
    });
    own.taps = max(own.taps, count);
    for (; count < axis.most_taps; ++count) taps[count * listed.outputs] = {first, 0};
  }
  namespace cg = cooperative_groups;
  const auto lanes = cg::tiled_partition<kWarpSize>(cg::this_thread_block());
  own = {cg::reduce(lanes, own.begin, cg::less<int>()),
         cg::reduce(lanes, own.end, cg::greater<int>()),
         cg::reduce(lanes, own.taps, cg::greater<int>())};
  if (lanes.thread_rank() == 0)
    atomicMin(&span.begin, own.begin), atomicMax(&span.end, own.end),
        atomicMax(&span.taps, own.taps);
  __syncthreads();
  if (threadIdx.x == 0)
    listed.spans[blockIdx.x] = {min(span.begin, span.end - 1), span.end, span.taps};
}

/// A weighted sum, which gives a constant exactly if its weights add up to 1.
template <bool IsBounded>
class CropSum;

/// Integers can neither overflow nor be infinite, so each is taken as a step from the first.
template <>
class CropSum<true> {
 public:
  __device__ __forceinline__ void start(float /*weight*/, float sample) { sum_ = first_ = sample; }
  __device__ __forceinline__ void add(float weight, float sample) {
    sum_ = fmaf(weight, sample - first_, sum_);
  }
  __device__ __forceinline__ float total(bool /*is_mean*/) const { return sum_; }

 private:
  float first_, sum_;
};

template <>
class CropSum<false> {
 public:
  __device__ __forceinline__ void start(float weight, float sample) {
    sum_ = weight * sample, extremes_ = {sample, sample};
  }
  __device__ __forceinline__ void add(float weight, float sample) {
    if (weight != 0) sum_ = fmaf(weight, sample, sum_), extremes_.add(sample);
  }
  __device__ __forceinline__ float total(bool is_mean) const {
    return is_mean ? extremes_.clamp(sum_) : sum_;
  }

 private:
  float sum_;
  Extremes<float> extremes_;
};

/// `kRun` samples, of which only `available` are within the row.
template <typename T>
__device__ __forceinline__ Pack<float, CropPlan::kRun> read_run(const T* from, int available) {
  Pack<float, CropPlan::kRun> samples;
  if constexpr (sizeof(T) == 1) {
    if (available >= CropPlan::kRun + 3) {
      const ByteRow<CropPlan::kRun> row(from);
#pragma unroll
      for (int i = 0; i < CropPlan::kRun; ++i) samples.of[i] = row.exact(i);
      return samples;
    }
  }
#pragma unroll
  for (int i = 0; i < CropPlan::kRun; ++i)
    samples.of[i] = i < available ? float(__ldg(from + i)) : 0;
  return samples;
}

/// Blends the rows that one output row reads into its line.
template <typename T>
__device__ __forceinline__ void blend_rows(const CropsProblem& problem, const CropPlan& plan,
                                           const T* from, const CropTaps::Tap* taps, int count,
                                           int length, int available, int lane, int team,
                                           float* line) {
  constexpr int kRun = CropPlan::kRun;
#pragma unroll 1
  for (int first = lane * kRun; first < length; first += team * kRun) {
    CropSum<std::is_integral_v<T>> sums[kRun];
    const auto take = [&](int k, auto add) {
      const CropTaps::Tap tap = taps[k * plan.rows.outputs];
      auto samples = read_run(from + (max(tap.index, 0) * int(problem.rows.input_stride) + first),
                              available - first);
      if (tap.index == kFillTap) {
#pragma unroll
        for (float& sample : samples.of) sample = float(problem.fill);
      }
#pragma unroll
      for (int i = 0; i < kRun; ++i) add(sums[i], tap.weight, samples.of[i]);
    };
    take(0, [](auto& sum, float weight, float sample) { sum.start(weight, sample); });
#pragma unroll 2
    for (int k = 1; k < count; ++k)
      take(k, [](auto& sum, float weight, float sample) { sum.add(weight, sample); });
    Pack<float, kRun> totals;
#pragma unroll
    for (int i = 0; i < kRun; ++i) totals.of[i] = sums[i].total(problem.is_mean);
    *reinterpret_cast<decltype(totals)*>(line + first) = totals;
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads, at_most_resident(6, kThreads))
    crops(const __grid_constant__ CropsProblem problem, const __grid_constant__ CropPlan plan) {
  extern __shared__ __align__(16) float crop_lines[];
  unsigned item = blockIdx.x;
  const int top = int(plan.bands.take(item)) * plan.band_rows, plane = int(plan.planes.take(item));
  const int height = min(plan.band_rows, plan.rows.outputs - top),
            channels = int(plan.channels.divisor);
  const CropTaps::Span span = plan.columns.spans[item];
  const int row_taps = plan.rows.spans[item].taps;
  const bool is_sound = span.taps > 0 && row_taps > 0;

  const int team = kThreads >> (plan.band_rows / 2), own_row = threadIdx.x / team,
            lane = threadIdx.x % team;
  if (is_sound && own_row < height) {
    float* const line = crop_lines + own_row * plan.line + plan.lead;
    for (int c = lane; c < channels; c += team)
      line[-1 - c] = float(problem.fill * problem.rows.rule.taps.damping);
    const T* const from = static_cast<const T*>(problem.input) + item * problem.items.input_stride +
                          plane * problem.planes.input_stride + span.begin * channels;
    blend_rows(problem, plan, opaque(from), plan.rows.of(item, top + own_row), row_taps,
               (span.end - span.begin) * channels,
               (int(problem.columns.rule.taps.inputs) - span.begin) * channels, lane, team, line);
  }
  __syncthreads();

  const std::int64_t band = item * problem.items.output_stride +
                            plane * problem.planes.output_stride + top * problem.rows.output_stride;
  const CropTaps::Tap* const column_taps = opaque(plan.columns.of(item, 0));
#pragma unroll 1
  for (unsigned element = threadIdx.x; element < plan.columns.outputs * channels;
       element += kThreads) {
    unsigned x = element;
    const int channel = int(plan.channels.take(x));
    CropSum<std::is_integral_v<T>> sums[CropPlan::kRows];
    const auto take = [&](int k, auto add) {
      const CropTaps::Tap tap = column_taps[k * plan.columns.outputs + x];
      const float* const column =
          crop_lines + plan.lead + channel + max(tap.index - span.begin, -1) * channels;
#pragma unroll
      for (int r = 0; r < CropPlan::kRows; ++r)
        add(sums[r], tap.weight, column[min(r, height - 1) * plan.line]);
    };
    float results[CropPlan::kRows] = {NAN, NAN, NAN, NAN};
    if (is_sound) {
      take(0, [](auto& sum, float weight, float sample) { sum.start(weight, sample); });
#pragma unroll 2
      for (int k = 1; k < span.taps; ++k)
        take(k, [](auto& sum, float weight, float sample) { sum.add(weight, sample); });
#pragma unroll
      for (int r = 0; r < CropPlan::kRows; ++r) {
        results[r] = sums[r].total(problem.is_mean);
        if constexpr (!std::is_integral_v<T>)
          results[r] = restored(results[r], float(problem.gain));
      }
    }
    const std::int64_t target = band + (int(x) * int(problem.columns.output_stride) +
                                        channel * int(problem.channels.output_stride));
    const auto write = [&]<typename U>(Type<U>) {
      U* to = static_cast<U*>(problem.output) + target;
#pragma unroll
      for (int r = 0; r < CropPlan::kRows; ++r, to += int(problem.rows.output_stride)) {
        if (r < height) *to = to_output<U>(results[r]);
      }
    };
    problem.output_dtype.bytes == sizeof(float) ? write(Type<float>{}) : write(Type<T>{});
  }
}

bool crops_serve(const CropsProblem& problem) {
  constexpr std::int64_t kMostEntries = 4 << 20, kMostTaps = 256;
  const auto is_tuned = [](DType dtype) {
    return dtype == dtype_of<std::uint8_t>() || dtype == kFloat32 || dtype.bytes == 2;
  };
  const auto is_short = [](const CropsProblem::Axis& axis) {
    const TapRule& rule = axis.rule.taps;
    return rule.shape != TapRule::kBSpline && axis.most_taps <= kMostTaps &&
           std::max(rule.inputs, rule.outputs) <= 1 << 16 &&
           std::max(rule.inputs * std::abs(axis.input_stride),
                    rule.outputs * std::abs(axis.output_stride)) < 1 << 30;
  };
  const std::int64_t entries = CropTaps::entries(problem.rows) + CropTaps::entries(problem.columns);
  const std::int64_t outputs = problem.rows.rule.taps.outputs * problem.columns.rule.taps.outputs;
  const CropsProblem::Loop& channels = problem.channels;
  return is_tuned(problem.input_dtype) &&
         (problem.output_dtype == kFloat32 || problem.output_dtype == problem.input_dtype) &&
         (problem.input_dtype.is_inexact() || std::fabs(problem.fill) <= 0x1p16) &&
         is_short(problem.rows) && is_short(problem.columns) &&
         problem.columns.input_stride == channels.extent && channels.extent <= kThreads &&
         channels.extent * std::abs(channels.output_stride) < 1 << 30 &&
         CropPlan(problem).shared_bytes() <= CropPlan::kSharedBytes &&
         (entries * problem.items.extent <= kMostEntries || 8 * entries <= outputs) &&
         problem.items.extent * problem.planes.extent * problem.rows.rule.taps.outputs <= INT32_MAX;
}

void run_crops(const CropsProblem& problem, Stream stream) {
  CropPlan plan(problem);
  const std::int64_t items = problem.items.extent;
  const auto make_room = [&](CropTaps& listed, const CropsProblem::Axis& axis) {
    const std::int64_t entries = CropTaps::entries(axis);
    auto memory = allocate_scratch(
        items * (entries * sizeof(CropTaps::Tap) + sizeof(CropTaps::Span)), stream);
    auto* const spans = static_cast<CropTaps::Span*>(memory.get());
    listed = {spans, reinterpret_cast<CropTaps::Tap*>(spans + items), int(axis.rule.taps.outputs),
              int(entries)};
    return memory;
  };
  const auto rows = make_room(plan.rows, problem.rows),
             columns = make_room(plan.columns, problem.columns);
  launch(list_crop_taps, {dim3(unsigned(items), 2)}, stream, problem, plan);
  visit_tuned<float>(problem.input_dtype, [&]<typename T>(Type<T>) {
    launch(crops<T>, {dim3(unsigned(plan.blocks)), kThreads, plan.shared_bytes()}, stream, problem,
           plan);
  });
}

constexpr CropsKernel kCropsKernel{"crops",
                                   "images with dense rows, of float32, halves or small integers",
                                   crops_serve, nullptr, run_crops};

}  // namespace

const CropsKernel& crops_kernel() { return kCropsKernel; }

}  // namespace knotwork::cuda
