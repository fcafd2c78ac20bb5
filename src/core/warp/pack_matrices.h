#pragma once

#include "core/loop_nest.h"
#include "core/numbers.h"
#include "core/warp/coordinate_source.h"

namespace knotwork {

/// Lays out a `Transform`'s matrices as a `CoordinateSource` reads them, a row to an item.
struct PackMatrices {
  const void* given;
  DType dtype;
  LoopNest<1> batches;
  std::int64_t row_stride, column_stride;
  int rank, rows;
  /// Whether the problem takes the warped axes from the last to the first.
  bool is_reversed;
  CoordinateSource::MatrixRow* packed = nullptr;

  std::int64_t items() const { return batches.size * rows; }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t item) const {
    const auto place = [&](int a) { return is_reversed && a < rank ? rank - 1 - a : a; };
    const std::int64_t row =
        batches.offsets(item / rows).of[0] + place(int(item % rows)) * row_stride;
    const int padding = rank < kTunedPointRank ? kTunedPointRank - rank : 0;
    for (int b = 0; b < padding; ++b) packed[item][1 + b] = 0;
    for (int b = 0; b <= rank; ++b)
      packed[item][b == rank ? 0 : 1 + padding + b] =
          load_real(given, dtype, row + place(b) * column_stride);
  }
};

}  // namespace knotwork
