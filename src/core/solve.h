#pragma once

#include <climits>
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

/// Lines are cut only at multiples of this many rows. A GPU needs far more pieces than a CPU.
inline constexpr int kCpuSegmentRows = 256, kGpuSegmentRows = 32;

/// The rows of a factored matrix. Far from the ends of a uniform axis they stop changing, so
/// `repeats` rows from `first_repeat` on are not stored. Each continues the row two before it.
struct FactorRows {
  const FactorRow* stored = nullptr;
  int first_repeat = INT_MAX, repeats = 0;

  KNOTWORK_INLINE FactorRow operator[](int i) const {
    if (i < first_repeat) return stored[i];
    const int past = i - first_repeat;
    if (past >= repeats) return stored[i - repeats];
    const FactorRow* const model = stored + first_repeat - 2 + past % 2;
    FactorRow row = *model;
    row.source += (past / 2 + 1) * (model->source - model[-2].source);
    row.target += (past / 2 + 1) * (model->target - model[-2].target);
    return row;
  }
};

/// The rows between the end conditions. Each has at most `band` multipliers on either side, and no
/// wider row reads its result.
struct InnerRows {
  int begin, end, band;
};

/// Solves each line along the middle axis of dense (outer, length, inner) arrays.
struct SolveProblem {
  FactorRows factors;
  const double* multipliers;
  const void* source;
  void* destination;
  DType dtype;  ///< float32 or float64
  std::int64_t outer, inner;
  int rows, source_length, destination_length;
  /// Long lines are cut into segments that run independently. Each sweep starts `lead_in` rows
  /// early from zeros, by which time the true start would have no visible effect.
  int segment_rows, lead_in;
  InnerRows inner_rows;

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
