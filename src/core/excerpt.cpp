#include "core/excerpt.h"

#include "core/error.h"

namespace knotwork {

namespace {

using Index = std::int64_t;

/// For indices from `low` to `high`, which are less than a length beyond the axis.
Excerpt mirrored(Index low, Index high, Index length, Edge edge) {
  const Index before = edge == Edge::kMirror ? 0 : -1, after = 2 * length - 2 - before;
  if (high < 0) {
    Excerpt image = Excerpt::of_run(before - high, before - low + 1);
    image.origin = -image.begin;
    return image;
  }
  if (low >= length) {
    Excerpt image = Excerpt::of_run(after - high, after - low + 1);
    image.origin = 2 * (length - image.size()) - image.begin;
    return image;
  }
  return Excerpt::of_run(std::max<Index>(std::min(low, after - high), 0),
                         std::min(std::max(high, before - low) + 1, length));
}

/// Likewise.
Excerpt wrapped(Index low, Index high, Index length, Index period) {
  if (high < 0 || low >= length) {
    const Index turn = high < 0 ? period : -period;
    Excerpt image = Excerpt::of_run(low + turn, high + turn + 1);
    image.origin = low;
    return image;
  }
  if (low >= 0 && high < length) return Excerpt::of_run(low, high + 1);
  const Index gap_begin = high + 1 - (low < 0 ? 0 : period), gap_end = low + (low < 0 ? period : 0);
  if (gap_begin >= gap_end) return Excerpt::of_run(0, length);
  return {0, length, gap_begin, gap_end, low < 0 ? 0 : gap_end - gap_begin};
}

}  // namespace

Excerpt Excerpt::around(double low, double high, double reach, Index length, Beyond beyond) {
  const Excerpt whole = of_run(0, length);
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

TapRule Excerpt::apply_to(TapRule whole, Index first, Index count) const {
  whole.start += first * whole.step - origin * whole.unit;
  whole.inputs = size(), whole.outputs = count;
  return whole;
}

void check_piece(std::string_view call, const ResultPiece& piece) {
  bool fits = piece.first.size() == piece.to.size() && piece.shape.size() == piece.to.size();
  for (int b = 0; fits && b < piece.to.size(); ++b)
    fits = piece.first[b] >= 0 && piece.shape[b] >= 0 &&
           piece.shape[b] <= piece.to[b] - piece.first[b];
  if (!fits)
    fail(call, "a result of shape ", piece.to, " has no ", piece.shape, " at ", piece.first);
}

void check_shapes(std::string_view call, const ResultPiece& piece, const Excerpts& excerpts,
                  const Dims& input, const Dims& out) {
  Dims expected;
  for (const Excerpt& excerpt : excerpts) expected.push_back(excerpt.size());
  if (input != expected || out != piece.shape) {
    fail(call, "a piece of shape ", piece.shape, " comes from an excerpt of shape ", expected,
         ", but these have ", out, " and ", input);
  }
}

}  // namespace knotwork
