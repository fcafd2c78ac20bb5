#pragma once

#include <cstdint>
#include <type_traits>

#include "core/arrays/complex.h"
#include "core/numbers.h"

// Every cast goes through a working type, so that n dtypes need 2n routines rather than n^2. The
// working types are int64, float, double and Complex<double>.
namespace knotwork {

/// A byte of a bool array, which other code may have set to more than 1.
enum class Bool : std::uint8_t {};

/// The working type for a cast or a sum between two real dtypes.
constexpr DType working_dtype(DType a, DType b) {
  const auto fits_float = [](DType dtype) { return dtype.bytes <= (dtype.is_inexact() ? 4 : 2); };
  if (!a.is_inexact() && !b.is_inexact()) return kInt64;
  return fits_float(a) && fits_float(b) ? kFloat32 : kFloat64;
}

/// Calls `visit(Type<T>)` for a real working type.
template <typename Visit>
void visit_working(DType dtype, Visit visit) {
  if (dtype == kInt64) return visit(Type<std::int64_t>{});
  dtype == kFloat32 ? visit(Type<float>{}) : visit(Type<double>{});
}

/// Calls `visit(Type<T>)` for float32, float64 or a complex dtype.
template <typename Visit>
void visit_inexact(DType dtype, Visit visit) {
  if (dtype == kComplex64) return visit(Type<Complex<float>>{});
  if (dtype == kComplex128) return visit(Type<Complex<double>>{});
  dtype == kFloat32 ? visit(Type<float>{}) : visit(Type<double>{});
}

/// Calls `visit(Type<T>)` with the type of a dtype that is worked on as `Working`.
template <typename Working, typename Visit>
KNOTWORK_INLINE void visit_stored(DType dtype, Visit visit) {
  if constexpr (kIsComplex<Working>) {
    dtype.bytes == 8 ? visit(Type<Complex<float>>{}) : visit(Type<Complex<double>>{});
  } else if (dtype.kind == DType::kBool) {
    visit(Type<Bool>{});
  } else if constexpr (std::is_integral_v<Working>) {
    visit_integer(dtype, visit);
  } else {
    visit_real(dtype, [&]<typename T>(Type<T> type) {
      if constexpr (sizeof(T) <= sizeof(Working)) visit(type);
    });
  }
}

/// Integers wrap. A float is truncated first, and counts as -2^63 if no 64-bit integer holds it.
template <typename To, typename From>
KNOTWORK_INLINE To cast(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (kIsComplex<From>) {
    return To(x.real, x.imag);
  } else if constexpr (std::is_same_v<To, Bool>) {
    return Bool(x != 0);
  } else if constexpr (std::is_same_v<From, Bool>) {
    return To(x != Bool{});
#if __CUDA_ARCH__ >= 800
  } else if constexpr (std::is_same_v<To, float> && std::is_same_v<From, Float16>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
  } else if constexpr (std::is_same_v<From, float> && std::is_class_v<To>) {
    To narrow(0.0F);
    if constexpr (std::is_same_v<To, Float16>)
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
    if constexpr (std::is_same_v<To, BFloat16>)
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
    return narrow;
#endif
  } else if constexpr (std::is_same_v<To, float> && std::is_same_v<From, BFloat16>) {
    return std::bit_cast<float>(std::uint32_t{x.bits} << 16);
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (x >= From(0x1p63) && x < From(0x1p64)) return To(std::uint64_t(x));
    return To(std::fabs(x) < From(0x1p63) ? std::int64_t(x) : INT64_MIN);
  } else {
    return To(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
  }
}

/// A sum in which integers wrap.
template <typename T>
KNOTWORK_INLINE T plus(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return T(std::uint64_t(a) + std::uint64_t(b));
  } else {
    return a + b;
  }
}

/// A product in which integers wrap.
template <typename T>
KNOTWORK_INLINE T times(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return T(std::uint64_t(a) * std::uint64_t(b));
  } else {
    return a * b;
  }
}

}  // namespace knotwork
