// The "blend" kernel's pass across from bytes to bytes, unless it shrinks steeply. Neighbouring
// outputs read nearby samples, so a shuffle brings two taps to every lane, and no band need be
// transposed.
#if defined(KNOTWORK_CPU_BYTE_SPREAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_BYTE_SPREAD_INL_H
#undef KNOTWORK_CPU_BYTE_SPREAD_INL_H
#else
#define KNOTWORK_CPU_BYTE_SPREAD_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <vector>

#include "cpu/resample/blend_tiles.h"
#include "cpu/resample/short_weights.h"
#include "cpu/vectorized.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The shuffles and weights of a tile's columns, which all threads share.
class ByteSpread {
 public:
  /// A pixel has `depth` elements, at most 4. All lanes of an enlargement can share one load.
  ByteSpread(const SparseTaps<float>& taps, const Stretch& tile, int depth, bool enlarges)
      : vectors_(ceil_div(tile.size() * depth, kLanes)),
        depth_(depth),
        length_(tile.count * depth),
        shares_load_(enlarges || kLanes == kBlockLanes) {
    const std::vector<int> firsts = find_windows(taps, tile, enlarges ? 1 : steepest_spread(depth));
    weights_.resize(vectors_.size() * pairs_);
    for (int x = 0; x < tile.size(); ++x) {
      const auto front = unsigned(x * depth), back = front + depth;
      const auto place = [&, first = firsts[x], pairs = pairs_](int sample, std::int16_t weight) {
        const auto tap = unsigned(sample - first);
        for (unsigned e = front; e < back; ++e)
          weights_[e / kLanes * pairs + tap / 2][e % kLanes * 2 + tap % 2] = weight;
      };
      const float unit = visit_short_weights(taps, tile.begin + x, place);
      const int pixel = (firsts[x] - tile.first) * depth;
      for (unsigned e = front; e < back; ++e) {
        Vector& vector = vectors_[e / kLanes];
        const unsigned sharing = shares_load_ ? kLanes : kBlockLanes;
        int& load = vector.loads[e % kLanes / sharing];
        if (e % sharing == 0) load = pixel;
        const unsigned source = pixel - load + e - front;
        vector.shuffle[e % kLanes] = kHighZeros | source | (source + depth) << 16;
        vector.units[e % kLanes] = unit;
      }
    }
  }

  /// The bytes of a row that hold samples, and the bytes that loads reach.
  int length() const { return length_; }
  int reach() const { return length_ + 2 * depth_ * pairs_ + 16; }

  /// Writes whole vectors of `kSpreadRows` rows.
  void run(const std::uint8_t* input, std::int64_t stride, float* output,
           std::int64_t pitch) const {
    shares_load_ ? weigh<true>(input, stride, output, pitch)
                 : weigh<false>(input, stride, output, pitch);
  }

 private:
  /// The taps of more lanes would not lie within the 16 bytes that a shuffle can reach.
  using Ints = hn::CappedTag<std::int32_t, 8>;
  static constexpr Ints kInts{};
  static constexpr hn::Repartition<std::uint8_t, Ints> kBytes{};
  static constexpr hn::Repartition<std::int16_t, Ints> kShorts{};
  static constexpr hn::Rebind<float, Ints> kFloats{};
  static constexpr int kLanes = hn::MaxLanes(kInts), kBlockLanes = 4;
  static constexpr std::uint32_t kHighZeros = 0x80008000;

  /// One vector of outputs. Its shuffle picks two taps for each lane and widens them to 16 bits,
  /// from the 16 bytes that its block loads at `loads`.
  struct Vector {
    std::uint32_t shuffle[kLanes];
    float units[kLanes];
    int loads[2];
  };
  using Pair = std::array<std::int16_t, 2 * kLanes>;

  template <bool SharesLoad>
  HWY_INLINE static auto load(const std::uint8_t* low, const std::uint8_t* high) {
    if constexpr (SharesLoad || kLanes == kBlockLanes) {
      return hn::LoadDup128(kBytes, low);
    } else {
      constexpr hn::Half<std::remove_const_t<decltype(kBytes)>> kBlock;
      return hn::Combine(kBytes, hn::LoadU(kBlock, high), hn::LoadU(kBlock, low));
    }
  }

  template <bool SharesLoad>
  void weigh(const std::uint8_t* input, std::int64_t stride, float* output,
             std::int64_t pitch) const {
    const std::int64_t step = 2 * depth_, pairs = pairs_;
    const Pair* pair = weights_.data();
    std::size_t vector_index = 0;
    for (const Vector& vector : vectors_) {
      const auto shuffle =
          hn::BitCast(kBytes, hn::LoadU(hn::RebindToUnsigned<Ints>(), vector.shuffle));
      hn::Vec<Ints> sums[kSpreadRows], spares[kSpreadRows];
#pragma GCC unroll 4
      for (int row = 0; row < kSpreadRows; ++row) sums[row] = spares[row] = hn::Zero(kInts);
      const std::uint8_t *low = input + vector.loads[0], *high = input + vector.loads[1];
      prefetch<2>(low, (kSpreadRows + vector_index++ % kSpreadRows) * stride);
      const auto add_pair = [&]() HWY_ATTR {
        const auto weights = hn::LoadU(kShorts, pair++->data());
#pragma GCC unroll 4
        for (int row = 0; row < kSpreadRows; ++row) {
          const auto taps = hn::TableLookupBytesOr0(
              load<SharesLoad>(low + row * stride, high + row * stride), shuffle);
          sums[row] = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(kShorts, taps), weights,
                                                    sums[row], spares[row]);
        }
        low += step, high += step;
      };
      const Pair* const end = pair + pairs;
      add_pair();
      if (pair != end) add_pair();
      while (pair != end) add_pair();
      const auto units = hn::LoadU(kFloats, vector.units);
#pragma GCC unroll 4
      for (int row = 0; row < kSpreadRows; ++row) {
        const auto total = hn::RearrangeToOddPlusEven(sums[row], spares[row]);
        hn::StoreU(hn::ConvertTo(kFloats, total) * units, kFloats, output + row * pitch);
      }
      output += kLanes;
    }
  }

  /// Returns a first sample for each output, at most `stride` past the last one's, and sets how
  /// many pairs of samples from there hold every output's taps.
  std::vector<int> find_windows(const SparseTaps<float>& taps, const Stretch& tile, int stride) {
    std::vector<int> firsts(tile.size());
    for (int x = tile.size() - 1, first = tile.first + tile.count; x >= 0; firsts[x--] = first) {
      const int start = taps.starts[tile.begin + x];
      if (start < taps.starts[tile.begin + x + 1]) first = std::min(first, taps.indices[start]);
    }
    for (int x = 0; x < tile.size(); ++x) {
      if (x > 0) firsts[x] = std::min(firsts[x], firsts[x - 1] + stride);
      const int end = taps.starts[tile.begin + x + 1];
      if (taps.starts[tile.begin + x] < end)
        pairs_ = std::max(pairs_, (taps.indices[end - 1] - firsts[x]) / 2 + 1);
    }
    return firsts;
  }

  std::vector<Vector> vectors_;
  std::vector<Pair> weights_;
  int depth_, length_, pairs_ = 1;
  bool shares_load_;
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
