#pragma once

#include "core/resample/resample.h"
#include "knotwork/detail/stencil.h"

namespace knotwork {

/// Weighted sums over two axes in one pass, for any tables. Each output row is summed down into a
/// row of sums, and then across. Both arrays are float32 or both float64, their columns are
/// adjacent, and the tables are sparse, in that precision.
struct RowSums {
  const void* input;
  void* output;
  DType dtype;
  ResampleAxis rows, columns;
  LoopNest<2> planes;
  /// If so, NaNs are left out, a second row sums the other weights, and results are means. The CPU
  /// serves only this case.
  bool skips_nan;
  double least_weight;

  /// The most bytes in an input row.
  static constexpr std::int64_t kLongestRow = 24 << 10;

  /// Calls `visit(index, weight)` for each tap of output `j`.
  template <typename T, typename Visit>
  KNOTWORK_INLINE static void for_each_tap(const ResampleAxis& axis, int j, Visit visit) {
    const int* const starts = axis.taps.integers;
    const int* const indices = starts + axis.table_outputs + 1;
    for (int k = starts[j], end = starts[j + 1]; k < end; ++k)
      visit(indices[k], static_cast<const T*>(axis.taps.weights)[k]);
  }

  template <typename T>
  KNOTWORK_INLINE static void add(T value, T weight, T& sum, T& valid) {
    const bool is_hole = value != value;  // NOLINT(misc-redundant-expression)
    sum += weight * (is_hole ? 0 : value);
    valid += is_hole ? 0 : weight;
  }

  /// Output `j` of a row.
  template <typename T>
  KNOTWORK_INLINE T across(int j, const T* sums) const {
    T sum = 0;
    for_each_tap<T>(columns, j, [&](int i, T weight) { sum += weight * sums[i]; });
    return sum;
  }
  template <typename T>
  KNOTWORK_INLINE T across(int j, const T* sums, const T* weights) const {
    T sum = 0, valid = 0;
    for_each_tap<T>(columns, j, [&](int i, T weight) {
      sum += weight * sums[i], valid += weight * weights[i];
    });
    return detail::weighs_enough<T>(valid, least_weight) ? sum / valid : T(NAN);
  }
};

}  // namespace knotwork
