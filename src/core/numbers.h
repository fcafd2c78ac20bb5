#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "knotwork/config.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// A 16-bit IEEE-style float, for storage only.
template <int FractionBits>
struct ShortFloat {
  static constexpr int kOne = 1 << FractionBits;
  static constexpr int kInfinity = 0x8000 - kOne;
  /// A subnormal number counts units of 2^kUnit.
  static constexpr int kUnit = 2 - (1 << (14 - FractionBits)) - FractionBits;

  std::uint16_t bits;

  KNOTWORK_HOST_DEVICE explicit ShortFloat(double x) {
    const double size = std::fabs(x);
    int code = x != x ? kInfinity + kOne / 2 : kInfinity;
    if (size < 1e39) {
      const int leading = size > 0 ? std::ilogb(size) - FractionBits : kUnit;
      const int unit = leading > kUnit ? leading : kUnit;
      // A fraction that rounds up to 2 carries into the exponent, as it should.
      code = (unit - kUnit) * kOne + static_cast<int>(std::rint(std::ldexp(size, -unit)));
      if (code > kInfinity) code = kInfinity;
    }
    bits = static_cast<std::uint16_t>(std::signbit(x) ? code | 0x8000 : code);
  }

  KNOTWORK_HOST_DEVICE explicit operator double() const {
    const int code = bits & 0x7fff;
    const int shift = code >= kOne ? code / kOne - 1 : 0;
    const double size = code < kInfinity    ? std::ldexp(double(code - shift * kOne), kUnit + shift)
                        : code == kInfinity ? HUGE_VAL
                                            : double(NAN);
    return bits & 0x8000 ? -size : size;
  }
};

using Float16 = ShortFloat<10>;
using BFloat16 = ShortFloat<7>;

template <typename T>
struct Type {
  using type = T;
};

/// Whether the library can read and write this dtype.
constexpr bool is_number(DType dtype) {
  const int bytes = dtype.bytes;
  switch (dtype.kind) {
    case DType::kInt:
    case DType::kUInt: return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    case DType::kFloat: return bytes == 2 || bytes == 4 || bytes == 8;
    case DType::kBFloat: return bytes == 2;
    case DType::kComplex: return bytes == 8 || bytes == 16;
    case DType::kBool: return bytes == 1;
  }
  return false;
}

/// Calls `visit(Type<T>)` with the unsigned integer of `bytes` bytes.
template <typename Visit>
KNOTWORK_INLINE auto visit_unsigned(int bytes, Visit visit) {
  if (bytes == 1) return visit(Type<std::uint8_t>{});
  if (bytes == 2) return visit(Type<std::uint16_t>{});
  if (bytes == 4) return visit(Type<std::uint32_t>{});
  return visit(Type<std::uint64_t>{});
}

/// Calls `visit(Type<T>)` with the type of a real floating dtype.
template <typename Visit>
KNOTWORK_INLINE auto visit_floating(DType dtype, Visit visit) {
  if (dtype.bytes == 8) return visit(Type<double>{});
  if (dtype.bytes == 4) return visit(Type<float>{});
  if (dtype.kind == DType::kFloat) return visit(Type<Float16>{});
  return visit(Type<BFloat16>{});
}

/// Calls `visit(Type<T>)` with the type of any real dtype.
template <typename Visit>
KNOTWORK_INLINE auto visit_real(DType dtype, Visit visit) {
  if (dtype.kind == DType::kFloat || dtype.kind == DType::kBFloat) {
    return visit_floating(dtype, visit);
  }
  if (dtype.kind != DType::kInt) return visit_unsigned(dtype.bytes, visit);
  return visit_unsigned(dtype.bytes,
                        [&]<typename U>(Type<U>) { return visit(Type<std::make_signed_t<U>>{}); });
}

KNOTWORK_INLINE double load_real(const void* data, DType dtype, std::int64_t offset) {
  return visit_real(dtype, [&]<typename T>(Type<T>) {
    return static_cast<double>(static_cast<const T*>(data)[offset]);
  });
}

}  // namespace knotwork
