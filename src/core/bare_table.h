#pragma once

#include <cstdint>

#include "knotwork/config.h"
#include "knotwork/dtype.h"
#include "knotwork/options.h"

// A linear table or a uniform cubic spline for which nothing has been prepared, because its arrays
// come anew with every call. Code that Numba compiles fills in these structs, and caches itself on
// users' disks, so their layout must never change. Strides count elements.
namespace knotwork {

struct BareAxis {
  /// Null on a uniform axis. They ascend or descend, and may repeat.
  const void* nodes;
  std::int64_t node_stride;
  double first, last;
  /// Cells per unit, on a uniform axis.
  double scale;
  /// Of the coefficients.
  std::int64_t stride;
  /// At least 1.
  std::int32_t cells;
  DType node_dtype;
};

struct BareTable {
  const void* coefficients;
  std::int64_t channels, channel_stride;
  std::int32_t rank;
  DType dtype;
  /// 1 or 3.
  std::uint8_t degree;
  /// `kLinear`, `kClamp`, or `kFill` with zero. A slope beyond a clamped edge is the edge's.
  Outside outside;
  BareAxis axes[kMaxGridRank];
};

/// Bit `a` asks for the first derivative along axis `a`.
using Slopes = std::uint16_t;

/// Asks for one term for each of `slopes`, of each channel, at each point.
struct BareQuery {
  struct Coordinates {
    const double* data;
    std::int64_t stride;
  };

  std::int64_t points, terms;
  const Slopes* slopes;
  double* out;
  std::int64_t point_stride, channel_stride, term_stride;
  Coordinates coordinates[kMaxGridRank];
};

}  // namespace knotwork
