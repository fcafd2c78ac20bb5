#pragma once

#include <cstdint>

#include "core/arrays/cast.h"
#include "core/loop_nest.h"

// All arrays of a problem have its dtype, and products and sums are rounded as NumPy rounds them.
namespace knotwork {

struct HornerProblem {
  const void* coefficients;
  std::int64_t powers, power_stride;
  /// May be the output itself.
  const void* x;
  void* output;
  DType dtype;
  /// The offsets are into the coefficients, `x` and the output.
  LoopNest<3> loops;

  /// Calls `visit(Type<T>)`. Integers all go as unsigned, since wrapping arithmetic gives the same
  /// bits.
  template <typename Visit>
  void visit_type(Visit visit) const {
    if (dtype.is_inexact()) return visit_inexact(dtype, visit);
    dtype == kBool ? visit(Type<bool>{}) : visit_unsigned(dtype.bytes, visit);
  }

  /// Makes `count` results, at most `Most`, that are `spacing` apart in the innermost loop. Unless
  /// `Most` is 1, they share their coefficients.
  template <typename T, int Most>
  KNOTWORK_INLINE void evaluate(std::int64_t first, int count, int spacing) const {
    const auto start = loops.offsets(first);
    const T* const points = static_cast<const T*>(x) + start.of[1];
    T xs[Most], ys[Most];
    for (int i = 0; i < Most; ++i) {
      xs[i] = i < count ? points[i * spacing * loops.strides[0].of[1]] : T(0);
      ys[i] = T(0);
    }
    for (std::int64_t power = 0; power < powers; ++power) {
      const T c = static_cast<const T*>(coefficients)[start.of[0] + power * power_stride];
      for (int i = 0; i < Most; ++i) ys[i] = plus(times(ys[i], xs[i]), c);
    }
    T* const results = static_cast<T*>(output) + start.of[2];
    for (int i = 0; i < Most; ++i) {
      if (i < count) results[i * spacing * loops.strides[0].of[2]] = ys[i];
    }
  }

  /// Whether the innermost loop has one polynomial, and at least this many points.
  bool has_runs_of(int points) const {
    return loops.strides[0].of[0] == 0 && loops.extents[0] >= points;
  }
};

struct PowersProblem {
  const void* x;
  void* output;
  std::int64_t powers, power_stride;
  DType dtype;
  /// The offsets are into `x` and the output.
  LoopNest<2> loops;

  /// Writes every power of `count` neighbours in the innermost loop, at most `Most`.
  template <typename T, int Most>
  KNOTWORK_INLINE void raise(std::int64_t first, int count) const {
    const auto start = loops.offsets(first), step = loops.strides[0];
    T xs[Most], ys[Most];
    T* results = static_cast<T*>(output) + start.of[1];
    for (int i = 0; i < count; ++i) {
      ys[i] = xs[i] = static_cast<const T*>(x)[start.of[0] + i * step.of[0]] + T(0);
      results[i * step.of[1]] = xs[i] * T(0) + T(1);  // NaN for an infinite x
    }
    for (std::int64_t power = 1; power < powers; ++power) {
      results += power_stride;
      for (int i = 0; i < count; ++i) {
        results[i * step.of[1]] = ys[i];
        ys[i] = ys[i] * xs[i];
      }
    }
  }
};

/// Sets the nonzero entries of a companion matrix.
struct CompanionProblem {
  const void* coefficients;
  void* matrix;
  std::int64_t degree, power_stride, row_stride, column_stride;
  DType dtype;

  template <typename T>
  KNOTWORK_INLINE void set_row(std::int64_t row) const {
    const T* const c = static_cast<const T*>(coefficients);
    T* const entries = static_cast<T*>(matrix) + row * row_stride;
    if (row > 0) entries[(row - 1) * column_stride] = T(1);
    entries[(degree - 1) * column_stride] =
        T(0) + -(c[row * power_stride] / c[degree * power_stride]);
  }
};

}  // namespace knotwork
