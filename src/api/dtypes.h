#pragma once

#include "knotwork/dtype.h"

// The dtypes in which tables are held and summed.

namespace knotwork {

/// Floats keep their dtype and halves widen. Integers give float32 up to 16 bits, and else float64.
constexpr DType working_dtype(DType dtype) {
  if (dtype.is_complex() || dtype == kFloat32) return dtype;
  return dtype.bytes <= 2 ? kFloat32 : kFloat64;
}

constexpr DType widened(DType dtype) { return dtype.is_complex() ? kComplex128 : kFloat64; }

/// The dtype in which the reference strategy holds a table.
constexpr DType reference_dtype(DType dtype) { return dtype.is_inexact() ? widened(dtype) : dtype; }

}  // namespace knotwork
