#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdlib>

#include "core/dispatch.h"
#include "core/resample.h"
#include "cuda/launch.cuh"

// What the tuned resample kernels share.
namespace knotwork::cuda {

inline int knob(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text ? std::atoi(text) : fallback;
}

bool pick_serves(const ResampleProblem& problem);
void resample_pick(const ResampleProblem& problem, Stream stream);

bool march_serves(const ResampleProblem& problem);
TapLayouts march_layouts(const ResampleProblem& problem);
void resample_march(const ResampleProblem& problem, Stream stream);

bool shrink_serves(const ResampleProblem& problem);
bool shrink_pays(const ResampleProblem& problem);
TapLayouts shrink_layouts(const ResampleProblem& problem);
void resample_shrink(const ResampleProblem& problem, Stream stream);

/// Tables are padded to one of these many taps, or else the kernel does not serve.
inline constexpr int kMostTaps = 10;
inline int padded_taps(int taps) { return taps <= 2 ? 2 : taps <= 4 ? 4 : taps <= 6 ? 6 : kMostTaps; }

/// Calls `visit.operator()<Input, Real, Taps>()`.
template <typename Visit>
void dispatch_resample(const ResampleProblem& problem, int taps, Visit visit) {
  const auto with = [&]<typename Input, typename Real>(Type<Input>, Type<Real>) {
    dispatch_int<2, 4, 6, kMostTaps>(
        taps, [&]<int Taps>(Int<Taps>) { visit.template operator()<Input, Real, Taps>(); });
  };
  const DType dtype = problem.input_dtype;
  if (problem.is_double) {
    dtype == kFloat64 ? with(Type<double>{}, Type<double>{})
                      : with(Type<std::uint8_t>{}, Type<double>{});
  } else if (dtype == kFloat32) {
    with(Type<float>{}, Type<float>{});
  } else if (dtype == kFloat16) {
    with(Type<__half>{}, Type<float>{});
  } else if (dtype == kBFloat16) {
    with(Type<__nv_bfloat16>{}, Type<float>{});
  } else if (dtype.bytes == 1) {
    with(Type<std::uint8_t>{}, Type<float>{});
  } else if (dtype.kind == DType::kUInt) {
    with(Type<std::uint16_t>{}, Type<float>{});
  } else {
    with(Type<std::int16_t>{}, Type<float>{});
  }
}

/// Calls `visit(Type<Output>)`. The output's dtype stays a value, since it only shapes the stores.
template <typename Real, typename Visit>
__device__ __forceinline__ void visit_output(DType dtype, Visit visit) {
  if (dtype.bytes == sizeof(Real)) {
    visit(Type<Real>{});
  } else if (dtype.bytes == 1) {
    visit(Type<std::uint8_t>{});
  } else if constexpr (std::is_same_v<Real, float>) {
    if (dtype.kind == DType::kFloat) {
      visit(Type<__half>{});
    } else if (dtype.kind == DType::kBFloat) {
      visit(Type<__nv_bfloat16>{});
    } else if (dtype.kind == DType::kUInt) {
      visit(Type<std::uint16_t>{});
    } else {
      visit(Type<std::int16_t>{});
    }
  }
}

/// Integers round half up and saturate.
template <typename Output, typename Real>
__device__ __forceinline__ Output to_output(Real value) {
  if constexpr (std::is_integral_v<Output>) {
    using Limits = std::numeric_limits<Output>;
    return Output(min(max(int(floor(value + Real(0.5))), int{Limits::min()}), int{Limits::max()}));
  } else {
    return Output(value);
  }
}

/// Adjacent elements that move in as few accesses as their size allows.
template <typename T, int Count>
struct alignas(std::min<std::size_t>(sizeof(T) * Count & -(sizeof(T) * Count), 16)) Pack {
  T of[Count];
};

/// A zero weight must not read NaN or inf, which only floating inputs can hold.
template <typename Input, typename Real>
__device__ __forceinline__ bool counts(Real weight) {
  return std::is_integral_v<Input> || weight != 0;
}

/// A problem with dense rows, in the few numbers that a kernel needs.
struct Images {
  const void* input;
  void* output;
  DType output_dtype;
  int input_height, input_width, output_height, output_width, channels;
  std::int64_t input_pitch, output_pitch;
  std::int64_t planes, inner_planes;
  LoopNest<2>::Offsets inner_stride, outer_stride;

  explicit Images(const ResampleProblem& problem)
      : input(problem.input),
        output(problem.output),
        output_dtype(problem.output_dtype),
        input_height(int(problem.rows.inputs)),
        input_width(int(problem.columns.inputs)),
        output_height(int(problem.rows.outputs)),
        output_width(int(problem.columns.outputs)),
        channels(int(problem.channels)),
        input_pitch(problem.rows.input_stride),
        output_pitch(problem.rows.output_stride),
        planes(problem.planes.size),
        inner_planes(problem.planes.extents[0]),
        inner_stride(problem.planes.strides[0]),
        outer_stride(problem.planes.levels > 1 ? problem.planes.strides[1]
                                               : LoopNest<2>::Offsets{}) {}

  /// Where a plane starts in the input and in the output.
  __device__ LoopNest<2>::Offsets offsets(std::int64_t plane) const {
    const std::int64_t outer = plane < inner_planes ? 0 : plane / inner_planes;
    const std::int64_t inner = plane - outer * inner_planes;
    return {{inner * inner_stride.of[0] + outer * outer_stride.of[0],
             inner * inner_stride.of[1] + outer * outer_stride.of[1]}};
  }

  /// Whether every row starts at a multiple of `count` elements, a power of 2.
  bool input_is_aligned(int count, int element_bytes) const {
    return is_aligned(input, input_pitch, 0, count, element_bytes);
  }
  bool output_is_aligned(int count) const {
    return is_aligned(output, output_pitch, 1, count, output_dtype.bytes);
  }

 private:
  bool is_aligned(const void* data, std::int64_t pitch, int side, int count, int bytes) const {
    const auto first = std::int64_t(reinterpret_cast<std::uintptr_t>(data) / bytes);
    return (first | pitch | inner_stride.of[side] | outer_stride.of[side]) % count == 0;
  }
};

}  // namespace knotwork::cuda
