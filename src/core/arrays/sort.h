#pragma once

#include <cstdint>

#include "core/arrays/complex.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// Sorts each row of a dense array of float32, float64 or complex numbers. The three arrays are
/// distinct, and start on 16-byte boundaries.
struct SortProblem {
  const void* input;
  void* output;
  /// As large as the output.
  void* spare;
  DType dtype;
  std::int64_t rows, length;
};

/// NumPy's order, in which NaN is last.
template <typename T>
KNOTWORK_INLINE bool comes_before(T a, T b) {
  return (a < b) | (!is_nan(a) & is_nan(b));
}

/// First the numbers with no NaN, then r + NaN j, then NaN + r j, and then NaN + NaN j.
template <typename T>
KNOTWORK_INLINE bool comes_before(Complex<T> a, Complex<T> b) {
  // Each rule overrides the one before it. Without branches, this is a few predicate operations.
  const auto unless_one_is_nan = [](bool otherwise, T x, T y) {
    return (!is_nan(x) & is_nan(y)) | (otherwise & (!is_nan(x) | is_nan(y)));
  };
  const bool is_less = (a.real < b.real) | (!(a.real > b.real) & (a.imag < b.imag));
  return unless_one_is_nan(unless_one_is_nan(is_less, a.imag, b.imag), a.real, b.real);
}

}  // namespace knotwork
