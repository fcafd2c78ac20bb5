#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <limits>

#include "core/numbers.h"

// Loads, stores and conversions of the dtypes that tuned kernels take.
namespace knotwork::cuda {

/// Adjacent elements, aligned so that they move in as few accesses as their size allows.
template <typename T, int Count>
struct alignas(std::min<std::size_t>(sizeof(T) * Count & -(sizeof(T) * Count), 16)) Pack {
  T of[Count];
};

/// Adjacent elements as they were loaded. Small ones stay in their words, or else the compiler
/// would take each word apart and put it back together.
template <typename T, int Count>
struct Samples {
  using Word = std::conditional_t<(sizeof(T) < 4 && sizeof(T) * Count >= 4), unsigned, T>;
  static constexpr int kPerWord = sizeof(Word) / sizeof(T);

  Pack<Word, Count / kPerWord> words;

  __device__ static Samples load(const T* from) { return *reinterpret_cast<const Samples*>(from); }

  /// The first `valid` elements, from an address that is aligned only for one.
  __device__ static Samples gather(const T* from, int valid) {
    using Bits = std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>;
    Samples samples = {};
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const unsigned bits = i < valid ? reinterpret_cast<const Bits*>(from)[i] : 0;
      samples.words.of[i / kPerWord] += bits << (i % kPerWord * 8 * sizeof(T));
    }
    return samples;
  }

  template <typename Real>
  __device__ Real at(int i) const {
    const Word word = words.of[i / kPerWord];
    if constexpr (kPerWord == 1) {
      return Real(word);
    } else if constexpr (std::is_same_v<T, __half>) {
      return __half2float(__ushort_as_half(i % 2 ? word >> 16 : word));
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
      return __uint_as_float(i % 2 ? word & 0xffff0000 : word << 16);
    } else {
      return Real(T(word >> (i % kPerWord * 8 * sizeof(T))));
    }
  }
};

/// Integers round half away from zero and saturate.
template <typename Output, typename Real>
__device__ __forceinline__ Output to_output(Real value) {
  if constexpr (std::is_integral_v<Output>) {
    using Limits = std::numeric_limits<Output>;
    const Real half = Limits::is_signed ? copysign(Real(0.5), value) : Real(0.5);
    return Output(min(max(int(value + half), int{Limits::min()}), int{Limits::max()}));
  } else {
    return Output(value);
  }
}

template <int Count, typename Output, typename Real>
__device__ __forceinline__ void store(const Real* values, Output* to) {
  if constexpr (Count % 2 == 0 && sizeof(Output) == 2 && !std::is_integral_v<Output>) {
    Pack<unsigned, Count / 2> words;
#pragma unroll
    for (int i = 0; i < Count; i += 2) {
      if constexpr (std::is_same_v<Output, __half>) {
        reinterpret_cast<__half2&>(words.of[i / 2]) = __floats2half2_rn(values[i], values[i + 1]);
      } else {
        reinterpret_cast<__nv_bfloat162&>(words.of[i / 2]) =
            __floats2bfloat162_rn(values[i], values[i + 1]);
      }
    }
    *reinterpret_cast<decltype(words)*>(to) = words;
  } else {
    Pack<Output, Count> result;
#pragma unroll
    for (int i = 0; i < Count; ++i) result.of[i] = to_output<Output>(values[i]);
    *reinterpret_cast<decltype(result)*>(to) = result;
  }
}

/// Calls `visit(Type<T>)` for a dtype that arithmetic in `Real` is tuned for.
#pragma nv_exec_check_disable
template <typename Real, typename Visit>
KNOTWORK_INLINE void visit_tuned(DType dtype, Visit visit) {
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

}  // namespace knotwork::cuda
