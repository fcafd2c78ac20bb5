#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "knotwork/config.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// A 16-bit IEEE-style float, for storage only. Its conversions have no branches, so they
/// vectorise.
template <int FractionBits>
struct ShortFloat {
  std::uint16_t bits;

  /// Rounds to the nearest, with ties to even.
  KNOTWORK_HOST_DEVICE explicit ShortFloat(double x) {
    const double size = std::fabs(x);
    const auto wide = std::bit_cast<std::int64_t>(size < kHuge ? size : double{kHuge}) - kRebias;
    const std::int64_t half = (std::int64_t{1} << (kDropped - 1)) - 1 + (wide >> kDropped & 1);
    // A fraction that rounds up to 2 carries into the exponent, as it should.
    const std::int64_t normal = (wide + half) >> kDropped;
    const std::int64_t subnormal = std::bit_cast<std::int64_t>(size + kUnits) - kUnitsBits;
    const std::int64_t code = x != x ? kInfinity + kOne / 2 : normal > kOne ? normal : subnormal;
    bits = static_cast<std::uint16_t>(code | std::bit_cast<std::uint64_t>(x) >> 63 << 15);
  }

  KNOTWORK_HOST_DEVICE explicit operator double() const {
    const std::int64_t code = bits & 0x7fff, wide = code << kDropped;
    const double subnormal = std::bit_cast<double>(kUnitsBits + code) - kUnits;
    const std::int64_t size = code < kOne        ? std::bit_cast<std::int64_t>(subnormal)
                              : code < kInfinity ? wide + kRebias
                                                 : wide | std::int64_t{0x7ff} << 52;
    return std::bit_cast<double>(size | std::uint64_t{bits} >> 15 << 63);
  }

 private:
  static constexpr int kOne = 1 << FractionBits, kInfinity = 0x8000 - kOne;
  static constexpr int kDropped = 52 - FractionBits;
  static constexpr std::int64_t kBias = (1 << (14 - FractionBits)) - 1;
  static constexpr std::int64_t kRebias = (1023 - kBias) << 52;
  /// The power of two that has infinity's code.
  static constexpr double kHuge = std::bit_cast<double>((1024 + kBias) << 52);
  /// The last bit of this double is worth the smallest subnormal.
  static constexpr std::int64_t kUnitsBits = (1024 - kBias + kDropped) << 52;
  static constexpr double kUnits = std::bit_cast<double>(kUnitsBits);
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

/// Each of these can stand for the numbers of those before it.
enum class Family : std::uint8_t { kBool, kInteger, kFloating, kComplex };

constexpr Family family(DType dtype) {
  if (dtype.is_inexact()) return dtype.is_complex() ? Family::kComplex : Family::kFloating;
  return dtype.kind == DType::kBool ? Family::kBool : Family::kInteger;
}

inline constexpr DType kBool = dtype_of<bool>(), kInt64 = dtype_of<std::int64_t>();

/// Calls `visit(Type<T>)` with the unsigned integer of `bytes` bytes.
template <typename Visit>
KNOTWORK_INLINE auto visit_unsigned(int bytes, Visit visit) {
  if (bytes == 1) return visit(Type<std::uint8_t>{});
  if (bytes == 2) return visit(Type<std::uint16_t>{});
  if (bytes == 4) return visit(Type<std::uint32_t>{});
  return visit(Type<std::uint64_t>{});
}

/// The widest unit that memory is moved in.
struct alignas(16) Word16 {
  std::uint64_t low, high;
};

/// Like `visit_unsigned`, up to 16 bytes.
template <typename Visit>
void visit_word(int bytes, Visit visit) {
  bytes == 16 ? visit(Type<Word16>{}) : visit_unsigned(bytes, visit);
}

/// Calls `visit(Type<T>)` with the type of an integer dtype. Bool counts as uint8.
template <typename Visit>
KNOTWORK_INLINE auto visit_integer(DType dtype, Visit visit) {
  if (dtype.kind != DType::kInt) return visit_unsigned(dtype.bytes, visit);
  return visit_unsigned(dtype.bytes,
                        [&]<typename U>(Type<U>) { return visit(Type<std::make_signed_t<U>>{}); });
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
  return visit_integer(dtype, visit);
}

KNOTWORK_INLINE double load_real(const void* data, DType dtype, std::int64_t offset) {
  return visit_real(dtype, [&]<typename T>(Type<T>) {
    return static_cast<double>(static_cast<const T*>(data)[offset]);
  });
}

}  // namespace knotwork
