#pragma once

#include <algorithm>
#include <cstring>

#include "core/numbers.h"
#include "knotwork/fill.h"

namespace knotwork {

/// The real part as an element of a real dtype, in the low bytes. Integers round and saturate.
inline std::uint64_t fill_bits(const Fill& fill, DType dtype) {
  const double real = dtype == kBool ? fill.real() != 0 : fill.real();
  return visit_real(dtype, [&]<typename T>(Type<T>) {
    T element = rounded_to<T>(real);
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (fill.residue() != 0)
        element = T(std::clamp<Wide>(Wide(real) + fill.residue(), Limits::min(), Limits::max()));
    }
    std::uint64_t bits = 0;
    std::memcpy(&bits, &element, sizeof(T));
    return bits;
  });
}

/// Whether an integer dtype, or bool, holds the real part exactly.
inline bool holds(DType integers, const Fill& fill) {
  if (!(std::fabs(fill.real()) <= 0x1p64) || fill.real() != std::floor(fill.real())) return false;
  const Wide whole = Wide(fill.real()) + fill.residue();
  return visit_integer(integers, [&]<typename T>(Type<T>) {
    using Limits = std::numeric_limits<T>;
    return whole >= Limits::min() && whole <= (integers == kBool ? 1 : Limits::max());
  });
}

}  // namespace knotwork
