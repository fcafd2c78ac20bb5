#pragma once

#include "core/resample/element.h"

// The tiling of the "blend" resample kernel. It makes two passes: "across" resamples along each
// row, and "down" combines rows. A band is a few rows that go across together.
namespace knotwork::cpu {

/// The bytes of one column of a band: a cache line.
inline constexpr int kBandBytes = 64;
/// The rows of a band that goes across by byte shuffles (`ByteSpread` or `ByteShrink`).
inline constexpr int kSpreadRows = 4;
/// The widest span of one output's taps that `ByteShrink` takes.
inline constexpr int kMostShrinkTaps = 256;

/// The steepest shrink that `ByteSpread` takes for pixels of `depth` channels, in samples per
/// output: four adjacent elements must find two taps each within 16 bytes.
constexpr int steepest_spread(int depth) {
  constexpr int kStrides[] = {4, 6, 3, 1 << 13};
  return kStrides[depth - 1];
}

/// The pitch of a band's rows, where a cache line holds `line` elements. An odd number of lines
/// keeps the rows out of each other's cache sets. There is room for a transposition, which works in
/// whole squares, to overrun.
inline std::int64_t band_pitch(std::int64_t elements, int line) {
  return (ceil_div(elements + 3, line) | 1) * line;
}

/// A range of outputs, and the range of samples that they read.
struct Stretch {
  int begin, end, first, count;

  template <typename Real>
  static Stretch of(const SparseTaps<Real>& taps, int begin, int end) {
    int low = INT32_MAX, high = -1;
    for (int j = begin; j < end; ++j) {
      if (taps.starts[j] == taps.starts[j + 1]) continue;
      low = std::min(low, taps.indices[taps.starts[j]]);
      high = std::max(high, taps.indices[taps.starts[j + 1] - 1]);
    }
    return {begin, end, high < 0 ? 0 : low, high < 0 ? 0 : high + 1 - low};
  }
  int size() const { return end - begin; }
};

/// How the blend kernel cuts up a problem. No result depends on it.
struct BlendTiles {
  explicit BlendTiles(const ResampleProblem& problem);

  /// Whether pixels have too few channels to fill vectors, so that bands are transposed for the
  /// pass across.
  bool is_transposed;
  /// Whether the pass across uses byte shuffles instead. That is for bytes, when the rows do not
  /// get fewer.
  bool uses_shuffles;
  /// Whether those are `ByteShrink`'s.
  bool shrinks_steeply;
  /// The pass across costs most, so it is made where there are fewer rows.
  bool across_first;
  /// The rows of a band, and of the ring buffer in which they wait for the pass down, a power of 2.
  int band, ring;
  /// A tile's output rows, columns and channels, and then the number of tiles along each of those.
  int height, width, depth, down, across, channel_tiles;
  /// The output columns of a segment, the part of a band that is transposed at one time.
  int segment;
  /// The elements in a buffer's row, before and after the pass across, for a tile and for a
  /// segment.
  std::int64_t input_pitch, output_pitch, segment_input_pitch, segment_output_pitch;
  /// About the vector operations of a tile.
  double operations;
};

/// Aligned memory that lasts until the calling thread next asks for some.
void* thread_buffer(std::size_t bytes);

}  // namespace knotwork::cpu
