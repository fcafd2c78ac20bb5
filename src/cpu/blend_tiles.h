#pragma once

#include "core/resample_element.h"

namespace knotwork::cpu {

/// The bytes of one element of each row of a band: a cache line.
inline constexpr int kBandBytes = 64;
/// The rows of a band of bytes that is spread.
inline constexpr int kSpreadRows = 4;

/// How far apart the windows of adjacent outputs may be, for four elements to have two taps each
/// within 16 bytes.
constexpr int steepest_spread(int depth) {
  constexpr int kStrides[] = {4, 6, 3, 1 << 13};
  return kStrides[depth - 1];
}

/// The pitch of a band's rows, where a cache line holds `line` elements. An odd number of lines
/// keeps the rows out of each other's cache sets. There is room for a turn, which works in whole
/// squares, to run over.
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

  /// Whether pixels are too shallow to fill vectors, so that bands are turned to go across.
  bool is_sideways;
  /// Whether they are bytes whose rows do not get fewer, which go across by shuffles instead.
  bool is_spread;
  /// The pass across costs most, so it is made where there are fewer rows.
  bool across_first;
  /// The rows that go across together, and the most that wait for the pass down, a power of 2.
  int band, ring;
  /// The outputs of a tile, and how many tiles there are each way.
  int height, width, depth, down, across, deep;
  /// The columns that are on their side at one time.
  int piece;
  /// The elements in a buffer's row, before and after the pass across, for a tile and for a piece.
  std::int64_t input_pitch, output_pitch, piece_input_pitch, piece_output_pitch;
  /// About the vector operations of a tile.
  double operations;
};

/// Aligned memory that lasts until the calling thread next asks for some.
void* thread_buffer(std::size_t bytes);

}  // namespace knotwork::cpu
