#pragma once

#include "core/numbers.h"

namespace knotwork {

/// Writes a dense grid (batches, depth, height, width, rank) from dense matrices.
struct AffineGrid {
  struct Axis {
    std::int64_t extent;
    double half_step;

    /// The middle of the axis is at 0.
    KNOTWORK_INLINE double at(std::int64_t index) const {
      return double(2 * index + 1 - extent) * half_step;
    }
  };

  const void* matrices;
  DType matrix_dtype;
  void* grid;
  DType dtype;  ///< float32 or float64
  int rank;
  std::int64_t batches;
  Axis x, y, z;

  KNOTWORK_INLINE std::int64_t rows() const { return batches * z.extent * y.extent; }

  /// Along a row, a coordinate is `start + rate * x`.
  struct Line {
    double start, rate;
  };

  KNOTWORK_INLINE Line line(std::int64_t row, int coordinate) const {
    const std::int64_t plane = row / y.extent, batch = plane / z.extent;
    const auto entry = [&](int column) {
      return load_real(matrices, matrix_dtype, (batch * rank + coordinate) * (rank + 1) + column);
    };
    const double depth = rank == 3 ? entry(2) * z.at(plane - batch * z.extent) : 0;
    return {entry(1) * y.at(row - plane * y.extent) + depth + entry(rank), entry(0)};
  }
};

}  // namespace knotwork
