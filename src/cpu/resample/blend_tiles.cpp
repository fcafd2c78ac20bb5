#include "cpu/resample/blend_tiles.h"

#include <bit>

#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

constexpr int kManyChannels = 16, kMostRingTaps = 48;
/// Long runs of memory matter more than buffers that fit a cache: on a Zen 3, enlarging to 4K took
/// a third longer in tiles of 1024 elements than in whole rows.
constexpr std::int64_t kWidestTile = 16384;
/// The rows under one output should stay in the L2 cache until the next has read them.
constexpr std::int64_t kTapBytes = 160 << 10;
/// A segment's two buffers then fit the L1 cache.
constexpr int kSegmentElements = 256;

/// The most outputs that neither read nor write many more than `pixels`, or than `halos` times the
/// span of one output's taps, if that is more.
int outputs_within(const TapTable::Interior& columns, std::int64_t pixels, int halos) {
  const auto room = int(std::max(pixels, halos * columns.span(1)));
  return std::min(room, columns.most_within(room));
}

bool is_steep_shrink(const ResampleProblem& problem) {
  const TapTable::Interior& columns = problem.columns.interior;
  return (problem.channels == 3 || problem.channels == 4) && columns.slope > steepest_spread(3) &&
         columns.width >= columns.slope && columns.span(1) <= kMostShrinkTaps;
}

bool shuffling_pays(const ResampleProblem& problem) {
  constexpr int kMostChannels = 4, kRowsToRepayShuffles = 32;
  return problem.input_dtype.bytes == 1 && problem.output_dtype.bytes == 1 && !problem.is_double &&
         problem.channels <= kMostChannels &&
         (problem.columns.interior.slope <= steepest_spread(int(problem.channels)) ||
          is_steep_shrink(problem)) &&
         problem.rows.inputs >= kRowsToRepayShuffles;
}

}  // namespace

BlendTiles::BlendTiles(const ResampleProblem& problem) {
  const TapTable::Interior &rows = problem.rows.interior, &columns = problem.columns.interior;
  const int line = kBandBytes / (problem.is_double ? 8 : 4);
  uses_shuffles = rows.slope <= 1 && rows.width <= kMostRingTaps && shuffling_pays(problem);
  shrinks_steeply = uses_shuffles && is_steep_shrink(problem);
  across_first = uses_shuffles || (rows.slope < 1 && rows.width <= kMostRingTaps);
  is_transposed = problem.channels < kManyChannels && !uses_shuffles;
  band = is_transposed ? line : uses_shuffles ? kSpreadRows : 1;
  ring = across_first ? int(std::bit_ceil(unsigned(rows.width + band - 1))) : band;

  const std::int64_t elements =
      across_first ? kWidestTile
                   : std::clamp<std::int64_t>(kTapBytes / rows.width / problem.input_dtype.bytes,
                                              1024, kWidestTile / 2);
  const auto least_pixels =
      std::min(4 * columns.span(1), std::max(problem.columns.inputs, problem.columns.outputs));
  depth =
      int(std::min(problem.channels, std::max<std::int64_t>(elements / least_pixels / 64, 1) * 64));
  channel_tiles = int(ceil_div(problem.channels, depth));
  width = int(ceil_div(columns.size(),
                       ceil_div(columns.size(), outputs_within(columns, elements / depth, 2))));
  across = int(ceil_div(columns.size(), width));
  segment = std::min(width, outputs_within(columns, kSegmentElements / depth, 6));

  height = std::min(line, rows.size());
  if (across_first) {
    // Such a tile redoes some rows of the one above, so it is as tall as it can be while every
    // thread has work.
    const std::int64_t shares =
        ceil_div(4 * (thread_count() - 1) + 1, problem.planes.size * across * channel_tiles);
    height = rows.most_within(int(std::clamp<std::int64_t>(
        ceil_div(problem.rows.inputs, shares * line) * line + line, 64, 256)));
  }
  down = int(ceil_div(rows.size(), height));

  const auto pitch = [&](std::int64_t pixels) { return band_pitch(pixels * depth, line); };
  input_pitch = pitch(std::min(columns.span(width), problem.columns.inputs));
  output_pitch = pitch(width);
  segment_input_pitch =
      is_transposed ? pitch(std::min(columns.span(segment), problem.columns.inputs)) : 0;
  segment_output_pitch = is_transposed ? pitch(segment) : 0;
  operations = double(height) * width * depth *
               (rows.width * std::max(1.0, columns.slope) + columns.width) / 8;
}

void* thread_buffer(std::size_t bytes) {
  // The buffer is kept between calls, since faulting in fresh pages would cost as much as resizing
  // a small image.
  constexpr std::size_t kKept = std::size_t{8} << 20;
  thread_local std::shared_ptr<void> memory;
  thread_local std::size_t size = 0;
  if (bytes > size || size > std::max(kKept, bytes)) {
    memory = allocate(bytes);
    size = bytes;
  }
  return memory.get();
}

}  // namespace knotwork::cpu
