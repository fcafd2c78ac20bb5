// The "crops" kernel, for a window on each image. A first launch lists the taps of every image.
// Then a block takes a few output rows of one: it blends the input's rows into shared memory, and
// resizes those.
#include "core/resample/crops.h"
#include "core/resample/element.h"
#include "cuda/backend.h"
#include "cuda/divider.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/runtime/memory.h"

namespace knotwork::cuda {

namespace {

/// The taps of one axis, for every item.
struct CropTaps {
  struct alignas(8) Tap {
    int index;
    float weight;
  };
  /// The samples that an item reads. It is empty if its window has a fault.
  struct alignas(8) Span {
    int begin, end;
  };

  Span* spans;
  /// (items, `most_taps` + 1, outputs). Each output's first holds its count, as an index.
  Tap* taps;
  int outputs, pitch;

  static std::int64_t entries(const CropsProblem::Axis& axis) {
    return (axis.most_taps + 1) * axis.rule.taps.outputs;
  }
  __device__ Tap* of(std::int64_t item, int output) const { return taps + item * pitch + output; }
};

struct CropPlan {
  static constexpr int kRows = 4, kSharedBytes = 48 << 10;

  CropTaps rows, columns;
  Divider bands, planes, channels;
  /// The rows that a block makes, and the floats of shared memory that each has.
  int band_rows, line;
  std::int64_t blocks;

  explicit CropPlan(const CropsProblem& problem)
      : planes(problem.planes.extent), channels(problem.channels.extent) {
    line = int(problem.columns.rule.taps.inputs * problem.channels.extent);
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
  if (threadIdx.x == 0) span = {INT32_MAX, 0};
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
  int lowest = is_sound ? int(rule.inputs) - 1 : INT32_MAX, highest = is_sound ? 0 : -1;
  for (int j = threadIdx.x; is_sound && j < listed.outputs; j += kThreads) {
    CropTaps::Tap* const own =
        listed.of(blockIdx.x, given.low > given.high ? listed.outputs - 1 - j : j);
    int count = 0;
    FormulaTaps{rule}.for_each(j, [&](std::int64_t index, double weight) {
      if (count < axis.most_taps) own[++count * listed.outputs] = {int(index), float(weight)};
      if (index != kFillTap) lowest = min(lowest, int(index)), highest = max(highest, int(index));
    });
    own->index = count;
  }
  atomicMin(&span.begin, lowest), atomicMax(&span.end, highest + 1);
  __syncthreads();
  // An item that reads only the fill value still gets one sample.
  if (threadIdx.x == 0)
    listed.spans[blockIdx.x] = {is_sound ? min(span.begin, span.end - 1) : 0, span.end};
}

/// A weighted sum, which stays within its samples if it `IsMean`.
template <bool IsMean>
struct CropSum {
  float sum = -0.0F;
  Extremes<float> extremes;

  __device__ __forceinline__ void add(float weight, float sample) {
    sum += weight * sample;
    if constexpr (IsMean) extremes.add(sample);
  }
  __device__ __forceinline__ float total() const { return IsMean ? extremes.clamp(sum) : sum; }
};

template <typename T, bool IsMean>
__global__ void __launch_bounds__(kThreads, 4)
    crops(const __grid_constant__ CropsProblem problem, const __grid_constant__ CropPlan plan) {
  constexpr int kTogether = 8;
  extern __shared__ float crop_lines[];
  unsigned item = blockIdx.x;
  const int top = int(plan.bands.take(item)) * plan.band_rows, plane = int(plan.planes.take(item));
  const int height = min(plan.band_rows, plan.rows.outputs - top),
            channels = int(plan.channels.divisor);
  const CropTaps::Span span = plan.columns.spans[item];
  const bool is_sound = span.end > 0 && plan.rows.spans[item].end > 0;

  const int team = kThreads / plan.band_rows, own_row = threadIdx.x / team;
  const int length = is_sound && own_row < height ? (span.end - span.begin) * channels : 0;
  const T* const from = static_cast<const T*>(problem.input) + item * problem.items.input_stride +
                        plane * problem.planes.input_stride + span.begin * channels;
#pragma unroll 1
  for (int first = threadIdx.x % team; first < length; first += kTogether * team) {
    const CropTaps::Tap* taps = plan.rows.of(item, top + own_row);
    CropSum<IsMean> sums[kTogether];
#pragma unroll 1
    for (int left = taps->index; left > 0; --left) {
      const CropTaps::Tap tap = *(taps += plan.rows.outputs);
      const T* const row = from + tap.index * problem.rows.input_stride + first;
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
        const bool reads = tap.index != kFillTap && first + i * team < length;
        sums[i].add(tap.weight, reads ? float(__ldg(row + i * team)) : float(problem.fill));
      }
    }
#pragma unroll
    for (int i = 0; i < kTogether; ++i) {
      if (first + i * team < length)
        crop_lines[own_row * plan.line + first + i * team] = sums[i].total();
    }
  }
  __syncthreads();

