// Weighted sums of runs of elements, which is all the arithmetic of a resample on the CPU.
#if defined(KNOTWORK_CPU_BLEND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_BLEND_INL_H
#undef KNOTWORK_CPU_BLEND_INL_H
#else
#define KNOTWORK_CPU_BLEND_INL_H
#endif

#include <cstring>

#include "core/resample_element.h"
#include "cpu/convert-inl.h"
#include "cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// The runs that taps index. Run `i` starts at element `((i - origin) & mask) * stride`.
struct Runs {
  const void* data;
  std::int64_t stride;
  int origin = 0;
  int mask = -1;

  template <typename T>
  HWY_INLINE const T* at(int index) const {
    return static_cast<const T*>(data) + ((index - origin) & mask) * stride;
  }
};

/// Makes outputs `begin` to `end` of `taps`, as runs of `length` elements that are `stride` apart.
template <typename Real>
using Blend = void (*)(Runs input, SparseTaps<Real> taps, int begin, int end, void* output,
                       std::int64_t stride, int length);

template <int Vectors, typename Input, typename D, typename Real, typename Output>
HWY_INLINE void blend_vectors(D reals, const Runs& input, const SparseTaps<Real>& taps, int j,
                              int offset, Output* output) {
  constexpr int kLanes = hn::MaxLanes(D());
  hn::Vec<D> sums[Vectors];
#pragma GCC unroll 8
  for (auto& sum : sums) sum = hn::Zero(reals);
  for (int k = taps.starts[j], end = taps.starts[j + 1]; k < end; ++k) {
    const Input* run = input.at<Input>(taps.indices[k]) + offset;
    const auto weight = hn::Set(reals, taps.weights[k]);
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) {
      sums[v] = hn::MulAdd(weight, load_reals(reals, run + v * kLanes), sums[v]);
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < Vectors; ++v) store_reals(reals, sums[v], output + offset + v * kLanes);
}

template <typename Input, typename Real, typename Output>
void blend(Runs input, SparseTaps<Real> taps, int begin, int end, void* output, std::int64_t stride,
           int length) {
  constexpr hn::ScalableTag<Real> kReals;
  constexpr int kLanes = hn::MaxLanes(kReals);
  auto* out = static_cast<Output*>(output);
  for (int j = begin; j < end; ++j, out += stride) {
    int done = 0;
    for (; done + 8 * kLanes <= length; done += 8 * kLanes) {
      blend_vectors<8, Input>(kReals, input, taps, j, done, out);
    }
    for (; done + 2 * kLanes <= length; done += 2 * kLanes) {
      blend_vectors<2, Input>(kReals, input, taps, j, done, out);
    }
    // The last vector may redo some elements.
    for (; done < length && length >= kLanes; done += kLanes) {
      blend_vectors<1, Input>(kReals, input, taps, j, std::min(done, length - kLanes), out);
    }
    for (; done < length; ++done) {
      blend_vectors<1, Input>(hn::CappedTag<Real, 1>(), input, taps, j, done, out);
    }
  }
}

/// For runs of exactly `Length` elements, which are too short to pay for the loops of `blend`.
template <typename Real, int Length>
void blend_short(Runs input, SparseTaps<Real> taps, int begin, int end, void* output,
                 std::int64_t /*stride*/, int /*length*/) {
  constexpr hn::ScalableTag<Real> kReals;
  const Runs runs{input.data, Length, input.origin};
  auto* out = static_cast<Real*>(output);
  for (int j = begin; j < end; ++j, out += Length) {
    blend_vectors<Length / hn::MaxLanes(kReals), Real>(kReals, runs, taps, j, 0, out);
  }
}

/// Blends bytes two taps at a time with 16-bit weights, which is twice as fast as converting them.
/// The sums are within about 0.05 of the exact ones.
class ByteBlend {
 public:
  static constexpr int kMostTaps = 256;

  static void run(Runs input, SparseTaps<float> taps, int begin, int end, void* output,
                  std::int64_t stride, int length) {
    if (length < kLanes) return blend<std::uint8_t, float, float>(input, taps, begin, end, output, stride, length);
    auto* out = static_cast<float*>(output);
    for (int j = begin; j < end; ++j, out += stride) {
      const ByteBlend row(input, taps, j);
      for (int done = 0; done < length; done += kLanes) row.sum(std::min(done, length - kLanes), out);
    }
  }

 private:
  static constexpr hn::ScalableTag<std::uint8_t> kBytes{};
  static constexpr hn::ScalableTag<std::int16_t> kShorts{};
  static constexpr hn::ScalableTag<std::int32_t> kInts{};
  static constexpr hn::ScalableTag<float> kFloats{};
  static constexpr int kLanes = hn::MaxLanes(kBytes);

  struct Pair {
    const std::uint8_t* runs[2];
    std::int16_t weights[2];
  };

  ByteBlend(const Runs& input, const SparseTaps<float>& taps, int j) {
    const int first = taps.starts[j], count = taps.starts[j + 1] - first;
    float largest = 0;
    for (int k = 0; k < count; ++k) largest = std::max(largest, std::fabs(taps.weights[first + k]));
    const float scale = std::ldexp(1.0F, 14 - std::ilogb(largest * 1.001F));
    unit_ = 1 / scale;
    count_ = (count + 1) / 2;
    // Rounding the running total keeps the weights' sum, so a flat image stays flat.
    float total = 0;
    for (int k = 0, given = 0; k < 2 * count_; ++k) {
      total += k < count ? taps.weights[first + k] * scale : 0;
      const int weight = int(std::floor(total + 0.5F)) - given;
      given += weight;
      pairs_[k / 2].runs[k % 2] = input.at<std::uint8_t>(taps.indices[first + std::min(k, count - 1)]);
      pairs_[k / 2].weights[k % 2] = std::int16_t(weight);
    }
  }

  HWY_INLINE void sum(int offset, float* output) const {
    hn::Vec<decltype(kInts)> sums[4], spares[4];
#pragma GCC unroll 4
    for (int q = 0; q < 4; ++q) sums[q] = spares[q] = hn::Zero(kInts);
    for (int p = 0; p < count_; ++p) {
      std::int32_t both = 0;
      std::memcpy(&both, pairs_[p].weights, sizeof(both));
      const auto weights = hn::BitCast(kShorts, hn::Set(kInts, both));
      const auto a = hn::LoadU(kBytes, pairs_[p].runs[0] + offset);
      const auto b = hn::LoadU(kBytes, pairs_[p].runs[1] + offset);
      const auto low = hn::InterleaveLower(kBytes, a, b), high = hn::InterleaveUpper(kBytes, a, b);
      const auto zero = hn::Zero(kBytes);
      const hn::Vec<decltype(kBytes)> quarters[4] = {
          hn::InterleaveLower(kBytes, low, zero), hn::InterleaveUpper(kBytes, low, zero),
          hn::InterleaveLower(kBytes, high, zero), hn::InterleaveUpper(kBytes, high, zero)};
#pragma GCC unroll 4
      for (int q = 0; q < 4; ++q) {
        sums[q] = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(kShorts, quarters[q]), weights,
                                                sums[q], spares[q]);
      }
    }
    // Interleaving works within 16-byte blocks, so each block of a quarter has its own place.
#pragma GCC unroll 4
    for (int q = 0; q < 4; ++q) {
      const auto total = hn::ConvertTo(kFloats, hn::RearrangeToOddPlusEven(sums[q], spares[q]));
      store_blocks(kFloats, total * hn::Set(kFloats, unit_), output + offset + 4 * q, 16);
    }
  }

  Pair pairs_[kMostTaps / 2];
  int count_;
  float unit_;
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
