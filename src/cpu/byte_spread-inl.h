// The pass across of an enlargement from bytes to bytes. Neighbouring outputs read nearly the same
// samples, so one load and one shuffle bring two taps to every lane, and no band need be turned.
#if defined(KNOTWORK_CPU_BYTE_SPREAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_BYTE_SPREAD_INL_H
#undef KNOTWORK_CPU_BYTE_SPREAD_INL_H
#else
#define KNOTWORK_CPU_BYTE_SPREAD_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <vector>

#include "cpu/blend_tiles.h"
#include "cpu/short_weights.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The shuffles and weights of a tile's columns, which all threads share.
class ByteSpread {
 public:
  /// A pixel has `depth` elements, at most 4.
  ByteSpread(const SparseTaps<float>& taps, const Stretch& tile, int depth)
      : vectors_(ceil_div(tile.size() * depth, kLanes)),
        depth_(depth),
        length_(tile.count * depth) {
    const std::vector<int> firsts = find_windows(taps, tile);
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
        if (e % kLanes == 0) vector.load = pixel;
        const unsigned source = pixel - vector.load + e - front;
        vector.shuffle[e % kLanes] = kHighZeros | source | (source + depth) << 16;
        vector.units[e % kLanes] = unit;
      }
    }
  }

  /// Writes whole vectors of `kSpreadRows` rows, of which the first `rows` mean something. The last
  /// loads reach past the end of a row, so the rows are first copied to `lines`, `line` bytes
  /// apart.
  void run(const std::uint8_t* input, std::int64_t stride, int rows, std::uint8_t* lines,
           std::int64_t line, float* output, std::int64_t pitch) const {
    const std::int64_t step = 2 * depth_, pairs = pairs_;
    for (int row = 0; row < rows; ++row)
      std::memcpy(lines + row * line, input + row * stride, length_);
    const Pair* pair = weights_.data();
    for (const Vector& vector : vectors_) {
      const auto shuffle =
          hn::BitCast(kBytes, hn::LoadU(hn::RebindToUnsigned<Ints>(), vector.shuffle));
      hn::Vec<Ints> sums[kSpreadRows], spares[kSpreadRows];
#pragma GCC unroll 4
      for (int row = 0; row < kSpreadRows; ++row) sums[row] = spares[row] = hn::Zero(kInts);
      const std::uint8_t* from = lines + vector.load;
      for (const Pair* const end = pair + pairs; pair != end; ++pair, from += step) {
        const auto weights = hn::LoadU(kShorts, pair->data());
#pragma GCC unroll 4
        for (int row = 0; row < kSpreadRows; ++row) {
          const auto taps =
              hn::TableLookupBytesOr0(hn::LoadDup128(kBytes, from + row * line), shuffle);
          sums[row] = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(kShorts, taps), weights,
                                                    sums[row], spares[row]);
        }
      }
      const auto units = hn::LoadU(kFloats, vector.units);
#pragma GCC unroll 4
      for (int row = 0; row < kSpreadRows; ++row) {
        const auto total = hn::RearrangeToOddPlusEven(sums[row], spares[row]);
        hn::StoreU(hn::ConvertTo(kFloats, total) * units, kFloats, output + row * pitch);
      }
      output += kLanes;
    }
  }

 private:
  /// The taps of more lanes would not lie within the 16 bytes that a shuffle can reach.
  using Ints = hn::CappedTag<std::int32_t, 8>;
  static constexpr Ints kInts{};
  static constexpr hn::Repartition<std::uint8_t, Ints> kBytes{};
  static constexpr hn::Repartition<std::int16_t, Ints> kShorts{};
  static constexpr hn::Rebind<float, Ints> kFloats{};
  static constexpr int kLanes = hn::MaxLanes(kInts);
  static constexpr std::uint32_t kHighZeros = 0x80008000;

  /// Of outputs. Its shuffle widens two taps for each lane, from the bytes at `load`.
  struct Vector {
    std::uint32_t shuffle[kLanes];
    float units[kLanes];
    int load;
  };
  using Pair = std::array<std::int16_t, 2 * kLanes>;

  /// Returns a first sample for each output, which is the last one's or the next, and sets how many
  /// pairs of samples from there hold every output's taps.
  std::vector<int> find_windows(const SparseTaps<float>& taps, const Stretch& tile) {
    std::vector<int> firsts(tile.size());
    for (int x = tile.size() - 1, first = tile.first + tile.count; x >= 0; firsts[x--] = first) {
      const int start = taps.starts[tile.begin + x];
      if (start < taps.starts[tile.begin + x + 1]) first = std::min(first, taps.indices[start]);
    }
    for (int x = 0; x < tile.size(); ++x) {
      if (x > 0) firsts[x] = std::min(firsts[x], firsts[x - 1] + 1);
      const int end = taps.starts[tile.begin + x + 1];
      if (taps.starts[tile.begin + x] < end)
        pairs_ = std::max(pairs_, (taps.indices[end - 1] - firsts[x]) / 2 + 1);
    }
    return firsts;
  }

  std::vector<Vector> vectors_;
  std::vector<Pair> weights_;
  int depth_, length_, pairs_ = 1;
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
