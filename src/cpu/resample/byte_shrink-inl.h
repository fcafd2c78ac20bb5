// The "blend" kernel's pass across for a steep shrink of RGB or RGBA bytes. Several outputs read
// each pixel, so pairs of pixels are widened once, with a row in each block of a vector.
#if defined(KNOTWORK_CPU_BYTE_SHRINK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_BYTE_SHRINK_INL_H
#undef KNOTWORK_CPU_BYTE_SHRINK_INL_H
#else
#define KNOTWORK_CPU_BYTE_SHRINK_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <vector>

#include "cpu/resample/blend_tiles.h"
#include "cpu/resample/short_weights.h"
#include "cpu/resample/transpose-inl.h"
#include "cpu/vectorized.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// The weights of a tile's columns, which all threads share. It is used as `ByteSpread` is.
class ByteShrink {
 public:
  ByteShrink(const SparseTaps<float>& taps, const Stretch& tile, int depth)
      : depth_(depth), length_(tile.count * depth) {
    for (int j = tile.begin; j < tile.end; ++j) {
      const Stretch own = Stretch::of(taps, j, j + 1);
      const int first = own.count > 0 ? (own.first - tile.first) / 2 : 0;
      const int end = own.count > 0 ? (own.first + own.count - tile.first + 1) / 2 : 0;
      const std::size_t start = weights_.size();
      weights_.resize(start + end - first);
      const float unit = visit_short_weights(taps, j, [&](int sample, std::int16_t weight) {
        weights_[start + (sample - tile.first) / 2 - first][(sample - tile.first) % 2] = weight;
      });
      outputs_.push_back({first, end, unit});
    }
  }

  int length() const { return length_; }
  int reach() const { return length_ + 16; }

  /// Writes `kSpreadRows` rows, and up to one element more.
  void run(const std::uint8_t* input, std::int64_t stride, float* output,
           std::int64_t pitch) const {
    // Pairs `begin` to `end` are in the buffer.
    alignas(64) std::int16_t widened[kBufferedPairs + 1][kSpreadRows * kBlockShorts];
    int begin = 0, end = 0;
    const Pair* weights = weights_.data();
    for (const Output& own : outputs_) {
      if (own.first < begin || own.first > end || own.end > begin + kBufferedPairs)
        begin = end = own.first;
      for (; end < own.end; end += 2)
        widen(input + 2 * end * depth_, stride, end, widened[end - begin]);

      hn::Vec<Ints> sums[kVectors], spares[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[v] = spares[v] = hn::Zero(kInts);
      const Pair* const last = weights + (own.end - own.first);
#pragma GCC unroll 2
      for (const std::int16_t* pair = widened[own.first - begin]; weights != last;
           ++weights, pair += kSpreadRows * kBlockShorts) {
        std::int32_t both = 0;
        std::memcpy(&both, weights, sizeof(both));
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          sums[v] = hn::ReorderWidenMulAccumulate(
              kInts, hn::Load(kShorts, pair + v * kRows * kBlockShorts),
              hn::BitCast(kShorts, hn::Set(kInts, both)), sums[v], spares[v]);
        }
      }
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const auto total = hn::ConvertTo(kFloats, hn::RearrangeToOddPlusEven(sums[v], spares[v]));
        store_blocks(kFloats, total * hn::Set(kFloats, own.unit), output + v * kRows * pitch,
                     pitch);
      }
      output += depth_;
    }
  }

 private:
  using Ints = hn::ScalableTag<std::int32_t>;
  static constexpr Ints kInts{};
  static constexpr hn::Repartition<std::uint8_t, Ints> kBytes{};
  static constexpr hn::Repartition<std::int16_t, Ints> kShorts{};
  static constexpr hn::Rebind<float, Ints> kFloats{};
  /// The rows in a vector, and the vectors of a band.
  static constexpr int kRows = hn::MaxLanes(kInts) / 4, kVectors = kSpreadRows / kRows;
  static constexpr int kBlockShorts = 8, kBufferedPairs = kMostShrinkTaps;

  using Pair = std::array<std::int16_t, 2>;
  /// The pairs of pixels that an output reads, and the value of its weights' last bit.
  struct Output {
    int first, end;
    float unit;
  };

  /// Writes two pairs of pixels, with each channel's two samples side by side.
  HWY_INLINE void widen(const std::uint8_t* pixels, std::int64_t stride, int index,
                        std::int16_t* to) const {
    alignas(16) static constexpr std::uint8_t kShuffles[2][16] = {
        {0, 128, 3, 128, 1, 128, 4, 128, 2, 128, 5, 128, 128, 128, 128, 128},
        {0, 128, 4, 128, 1, 128, 5, 128, 2, 128, 6, 128, 3, 128, 7, 128}};
    const auto first = hn::LoadDup128(kBytes, kShuffles[depth_ - 3]);
    const auto second = first + hn::Set(kBytes, std::uint8_t(2 * depth_));
    // The next band is fetched meanwhile.
    prefetch<2>(pixels, (kSpreadRows + unsigned(index) / 2 % kSpreadRows) * stride);
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v, to += kRows * kBlockShorts) {
      const auto bytes = load_blocks(kBytes, pixels + v * kRows * stride, stride);
      hn::Store(hn::BitCast(kShorts, hn::TableLookupBytesOr0(bytes, first)), kShorts, to);
      hn::Store(hn::BitCast(kShorts, hn::TableLookupBytesOr0(bytes, second)), kShorts,
                to + kSpreadRows * kBlockShorts);
    }
  }

  std::vector<Output> outputs_;
  std::vector<Pair> weights_;
  int depth_, length_;
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
