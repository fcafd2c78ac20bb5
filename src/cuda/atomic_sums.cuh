#pragma once

#include <bit>
#include <utility>

#include "cuda/launch.cuh"
#include "cuda/runtime/memory.h"

namespace knotwork::cuda {

template <typename Real>
__device__ __forceinline__ void join_atomically(Real* sum, Real term) {
  atomicAdd(sum, term);
}
/// A bound is the leading 32 bits of the largest magnitude.
__device__ __forceinline__ unsigned bound_of(float term) { return __float_as_uint(fabsf(term)); }
__device__ __forceinline__ unsigned bound_of(double term) {
  return __double2hiint(term) & INT32_MAX;
}
template <typename Real>
__device__ __forceinline__ void join_atomically(unsigned* bound, Real term) {
  atomicMax(bound, bound_of(term));
}

/// An array that threads add to in any order.
///
/// Float sums then vary from run to run, but integer sums do not. So a repeatable sum sees its
/// terms twice. The first pass finds each element's largest, which sets that element's scale. The
/// second adds them as fixed-point numbers, with at least as many digits as the floats have.
template <typename Real>
struct AtomicSums {
  enum Pass : std::uint8_t { kFloats, kBounds, kIntegers };
  using Word = unsigned long long;
  static constexpr int kWords = sizeof(Real) / 4;

  Pass pass;
  Real* sums;
  unsigned* bounds = nullptr;
  /// For an infinite bound, the first word has a bit for each sign that was seen.
  Word* words = nullptr;
  /// The bits of a word that one term may fill. The rest are headroom for the sum of all terms.
  int digits = 0;
  /// Blocks would queue for the words of a small array, so they spread over copies of it. Their
  /// number is a power of two.
  unsigned copies = 1, copy_pitch = 0;

  /// Calls `terms(add)`, which calls `add(element, term)`.
  template <typename Terms>
  __device__ __forceinline__ void take(Terms terms) const {
    if (pass == kFloats) {
      terms([&](std::int64_t at, Real term) { join_atomically(sums + at, term); });
    } else if (pass == kBounds) {
      terms([&](std::int64_t at, Real term) { join_atomically(bounds + at, term); });
    } else {
      terms([&](std::int64_t at, Real term) {
        Run run;
        add_integer(at, term, __ldg(bounds + at), run);
        finish(run);
      });
    }
  }

  /// The integers of a run of terms for one element. Points that crowd would otherwise queue for
  /// it.
  struct Run {
    std::int64_t at = -1;
    Word bits[kWords] = {};
  };

  __device__ __forceinline__ void finish(const Run& run) const {
    Word* const own = words + run.at * kWords + (blockIdx.x & (copies - 1)) * copy_pitch;
    for (int word = 0; word < kWords && run.at >= 0; ++word) atomicAdd(own + word, run.bits[word]);
  }

