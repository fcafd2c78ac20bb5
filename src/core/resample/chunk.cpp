#include "core/resample/chunk.h"

#include "core/error.h"

namespace knotwork {

namespace {

using Index = std::int64_t;

/// The samples that indices `low` to `high` read under a mirror or reflect edge. The indices are
/// less than one `length` beyond the axis.
AxisChunk mirrored(Index low, Index high, Index length, Edge edge) {
  const Index before = edge == Edge::kMirror ? 0 : -1, after = 2 * length - 2 - before;
  if (high < 0) {
    AxisChunk image = AxisChunk::of_run(before - high, before - low + 1);
    image.origin = -image.begin;
    return image;
  }
  if (low >= length) {
    AxisChunk image = AxisChunk::of_run(after - high, after - low + 1);
    image.origin = 2 * (length - image.size()) - image.begin;
    return image;
  }
  return AxisChunk::of_run(std::max<Index>(std::min(low, after - high), 0),
                           std::min(std::max(high, before - low) + 1, length));
}

/// Likewise, on an axis that wraps.
AxisChunk wrapped(Index low, Index high, Index length, Index period) {
  if (high < 0 || low >= length) {
    const Index turn = high < 0 ? period : -period;
    AxisChunk image = AxisChunk::of_run(low + turn, high + turn + 1);
    image.origin = low;
    return image;
  }
  if (low >= 0 && high < length) return AxisChunk::of_run(low, high + 1);
  const Index gap_begin = high + 1 - (low < 0 ? 0 : period), gap_end = low + (low < 0 ? period : 0);
  if (gap_begin >= gap_end) return AxisChunk::of_run(0, length);
  return {0, length, gap_begin, gap_end, low < 0 ? 0 : gap_end - gap_begin};
}

}  // namespace

AxisChunk AxisChunk::around(double low, double high, double reach, Index length, Beyond beyond) {
  const AxisChunk whole = of_run(0, length);
  const auto last = double(length - 1);
  const bool turns = beyond.edge == Edge::kMirror || beyond.edge == Edge::kReflect;
  const bool repeats = turns || beyond.edge == Edge::kWrap;
  const bool loops = beyond.is_loop && (low < 0 || high > last);
  if (!(low <= high)) return whole;
  if (beyond.is_unread || !repeats)
    low = std::clamp(low, 0.0, last), high = std::clamp(high, 0.0, last);
  // One more sample covers rounding, and the tap that a kernel reads with a weight of zero.
  low = std::floor(low - reach) - 1, high = std::ceil(high + reach) + 1;
  if (!repeats) return of_run(Index(std::max(low, 0.0)), Index(std::min(high, last)) + 1);
  if (low < -last || high > 2 * last) return whole;
  if (turns && !loops) return mirrored(Index(low), Index(high), length, beyond.edge);
  return wrapped(Index(low), Index(high), length, length - loops);
}

TapRule AxisChunk::apply_to(TapRule whole, Index first, Index count) const {
  whole.start += first * whole.step - origin * whole.unit;
  whole.inputs = size(), whole.outputs = count;
  return whole;
}

InputChunk runs_of(const AxisChunks& axes) {
  InputChunk runs;
  for (const AxisChunk& axis : axes) {
    runs.push_back({{axis.begin, axis.gap_begin}});
    if (axis.gap_end < axis.end) runs.back().emplace_back(axis.gap_end, axis.end);
  }
  return runs;
}

void check_chunk(std::string_view call, const OutputChunk& chunk) {
  bool fits = chunk.first.size() == chunk.output_shape.size() &&
              chunk.shape.size() == chunk.output_shape.size();
  for (int b = 0; fits && b < chunk.output_shape.size(); ++b)
    fits = chunk.first[b] >= 0 && chunk.shape[b] >= 0 &&
           chunk.shape[b] <= chunk.output_shape[b] - chunk.first[b];
  if (!fits)
    fail(call, "a result of shape ", chunk.output_shape, " has no ", chunk.shape, " at ",
         chunk.first);
}

void check_shapes(std::string_view call, const OutputChunk& chunk, const AxisChunks& reads,
                  const Dims& input, const Dims& out) {
  Dims expected;
  for (const AxisChunk& read : reads) expected.push_back(read.size());
  if (input != expected || out != chunk.shape) {
    fail(call, "a chunk of shape ", chunk.shape, " comes from an input of shape ", expected,
         ", but these have ", out, " and ", input);
  }
}

}  // namespace knotwork
