#pragma once

#include "knotwork/dtype.h"

// The dtypes in which tables are held.

namespace knotwork {

/// The dtype in which the reference strategy holds a table.
constexpr DType reference_dtype(DType dtype) { return dtype.is_inexact() ? widened(dtype) : dtype; }

}  // namespace knotwork