  /// Adds several terms, whose reads are in flight together. Those that are zero are left out, but
  /// must still name an element. The caller must `finish` the last run.
  template <int Count>
  __device__ __forceinline__ void add(const std::int64_t (&at)[Count], const Real (&terms)[Count],
                                      Run& run) const {
    unsigned known[Count];
    if (pass == kFloats) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        if (terms[k] != 0) atomicAdd(sums + at[k], terms[k]);
      }
    } else if (pass == kBounds) {
      // Few terms raise a bound, and a read that shows as much costs less than an atomic.
#pragma unroll
      for (int k = 0; k < Count; ++k) known[k] = __ldcg(bounds + at[k]);
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        if (bound_of(terms[k]) > known[k]) join_atomically(bounds + at[k], terms[k]);
      }
    } else {
#pragma unroll
      for (int k = 0; k < Count; ++k) known[k] = __ldg(bounds + at[k]);
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        if (terms[k] != 0) add_integer(at[k], terms[k], known[k], run);
      }
    }
  }

  __device__ static unsigned sign_bit(Real infinity) { return infinity > 0 ? 1 : 2; }

  /// The square root of what terms are multiplied by, which a `Real` might not hold. Zero if the
  /// bound is not finite.
  __device__ Real half_scale(unsigned bound) const {
    return bound < kInfinity ? power_of_two(half_shift(bound)) : 0;
  }

  /// Calls `visit(word, bits)` with a term as a fixed-point number.
  template <typename Visit>
  __device__ __forceinline__ void for_each_word(Real term, Real half_scale, Visit visit) const {
    const Real scaled = term * half_scale * half_scale;
    visit(0, Word(llrint(scaled)));
    if constexpr (kWords == 2)
      visit(1, Word(llrint((scaled - rint(scaled)) * power_of_two(digits))));
  }

  /// Writes an element of a repeatable sum.
  __device__ void operator()(std::int64_t at) const {
    const unsigned bound = bounds[at];
    const Word* const own = words + at * kWords;
    Word whole = 0, fraction = 0;
    for (unsigned copy = 0; copy < copies; ++copy)
      whole += own[copy * copy_pitch], fraction += own[copy * copy_pitch + kWords - 1];
    double total = double(std::int64_t(whole));
    if constexpr (kWords == 2) total += scalbn(double(std::int64_t(fraction)), -digits);
    const bool is_nan = bound > kInfinity || own[0] == 3;
    sums[at] = Real(bound < kInfinity ? scalbn(total, -2 * half_shift(bound))
                    : is_nan          ? NAN
                    : own[0] == 1     ? INFINITY
                                      : -INFINITY);
  }

 private:
  static constexpr int kFractionBits = kWords == 1 ? 23 : 20, kBias = kWords == 1 ? 127 : 1023;
  static constexpr unsigned kInfinity = unsigned{2 * kBias + 1} << kFractionBits;

  /// Half of the even power of two that brings the bound to just below 2^digits.
  __device__ int half_shift(unsigned bound) const {
    return (digits - (int(bound >> kFractionBits) - kBias + 1)) >> 1;
  }

  __device__ static Real power_of_two(int exponent) {
    const int bits = (exponent + kBias) << kFractionBits;
    return kWords == 1 ? Real(__int_as_float(bits)) : Real(__hiloint2double(bits, 0));
  }

  __device__ __forceinline__ void add_integer(std::int64_t at, Real term, unsigned bound,
                                              Run& run) const {
    if (bound >= kInfinity) {
      if (isinf(term)) atomicOr(words + at * kWords, sign_bit(term));
      return;
    }
    if (at != run.at) finish(std::exchange(run, Run{at}));
    for_each_word(term, half_scale(bound), [&](int word, Word bits) { run.bits[word] += bits; });
  }
};

/// Adds to `count` zeros through `launch_pass(sums)`. No element gets more than `most_terms`.
template <typename Real, typename LaunchPass>
void sum_atomically(Real* sums, std::int64_t count, double most_terms, bool is_repeatable,
                    Stream stream, LaunchPass launch_pass) {
  using Sums = AtomicSums<Real>;
  if (!is_repeatable) return launch_pass(Sums{Sums::kFloats, sums});
  constexpr std::int64_t kUncrowdedSums = 1 << 17, kMostCopies = 64;
  const auto copies =
      std::bit_floor(unsigned(std::clamp(kUncrowdedSums / count, std::int64_t{1}, kMostCopies)));
  const std::int64_t pitch = count * Sums::kWords;
  const std::size_t word_bytes = copies * pitch * sizeof(typename Sums::Word);
  const std::size_t bytes = word_bytes + count * sizeof(unsigned);
  const auto scratch = allocate_scratch(bytes, stream);
  check(cudaMemsetAsync(scratch.get(), 0, bytes, stream), "clear memory");
  auto* const words = static_cast<typename Sums::Word*>(scratch.get());
  Sums state{Sums::kBounds,
             sums,
             reinterpret_cast<unsigned*>(words + copies * pitch),
             words,
             62 - std::ilogb(most_terms),
             copies,
             unsigned(pitch)};
  launch_pass(state);
  state.pass = Sums::kIntegers;
  launch_pass(state);
  for_each(count, state, stream);
}

}  // namespace knotwork::cuda