  const auto fill = float(problem.fill * problem.rows.rule.taps.damping);
  const std::int64_t band = item * problem.items.output_stride +
                            plane * problem.planes.output_stride + top * problem.rows.output_stride;
#pragma unroll 1
  for (unsigned element = threadIdx.x; element < plan.columns.outputs * channels;
       element += kThreads) {
    unsigned x = element;
    const int channel = int(plan.channels.take(x));
    const CropTaps::Tap* taps = plan.columns.of(item, x);
    CropSum<IsMean> sums[CropPlan::kRows];
#pragma unroll 1
    for (int left = is_sound ? taps->index : 0; left > 0; --left) {
      const CropTaps::Tap tap = *(taps += plan.columns.outputs);
      const float* const column = crop_lines + (tap.index - span.begin) * channels + channel;
#pragma unroll
      for (int r = 0; r < CropPlan::kRows; ++r)
        sums[r].add(tap.weight, tap.index != kFillTap && r < height ? column[r * plan.line] : fill);
    }
    const std::int64_t target =
        band + x * problem.columns.output_stride + channel * problem.channels.output_stride;
#pragma unroll
    for (int r = 0; r < CropPlan::kRows && r < height; ++r) {
      const float sum = is_sound ? sums[r].total() : NAN;
      const float value = IsMean ? sum : restored(sum, float(problem.gain));
      const std::int64_t at = target + r * problem.rows.output_stride;
      if (problem.output_dtype == kFloat32) {
        static_cast<float*>(problem.output)[at] = value;
      } else {
        visit_tuned<float>(problem.output_dtype, [&]<typename U>(Type<U>) {
          static_cast<U*>(problem.output)[at] = to_output<U>(value);
        });
      }
    }
  }
}

bool crops_serve(const CropsProblem& problem) {
  constexpr std::int64_t kMostEntries = 4 << 20, kMostTaps = 256;
  const auto is_tuned = [](DType dtype) {
    return dtype == dtype_of<std::uint8_t>() || dtype == kFloat32 || dtype.bytes == 2;
  };
  const auto is_short = [](const CropsProblem::Axis& axis) {
    return axis.rule.taps.shape != TapRule::kBSpline && axis.most_taps <= kMostTaps &&
           std::max(axis.rule.taps.inputs, axis.rule.taps.outputs) <= 1 << 16;
  };
  const std::int64_t entries = CropTaps::entries(problem.rows) + CropTaps::entries(problem.columns);
  const std::int64_t outputs = problem.rows.rule.taps.outputs * problem.columns.rule.taps.outputs;
  return is_tuned(problem.input_dtype) && is_tuned(problem.output_dtype) &&
         is_short(problem.rows) && is_short(problem.columns) &&
         problem.columns.input_stride == problem.channels.extent &&
         problem.columns.rule.taps.inputs * problem.channels.extent * 4 <= CropPlan::kSharedBytes &&
         (entries * problem.items.extent <= kMostEntries || 8 * entries <= outputs) &&
         problem.items.extent * problem.planes.extent * problem.rows.rule.taps.outputs <= INT32_MAX;
}

void run_crops(const CropsProblem& problem, Stream stream) {
  CropPlan plan(problem);
  const std::int64_t items = problem.items.extent;
  const auto make_room = [&](CropTaps& listed, const CropsProblem::Axis& axis) {
    const std::int64_t entries = CropTaps::entries(axis);
    auto memory = allocate_scratch(items * (entries + 1) * sizeof(CropTaps::Tap), stream);
    auto* const spans = static_cast<CropTaps::Span*>(memory.get());
    listed = {spans, reinterpret_cast<CropTaps::Tap*>(spans + items), int(axis.rule.taps.outputs),
              int(entries)};
    return memory;
  };
  const auto rows = make_room(plan.rows, problem.rows),
             columns = make_room(plan.columns, problem.columns);
  launch(list_crop_taps, {dim3(unsigned(items), 2)}, stream, problem, plan);
  // Only float32 is fine enough to show that a mean has left the range of its samples.
  const bool is_mean = problem.rows.rule.taps.is_mean() && problem.columns.rule.taps.is_mean() &&
                       problem.output_dtype == kFloat32;
  visit_tuned<float>(problem.input_dtype, [&]<typename T>(Type<T>) {
    launch(is_mean ? crops<T, true> : crops<T, false>,
           {dim3(unsigned(plan.blocks)), kThreads, plan.shared_bytes()}, stream, problem, plan);
  });
}

constexpr CropsKernel kCropsKernel{"crops",
                                   "images with dense rows, of float32, halves or small integers",
                                   crops_serve, nullptr, run_crops};

}  // namespace

const CropsKernel& crops_kernel() { return kCropsKernel; }

}  // namespace knotwork::cuda
