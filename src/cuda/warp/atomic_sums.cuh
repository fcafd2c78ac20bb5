#pragma once

#include <bit>

#include "cuda/launch.cuh"
#include "cuda/runtime/memory.h"

namespace knotwork::cuda {

template <typename Real>
__device__ __forceinline__ void join_atomically(Real* sum, Real term) {
  atomicAdd(sum, term);
}
/// A bound is the leading 32 bits of the largest magnitude.
__device__ __forceinline__ void join_atomically(unsigned* bound, float term) {
  atomicMax(bound, __float_as_uint(fabsf(term)));
}
__device__ __forceinline__ void join_atomically(unsigned* bound, double term) {
  atomicMax(bound, __double2hiint(term) & INT32_MAX);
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

  /// Calls `terms(add)`, which calls `add(element, term)`.
  template <typename Terms>
  __device__ __forceinline__ void take(Terms terms) const {
    if (pass == kFloats) {
      terms([&](std::int64_t at, Real term) { join_atomically(sums + at, term); });
    } else if (pass == kBounds) {
      terms([&](std::int64_t at, Real term) { join_atomically(bounds + at, term); });
    } else {
      terms([&](std::int64_t at, Real term) { add_integer(at, term); });
    }
  }

  /// Writes an element of a repeatable sum.
  __device__ void operator()(std::int64_t at) const {
    const unsigned bound = bounds[at];
    const Word* const own = words + at * kWords;
    double total = double(std::int64_t(own[0]));
    if constexpr (kWords == 2) total += scalbn(double(std::int64_t(own[1])), -digits);
    const bool is_nan = bound > kInfinity || own[0] == 3;
    sums[at] = Real(bound < kInfinity ? scalbn(total, -shift(bound))
                    : is_nan          ? NAN
                    : own[0] == 1     ? INFINITY
                                      : -INFINITY);
  }

 private:
  static constexpr int kFractionBits = kWords == 1 ? 23 : 20, kBias = kWords == 1 ? 127 : 1023;
  static constexpr unsigned kInfinity = unsigned{2 * kBias + 1} << kFractionBits;

  /// The power of two that brings the bound to just below 2^digits.
  __device__ int shift(unsigned bound) const {
    return digits - (int(bound >> kFractionBits) - kBias + 1);
  }

  __device__ __forceinline__ void add_integer(std::int64_t at, Real term) const {
    const unsigned bound = __ldg(bounds + at);
    Word* const own = words + at * kWords;
    if (bound >= kInfinity) {
      if (isinf(term)) atomicOr(own, term > 0 ? 1 : 2);
      return;
    }
    const Real scaled = scalbn(term, shift(bound));
    atomicAdd(own, Word(llrint(scaled)));
    if constexpr (kWords == 2)
      atomicAdd(own + 1, Word(llrint(scalbn(scaled - rint(scaled), digits))));
  }
};

/// Adds to `count` zeros through `launch_pass(sums)`. No element gets more than `most_terms`.
template <typename Real, typename LaunchPass>
void sum_atomically(Real* sums, std::int64_t count, double most_terms, bool is_repeatable,
                    Stream stream, LaunchPass launch_pass) {
  using Sums = AtomicSums<Real>;
  if (!is_repeatable) return launch_pass(Sums{Sums::kFloats, sums});
  const std::size_t word_bytes = count * Sums::kWords * sizeof(typename Sums::Word);
  const std::size_t bytes = word_bytes + count * sizeof(unsigned);
  const auto scratch = allocate_scratch(bytes, stream);
  check(cudaMemsetAsync(scratch.get(), 0, bytes, stream), "clear memory");
  auto* const words = static_cast<typename Sums::Word*>(scratch.get());
  Sums state{Sums::kBounds, sums, reinterpret_cast<unsigned*>(words + count * Sums::kWords), words,
             62 - std::ilogb(most_terms)};
  launch_pass(state);
  state.pass = Sums::kIntegers;
  launch_pass(state);
  for_each(count, state, stream);
}

}  // namespace knotwork::cuda
