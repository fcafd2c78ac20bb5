#pragma once

#include <cstddef>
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

// The tests hold the Numba side to these numbers.
static_assert(offsetof(DType, kind) == 0);
static_assert(offsetof(DType, bytes) == 1);
static_assert(sizeof(DType) == 2);

static_assert(offsetof(BareAxis, nodes) == 0);
static_assert(offsetof(BareAxis, node_stride) == 8);
static_assert(offsetof(BareAxis, first) == 16);
static_assert(offsetof(BareAxis, last) == 24);
static_assert(offsetof(BareAxis, scale) == 32);
static_assert(offsetof(BareAxis, stride) == 40);
static_assert(offsetof(BareAxis, cells) == 48);
static_assert(offsetof(BareAxis, node_dtype) == 52);
static_assert(sizeof(BareAxis) == 56);

static_assert(offsetof(BareTable, coefficients) == 0);
static_assert(offsetof(BareTable, channels) == 8);
static_assert(offsetof(BareTable, channel_stride) == 16);
static_assert(offsetof(BareTable, rank) == 24);
static_assert(offsetof(BareTable, dtype) == 28);
static_assert(offsetof(BareTable, degree) == 30);
static_assert(offsetof(BareTable, outside) == 31);
static_assert(offsetof(BareTable, axes) == 32);
static_assert(sizeof(BareTable) == 32 + 56 * kMaxGridRank);

static_assert(offsetof(BareQuery::Coordinates, data) == 0);
static_assert(offsetof(BareQuery::Coordinates, stride) == 8);
static_assert(sizeof(BareQuery::Coordinates) == 16);

static_assert(offsetof(BareQuery, points) == 0);
static_assert(offsetof(BareQuery, terms) == 8);
static_assert(offsetof(BareQuery, slopes) == 16);
static_assert(offsetof(BareQuery, out) == 24);
static_assert(offsetof(BareQuery, point_stride) == 32);
static_assert(offsetof(BareQuery, channel_stride) == 40);
static_assert(offsetof(BareQuery, term_stride) == 48);
static_assert(offsetof(BareQuery, coordinates) == 56);
static_assert(sizeof(BareQuery) == 56 + 16 * kMaxGridRank);

static_assert(sizeof(Slopes) == 2);
static_assert(sizeof(BareAxis::cells) == 4 && sizeof(BareTable::rank) == 4);
static_assert(int(Outside::kFill) == 0 && int(Outside::kClamp) == 1 && int(Outside::kLinear) == 2);
static_assert(DType::kInt == 0 && DType::kUInt == 1 && DType::kFloat == 2 && DType::kBool == 6);

}  // namespace knotwork
