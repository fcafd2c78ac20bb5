#pragma once

#include <cstdint>

#include "core/loop_nest.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// The furthest that an entry of a matrix may lie from the diagonal.
inline constexpr int kMaxBand = 16;

/// One row of a factored matrix. With `m` as its multipliers, a solve is two sweeps:
///   y[row] = scale * x[source] - sum over j < before of m[j] * y[row - 1 - j]
///   z[row] = y[row] - sum over j < after of m[before + j] * z[row + 1 + j]
struct FactorRow {
  double scale;
  /// Where its multipliers start.
  std::int64_t first : 48;
  std::int64_t before : 8;
  std::int64_t after : 8;
  /// -1 where the right-hand side is zero.
  int source;
  /// The element of the solution that `z[row]` is, or -1 for none.
  int target;
};

/// Solves each line along the middle axis of dense (outer, length, inner) arrays.
struct SolveProblem {
  const FactorRow* factors;
  const double* multipliers;
  const void* source;
  void* destination;
  DType dtype;  ///< float32 or float64
  std::int64_t outer, inner;
  int rows, source_length, destination_length;
  /// Long lines are cut into segments that run independently. Each sweep starts `lead_in` rows
  /// early from zeros, by which time the true start would have no visible effect.
  int segment_rows, lead_in;

  /// The rows that a segment solves, within those that its sweeps visit.
  struct Segment {
    int early, begin, end, late;
  };

  KNOTWORK_INLINE std::int64_t lines() const { return outer * inner; }
  KNOTWORK_INLINE std::int64_t segments() const { return ceil_div(rows, segment_rows); }

  KNOTWORK_INLINE Segment segment(std::int64_t index) const {
    const auto held = [&](std::int64_t row) { return int(row < 0 ? 0 : row < rows ? row : rows); };
    const std::int64_t begin = index * segment_rows, end = begin + segment_rows;
    return {held(begin - lead_in), held(begin), held(end), held(end + lead_in)};
  }

  /// The offset of a line's first element, in an array whose lines have this length.
  KNOTWORK_INLINE std::int64_t start_of(std::int64_t line, int length) const {
    return line + line / inner * inner * (length - 1);
  }
};

}  // namespace knotwork
