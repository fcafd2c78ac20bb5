#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "knotwork/config.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// A 16-bit IEEE-style float, for storage only. It converts to and from float and double without
/// branches, so that loops vectorise.
template <int FractionBits>
struct ShortFloat {
  std::uint16_t bits;

  /// Rounds to the nearest, with ties to even.
  template <std::floating_point Real>
  KNOTWORK_HOST_DEVICE explicit ShortFloat(Real x) {
    using W = Wider<Real>;
    using Bits = typename W::Bits;
    const Real size = std::fabs(x);
    const Bits given = std::bit_cast<Bits>(size);
    const Bits wide = (given < W::kHuge ? given : Bits{W::kHuge}) - W::kRebias;
    const Bits half = (Bits{1} << (W::kDropped - 1)) - 1 + (wide >> W::kDropped & 1);
    // A fraction that rounds up to 2 carries into the exponent, as it should.
    const Bits normal = (wide + half) >> W::kDropped;
    const Bits subnormal = std::bit_cast<Bits>(size + W::units()) - W::kUnits;
    const Bits code = std::isnan(x) ? kInfinity + kOne / 2 : normal > kOne ? normal : subnormal;
    bits = static_cast<std::uint16_t>(code | (std::bit_cast<Bits>(x) >> W::kSignShift & 0x8000));
  }

  template <std::floating_point Real>
  KNOTWORK_HOST_DEVICE explicit operator Real() const {
    using W = Wider<Real>;
    using Bits = typename W::Bits;
    const Bits code = bits & 0x7fff, wide = code << W::kDropped;
    const Real subnormal = std::bit_cast<Real>(W::kUnits + code) - W::units();
    const Bits size = code < kOne        ? std::bit_cast<Bits>(subnormal)
                      : code < kInfinity ? wide + W::kRebias
                                         : wide | (2 * W::kOwnBias + 1) << W::kFractionBits;
    return std::bit_cast<Real>(size | Bits(bits & 0x8000) << W::kSignShift);
  }

 private:
  static constexpr int kOne = 1 << FractionBits, kInfinity = 0x8000 - kOne;
  static constexpr int kBias = (1 << (14 - FractionBits)) - 1;

  /// Numbers that relate the two formats, as bits of the wider.
  template <typename Real>
  struct Wider {
    using Bits = std::conditional_t<sizeof(Real) == 8, std::int64_t, std::int32_t>;
    static constexpr int kFractionBits = std::numeric_limits<Real>::digits - 1;
    static constexpr int kDropped = kFractionBits - FractionBits,
                         kSignShift = 8 * sizeof(Real) - 16;
    static constexpr Bits kOwnBias = std::numeric_limits<Real>::max_exponent - 1;
    static constexpr Bits kRebias = (kOwnBias - kBias) << kFractionBits;
    /// The power of two that has infinity's code.
    static constexpr Bits kHuge = (kOwnBias + 1 + kBias) << kFractionBits;
    /// The power of two whose last bit is worth the smallest subnormal.
    static constexpr Bits kUnits = (kOwnBias + 1 - kBias + kDropped) << kFractionBits;

    KNOTWORK_INLINE static Real units() { return std::bit_cast<Real>(Bits{kUnits}); }
  };
};

using Float16 = ShortFloat<10>;
using BFloat16 = ShortFloat<7>;

__extension__ using Wide = __int128;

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

/// Kinds of number, each of which includes those before it.
enum class Family : std::uint8_t { kBool, kInteger, kFloating, kComplex };

constexpr Family family(DType dtype) {
  if (dtype.is_inexact()) return dtype.is_complex() ? Family::kComplex : Family::kFloating;
  return dtype.kind == DType::kBool ? Family::kBool : Family::kInteger;
}

inline constexpr DType kBool = dtype_of<bool>();
inline constexpr DType kInt32 = dtype_of<std::int32_t>(), kInt64 = dtype_of<std::int64_t>();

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

/// The first `sizeof(Word)` bytes of 16, on a little-endian machine.
template <typename Word>
KNOTWORK_INLINE Word low_word(const Word16& bits) {
  if constexpr (sizeof(Word) == 16) {
    return bits;
  } else {
    return Word(bits.low);
  }
}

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

/// The spacing of `dtype`'s numbers just above |x|. Integers are exact.
KNOTWORK_INLINE double ulp(double x, DType dtype) {
  if (!dtype.is_inexact() || x == 0) return 0;
  const int fraction_bits = dtype.bytes == 8              ? 52
                            : dtype.bytes == 4            ? 23
                            : dtype.kind == DType::kFloat ? 10
                                                          : 7;
  return std::ldexp(1.0, std::ilogb(x) - fraction_bits);
}

KNOTWORK_INLINE double load_real(const void* data, DType dtype, std::int64_t offset) {
  return visit_real(dtype, [&]<typename T>(Type<T>) {
    return static_cast<double>(static_cast<const T*>(data)[offset]);
  });
}

/// Integers round half away from zero and saturate, and take NaN as 0.
template <typename T>
KNOTWORK_INLINE T rounded_to(double value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr T kLowest = std::numeric_limits<T>::min(), kHighest = std::numeric_limits<T>::max();
    constexpr double kNearlyHalf = 0.5 - 0x1p-54;  // with 0.5, a value just below it would give 1
    const double nudged = value + std::copysign(kNearlyHalf, value);
    return nudged >= double(kHighest) ? kHighest
           : nudged > double(kLowest) ? T(nudged)
           : value == value           ? kLowest
                                      : T(0);
  } else {
    return T(value);
  }
}

KNOTWORK_INLINE void store_real(void* data, DType dtype, std::int64_t offset, double value) {
  visit_real(dtype,
             [&]<typename T>(Type<T>) { static_cast<T*>(data)[offset] = rounded_to<T>(value); });
}

/// Whether float32 arithmetic would be too coarse for this real dtype.
constexpr bool needs_double(DType dtype) { return dtype.bytes >= (dtype.is_inexact() ? 8 : 4); }

}  // namespace knotwork
