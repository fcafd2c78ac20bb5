#pragma once

#include <cstdint>

#include "core/numbers.h"

// Conditions and masks are dense bytes, true if nonzero. Every array here starts on a 16-byte
// boundary, and its elements are moved as words.
namespace knotwork {

/// Gives each element the value of the last condition that holds for it.
struct PiecewiseProblem {
  static constexpr int kMostPieces = 16;

  void* output;
  int bytes;
  std::int64_t size;
  /// Whether an element that no condition holds for keeps its value, or else gets `otherwise`.
  bool keeps;
  Word16 otherwise;
  int pieces = 0;
  const std::uint8_t* conditions[kMostPieces] = {};
  Word16 values[kMostPieces] = {};
  /// Where a value is to be read from instead, if it is on the GPU.
  const void* sources[kMostPieces] = {};
};

/// A mask, cut into segments that can be worked on in parallel.
struct Segments {
  const std::uint8_t* mask;
  std::int64_t size, length, count;

  KNOTWORK_INLINE std::int64_t end_of(std::int64_t segment) const {
    return segment + 1 < count ? (segment + 1) * length : size;
  }
};

struct CountTrue {
  Segments segments;
  std::int64_t* counts;
};

/// Moves the elements where a mask is true between their places and a packed array.
struct MaskedMove {
  Segments segments;
  /// Where each segment starts in the packed array, and where the last ends.
  const std::int64_t* starts;
  const void* source;
  void* destination;
  int bytes;
  bool packs;
};

}  // namespace knotwork
