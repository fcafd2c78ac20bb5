#pragma once

#include "core/resample/resample.h"
#include "cuda/elements.cuh"

namespace knotwork::cuda {

/// A problem with dense rows, in the few numbers that a kernel needs.
struct Images {
  const void* input;
  void* output;
  DType output_dtype;
  bool keeps_dtype, clamps;
  float gain;
  int input_height, input_width, output_height, output_width, channels;
  std::int64_t input_pitch, output_pitch;
  std::int64_t planes, inner_planes;
  LoopNest<2>::Offsets inner_stride, outer_stride;

  explicit Images(const ResampleProblem& problem)
      : input(problem.input),
        output(problem.output),
        output_dtype(problem.output_dtype),
        keeps_dtype(problem.output_dtype == problem.input_dtype),
        clamps(problem.clamps),
        gain(float(problem.gain)),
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

  /// Calls `visit(Type<Output>)`. The output's dtype stays a value, since it only shapes the
  /// stores.
  template <typename Input, typename Real, typename Visit>
  __device__ void visit_output(Visit visit) const {
    if (__builtin_expect(keeps_dtype, true)) return visit(Type<Input>{});
    visit_tuned<Real>(output_dtype, [&]<typename Output>(Type<Output> type) {
      // An output of another dtype is floating, unless the input is an earlier pass's intermediate.
      // The other pairs are not compiled.
      constexpr bool kFollowsPass = std::is_same_v<Input, Real> || std::is_same_v<Input, __half>;
      if constexpr (!std::is_same_v<Input, Output> && (kFollowsPass || !std::is_integral_v<Output>))
        visit(type);
    });
  }

  /// Undoes the damping of finished sums. Only inputs with the range of `Real` are ever damped.
  template <typename Input, typename Real, int Count>
  __device__ __forceinline__ void restore(Real (&sums)[Count]) const {
    if constexpr (std::is_same_v<Input, Real> || std::is_same_v<Input, __nv_bfloat16>) {
      if (gain == 1) return;
      bool overflows = false;
#pragma unroll
      for (int i = 0; i < Count; ++i) overflows |= isinf(sums[i] * gain);
      if (__builtin_expect(overflows, false)) {
#pragma unroll
        for (int i = 0; i < Count; ++i) sums[i] = restored(sums[i], Real(gain));
      } else {
#pragma unroll
        for (int i = 0; i < Count; ++i) sums[i] *= gain;
      }
    }
  }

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

  /// Whether pixels are whole runs of `count` elements, aligned in both arrays.
  bool has_aligned_runs(int count, int input_bytes) const {
    return channels % count == 0 && input_is_aligned(count, input_bytes) &&
           output_is_aligned(count);
  }

 private:
  bool is_aligned(const void* data, std::int64_t pitch, int side, int count, int bytes) const {
    const auto first = std::int64_t(reinterpret_cast<std::uintptr_t>(data) / bytes);
    return (first | pitch | inner_stride.of[side] | outer_stride.of[side]) % count == 0;
  }
};

}  // namespace knotwork::cuda
