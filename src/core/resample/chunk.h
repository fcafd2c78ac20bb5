#pragma once

#include <vector>

#include "core/resample/tap_rule.h"
#include "knotwork/chunks.h"

// A box of the result of a resize or a warp needs only a chunk of the input. That is chosen so that
// the same edge rule, at coordinates shifted by a whole number, reads the same values from it.
namespace knotwork {

/// What an axis does with coordinates beyond its samples.
struct Beyond {
  Edge edge;
  /// Whether such a coordinate reads nothing, so that the edge matters to taps alone.
  bool is_unread = false;
  /// Whether it wraps so that the first sample and the last are at one place.
  bool is_loop = false;
};

/// The samples of one axis that some coordinates read.
struct AxisChunk {
  /// Samples [begin, end) but for [gap_begin, gap_end). Only a wrap across the seam leaves a gap.
  std::int64_t begin, end, gap_begin, gap_end;
  /// Coordinate `x` of the axis is `x - origin` of the chunk.
  std::int64_t origin;

  static AxisChunk of_run(std::int64_t begin, std::int64_t end) {
    return {begin, end, end, end, begin};
  }
  /// For coordinates from `low` to `high`, each of which depends on the samples within `reach`.
  static AxisChunk around(double low, double high, double reach, std::int64_t length,
                          Beyond beyond);

  std::int64_t size() const { return end - begin - (gap_end - gap_begin); }
  /// Itself, or if it has a gap, the whole axis.
  AxisChunk as_one_run(std::int64_t length) const {
    return gap_end < end ? of_run(0, length) : *this;
  }
  /// The rule for `count` of the outputs of `whole`, from this chunk of its inputs.
  TapRule apply_to(TapRule whole, std::int64_t first, std::int64_t count) const;
};

/// One for each axis of the input.
using AxisChunks = std::vector<AxisChunk>;

InputChunk runs_of(const AxisChunks& axes);

/// Throws unless the box lies within the result.
void check_chunk(std::string_view call, const OutputChunk& chunk);
/// Throws unless `input` is the shape of `reads`, and `out` that of the box.
void check_shapes(std::string_view call, const OutputChunk& chunk, const AxisChunks& reads,
                  const Dims& input, const Dims& out);

}  // namespace knotwork
