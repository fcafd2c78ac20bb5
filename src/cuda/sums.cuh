#pragma once

#include "core/extremes.h"
#include "cuda/elements.cuh"

// Weighted sums in which a zero weight reads nothing, so that it cannot spread NaN or inf.
namespace knotwork::cuda {

/// Hides where a value came from. Left alone, the compiler takes pointers apart to redo their
/// arithmetic at every access, and keeps whole tables of comparisons in registers.
template <typename T>
__device__ __forceinline__ T opaque(T value) {
  if constexpr (std::is_pointer_v<T>) {
    asm volatile("" : "+l"(value));
    __builtin_assume(__isGlobal(value));
  } else if constexpr (std::is_same_v<T, double>) {
    asm volatile("" : "+d"(value));
  } else if constexpr (std::is_same_v<T, float>) {
    asm volatile("" : "+f"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Whether some sum is NaN, perhaps only because a zero weight met a NaN or inf. That is rare, so
/// it is cheaper to redo such sums than to test each weight.
template <typename Input, typename Real, int Count>
__device__ __forceinline__ bool may_be_spoiled(const Real (&sums)[Count]) {
  bool found = false;
#pragma unroll
  for (const Real sum : sums) found |= !std::is_integral_v<Input> && sum != sum;
  return __builtin_expect(found, false);
}

/// Sets sum `i` to that of `weight(i, k) * term(i, k, is_redo)` over the taps `k`. If it `clamps`,
/// that is clamped to the extremes of those terms.
template <typename Input, int Taps, typename Real, int Count, typename Weight, typename Term>
__device__ __forceinline__ void weigh(Real (&sums)[Count], bool clamps, Weight weight, Term term) {
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    sums[i] = weight(i, 0) * term(i, 0, false);
#pragma unroll
    for (int k = 1; k < Taps; ++k) sums[i] = fma(weight(i, k), term(i, k, false), sums[i]);
  }
  if (may_be_spoiled<Input>(sums)) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      sums[i] = 0;
#pragma unroll
      for (int k = 0; k < Taps; ++k) {
        const Real own = opaque(weight(i, k));
        if (own != 0) sums[i] = fma(own, term(i, k, true), sums[i]);
      }
    }
  }
  if (!clamps) return;
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    Extremes<Real> extremes;
#pragma unroll
    for (int k = 0; k < Taps; ++k) {
      if (opaque(weight(i, k)) != 0) extremes.add(term(i, k, true));
    }
    sums[i] = extremes.clamp(sums[i]);
  }
}

/// Running sums for the open output rows: those that the next input row may feed, oldest first.
/// They take a `kScatter` table.
template <typename Input, typename Real, int Open, int Count, bool Clamps = false>
class OpenRows {
 public:
  __device__ void add(const Real (&values)[Count], const Pack<Real, Open>& weights) {
#pragma unroll
    for (int k = 0; k < Open; ++k) {
      if ((Clamps || !std::is_integral_v<Input>) && weights.of[k] == 0) continue;
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        Sum& sum = sums_[k][i];
        sum.total = fma(weights.of[k], values[i], sum.total);
        if constexpr (Clamps) sum.extremes.add(values[i]);
      }
    }
  }

  /// Takes out one element of the oldest row, and starts that of a new one. `scale` is the table's.
  __device__ Real close(int i, Real scale = 1) {
    const Sum oldest = sums_[0][i];
#pragma unroll
    for (int k = 1; k < Open; ++k) sums_[k - 1][i] = sums_[k][i];
    sums_[Open - 1][i] = {};
    const Extremes<Real> scaled{oldest.extremes.low * scale, oldest.extremes.high * scale};
    return Clamps ? scaled.clamp(oldest.total) : oldest.total;
  }

 private:
  struct Sum {
    Real total = 0;
    Extremes<Real> extremes;
  };

  Sum sums_[Open][Count];
};

}  // namespace knotwork::cuda
