#pragma once

#include <vector>

#include "core/tap_rule.h"

// A box of the result of a resize or a warp needs only an excerpt of the input. That is chosen so
// that the same edge rule, at coordinates less a whole number, reads the same values from it.
namespace knotwork {

/// A box of a result, and the shapes of the whole input and the whole result.
struct ResultPiece {
  Dims from, to, first, shape;
};

/// What an axis does with coordinates beyond its samples.
struct Beyond {
  Edge edge;
  /// Whether such a coordinate reads nothing, so that the edge matters to taps alone.
  bool is_unread = false;
  /// Whether it wraps so that the first sample and the last are at one place.
  bool is_loop = false;
};

/// The samples of one axis that some coordinates read.
struct Excerpt {
  /// Samples [begin, end) but for [gap_begin, gap_end). Only a wrap across the seam leaves a gap.
  std::int64_t begin, end, gap_begin, gap_end;
  /// Coordinate `x` of the axis is `x - origin` of the excerpt.
  std::int64_t origin;

  static Excerpt of_run(std::int64_t begin, std::int64_t end) {
    return {begin, end, end, end, begin};
  }
  /// For coordinates from `low` to `high`, each of which depends on the samples within `reach`.
  static Excerpt around(double low, double high, double reach, std::int64_t length, Beyond beyond);

  std::int64_t size() const { return end - begin - (gap_end - gap_begin); }
  /// The rule for `count` of the outputs of `whole`, from this excerpt of its inputs.
  TapRule apply_to(TapRule whole, std::int64_t first, std::int64_t count) const;
};

/// One for each axis of the input.
using Excerpts = std::vector<Excerpt>;

/// Throws unless the box lies within the result.
void check_piece(std::string_view call, const ResultPiece& piece);
/// Throws unless arrays of these shapes are the excerpts and the box.
void check_shapes(std::string_view call, const ResultPiece& piece, const Excerpts& excerpts,
                  const Dims& input, const Dims& out);

}  // namespace knotwork
