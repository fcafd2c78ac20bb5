// The "blend" kernel's pass down when it shrinks bytes to bytes, which is most of its time.
#if defined(KNOTWORK_CPU_BYTE_BLEND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_BYTE_BLEND_INL_H
#undef KNOTWORK_CPU_BYTE_BLEND_INL_H
#else
#define KNOTWORK_CPU_BYTE_BLEND_INL_H
#endif

#include <cstring>

#include "cpu/resample/blend-inl.h"
#include "cpu/resample/short_weights.h"
#include "cpu/resample/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// Blends bytes two taps at a time with 16-bit weights, which is twice as fast as converting them.
class ByteBlend {
 public:
  static constexpr int kMostTaps = 256;

  static void run(Runs input, SparseTaps<float> taps, int begin, int end, void* output,
                  std::int64_t stride, int length) {
    if (length < kStep)
      return blend<std::uint8_t, float, float>(input, taps, begin, end, output, stride, length);
    auto* out = static_cast<float*>(output);
    for (int j = begin; j < end; ++j, out += stride) {
      const ByteBlend row(input, taps, j);
      // The rows that the next output is the first to read are fetched meanwhile.
      const int last = taps.indices[taps.starts[j + 1] - 1];
      const int fresh = std::min(input.fresh, 2 * row.count_);
      for (int done = -misalignment(input.at<std::uint8_t>(last), kLanes); done < length;
           done += kStep) {
        const int offset = std::clamp(done, 0, length - kStep);
        const std::uint8_t* ahead = input.at<std::uint8_t>(last) + offset;
        for (int k = 0; k < fresh; ++k) hwy::Prefetch(ahead += input.stride);
        row.sum(offset, out);
      }
    }
  }

 private:
  static constexpr hn::ScalableTag<std::uint8_t> kBytes{};
  static constexpr hn::ScalableTag<std::int16_t> kShorts{};
  static constexpr hn::ScalableTag<std::int32_t> kInts{};
  static constexpr hn::ScalableTag<float> kFloats{};
  static constexpr int kLanes = hn::MaxLanes(kBytes);
  /// The bytes of a row that are summed together.
  static constexpr int kVectors = kLanes < 64 ? 2 : 1, kStep = kVectors * kLanes;

  struct Pair {
    const std::uint8_t* runs[2];
    std::int16_t weights[2];
  };

  ByteBlend(const Runs& input, const SparseTaps<float>& taps, int j) {
    int tap = 0;
    unit_ = visit_short_weights(taps, j, [&](int sample, std::int16_t weight) {
      const std::uint8_t* const run = input.at<std::uint8_t>(sample);
      Pair& pair = pairs_[tap / 2];
      if (tap++ % 2 == 0) {
        pair = {{run, run}, {weight, 0}};
      } else {
        pair.runs[1] = run, pair.weights[1] = weight;
      }
    });
    count_ = (tap + 1) / 2;
  }

  HWY_INLINE void sum(std::int64_t offset, float* output) const {
    hn::Vec<decltype(kInts)> sums[4 * kVectors], spares[4 * kVectors];
#pragma GCC unroll 8
    for (int q = 0; q < 4 * kVectors; ++q) sums[q] = spares[q] = hn::Zero(kInts);
    for (const Pair& pair : std::span(pairs_, count_)) {
      std::int32_t both = 0;
      std::memcpy(&both, pair.weights, sizeof(both));
      const auto weights = hn::BitCast(kShorts, hn::Set(kInts, both));
      // These are more streams than the hardware prefetcher follows.
      hwy::Prefetch(pair.runs[0] + offset + kStep), hwy::Prefetch(pair.runs[1] + offset + kStep);
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        const auto a = hn::LoadU(kBytes, pair.runs[0] + offset + v * kLanes);
        const auto b = hn::LoadU(kBytes, pair.runs[1] + offset + v * kLanes);
        const auto low = hn::InterleaveLower(kBytes, a, b),
                   high = hn::InterleaveUpper(kBytes, a, b);
        const auto zero = hn::Zero(kBytes);
#pragma GCC unroll 4
        for (int q = 0; q < 4; ++q) {
          const auto half = q < 2 ? low : high;
          const auto quarter = q % 2 ? hn::InterleaveUpper(kBytes, half, zero)
                                     : hn::InterleaveLower(kBytes, half, zero);
          sums[4 * v + q] = hn::ReorderWidenMulAccumulate(
              kInts, hn::BitCast(kShorts, quarter), weights, sums[4 * v + q], spares[4 * v + q]);
        }
      }
    }
    // Interleaving works within 16-byte blocks, so each block of a quarter has its own place.
#pragma GCC unroll 8
    for (int q = 0; q < 4 * kVectors; ++q) {
      const auto total = hn::ConvertTo(kFloats, hn::RearrangeToOddPlusEven(sums[q], spares[q]));
      store_blocks(kFloats, total * hn::Set(kFloats, unit_),
                   output + offset + q / 4 * kLanes + q % 4 * 4, 16);
    }
  }

  Pair pairs_[kMostTaps / 2];
  int count_;
  float unit_;
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
