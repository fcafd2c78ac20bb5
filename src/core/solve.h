#pragma once

#include <cstdint>

#include "core/loop_nest.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// One row of a triangular factor. In the order of the sweep,
/// `y[row] = scale * x[source] - sum of multipliers[first + j] * y[j + 1 rows earlier]`.
struct SweepRow {
  double scale;
  std::int64_t first;
  int count;
  /// -1 where the right-hand side is zero.
  int source;
};

/// Forward or back substitution along the middle axis of dense (outer, rows, inner) arrays.
/// The source has `source_rows` rows, and is the destination only if there is one segment.
struct SweepProblem {
  /// The furthest that a row may look back.
  static constexpr int kMaxBand = 8;

  const SweepRow* steps;  ///< in the order of the sweep
  const double* multipliers;
  const void* source;
  void* destination;
  DType dtype;  ///< float32 or float64
  std::int64_t outer, inner;
  int rows, source_rows;
  bool backward;
  /// Long lines are cut into segments that run independently. Each starts `lead_in` rows early from
  /// zeros, by which time the true start would have no visible effect.
  int segment_rows, lead_in;

  KNOTWORK_INLINE std::int64_t lines() const { return outer * inner; }
  KNOTWORK_INLINE std::int64_t segments() const { return ceil_div(rows, segment_rows); }

  /// Sweeps one segment of lines [line, line + count), side by side, with `count <= Width`.
  template <typename T, int Width>
  KNOTWORK_INLINE void sweep(std::int64_t segment, std::int64_t line, int count) const {
    const T* from[Width];
    T* to[Width];
    for (int k = 0; k < Width; ++k) {
      const std::int64_t own = line + (k < count ? k : 0);
      const std::int64_t slab = own / inner, column = own - slab * inner;
      from[k] = static_cast<const T*>(source) + slab * source_rows * inner + column;
      to[k] = static_cast<T*>(destination) + slab * rows * inner + column;
    }
    const std::int64_t begin = segment * segment_rows;
    const std::int64_t end = begin + segment_rows < rows ? begin + segment_rows : rows;
    double recent[kMaxBand][Width] = {};
    for (std::int64_t i = begin > lead_in ? begin - lead_in : 0; i < end; ++i) {
      const SweepRow step = steps[i];
      double y[Width] = {};
      if (step.source >= 0) {
        for (int k = 0; k < Width; ++k) y[k] = step.scale * from[k][step.source * inner];
      }
      for (int j = 0; j < step.count; ++j) {
        const double multiplier = multipliers[step.first + j];
        const double* earlier = recent[(i - 1 - j) & (kMaxBand - 1)];
        for (int k = 0; k < Width; ++k) y[k] -= multiplier * earlier[k];
      }
      for (int k = 0; k < Width; ++k) recent[i & (kMaxBand - 1)][k] = y[k];
      if (i < begin) continue;
      const std::int64_t row = backward ? rows - 1 - i : i;
      for (int k = 0; k < Width; ++k) to[k][row * inner] = static_cast<T>(y[k]);
    }
  }
};

}  // namespace knotwork
