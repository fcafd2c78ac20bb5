#pragma once

#include <cstddef>
#include <cstdint>

#include "knotwork/one_shot.h"

// A linear table or a uniform cubic spline for which nothing has been prepared, because its arrays
// come anew with every call. Code that Numba compiles fills in these structs, and caches itself on
// users' disks, so their layout must never change. Strides count elements.
namespace knotwork {

struct OneShotAxis {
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

struct OneShotTable {
  const void* coefficients;
  std::int64_t channels, channel_stride;
  std::int32_t rank;
  DType dtype;
  /// 1 or 3.
  std::uint8_t degree;
  /// `kLinear`, `kClamp`, or `kFill` with zero. A slope beyond a clamped edge is the edge's.
  Outside outside;
  OneShotAxis axes[kMaxGridRank];
};

/// Asks for one term for each of `slopes`, of each channel, at each point.
struct OneShotQuery {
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

// The tests hold the Numba side to these numbers.
static_assert(offsetof(DType, kind) == 0);
static_assert(offsetof(DType, bytes) == 1);
static_assert(sizeof(DType) == 2);

static_assert(offsetof(OneShotAxis, nodes) == 0);
static_assert(offsetof(OneShotAxis, node_stride) == 8);
static_assert(offsetof(OneShotAxis, first) == 16);
static_assert(offsetof(OneShotAxis, last) == 24);
static_assert(offsetof(OneShotAxis, scale) == 32);
static_assert(offsetof(OneShotAxis, stride) == 40);
static_assert(offsetof(OneShotAxis, cells) == 48);
static_assert(offsetof(OneShotAxis, node_dtype) == 52);
static_assert(sizeof(OneShotAxis) == 56);

static_assert(offsetof(OneShotTable, coefficients) == 0);
static_assert(offsetof(OneShotTable, channels) == 8);
static_assert(offsetof(OneShotTable, channel_stride) == 16);
static_assert(offsetof(OneShotTable, rank) == 24);
static_assert(offsetof(OneShotTable, dtype) == 28);
static_assert(offsetof(OneShotTable, degree) == 30);
static_assert(offsetof(OneShotTable, outside) == 31);
static_assert(offsetof(OneShotTable, axes) == 32);
static_assert(sizeof(OneShotTable) == 32 + 56 * kMaxGridRank);

static_assert(offsetof(OneShotQuery::Coordinates, data) == 0);
static_assert(offsetof(OneShotQuery::Coordinates, stride) == 8);
static_assert(sizeof(OneShotQuery::Coordinates) == 16);

static_assert(offsetof(OneShotQuery, points) == 0);
static_assert(offsetof(OneShotQuery, terms) == 8);
static_assert(offsetof(OneShotQuery, slopes) == 16);
static_assert(offsetof(OneShotQuery, out) == 24);
static_assert(offsetof(OneShotQuery, point_stride) == 32);
static_assert(offsetof(OneShotQuery, channel_stride) == 40);
static_assert(offsetof(OneShotQuery, term_stride) == 48);
static_assert(offsetof(OneShotQuery, coordinates) == 56);
static_assert(sizeof(OneShotQuery) == 56 + 16 * kMaxGridRank);

static_assert(sizeof(Slopes) == 2);
static_assert(sizeof(OneShotAxis::cells) == 4 && sizeof(OneShotTable::rank) == 4);
static_assert(int(Outside::kFill) == 0 && int(Outside::kClamp) == 1 && int(Outside::kLinear) == 2);
static_assert(DType::kInt == 0 && DType::kUInt == 1 && DType::kFloat == 2 && DType::kBool == 6);

}  // namespace knotwork
