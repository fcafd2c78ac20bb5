#pragma once

#include "knotwork/config.h"
#include "knotwork/detail/standard.h"

// Views are compiled with their user's flags. Under -ffast-math a compiler assumes that no number
// is NaN or infinite, and regroups sums. So there these functions pass the bits through a volatile,
// which it cannot reason about.
namespace knotwork::detail {

#if (__FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__)) && !defined(__CUDA_ARCH__)

inline constexpr bool kIsFastMath = true;

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <typename To, typename From>
KNOTWORK_INLINE To hidden_cast(From from) {
  const volatile From stored = from;
  const From loaded = stored;
  To to;
  std::memcpy(&to, &loaded, sizeof(To));
  return to;
}

/// The bits of infinity, shifted left by one to drop the sign.
template <typename T>
inline constexpr BitsOf<T> kInfinityBits = BitsOf<T>(sizeof(T) == 8 ? 0x7ffULL << 53 : 0xffU << 24);

template <typename T>
KNOTWORK_INLINE bool is_nan(T x) {
  return hidden_cast<BitsOf<T>>(x) << 1 > kInfinityBits<T>;
}
KNOTWORK_INLINE bool is_finite(double x) {
  return hidden_cast<BitsOf<double>>(x) << 1 < kInfinityBits<double>;
}
template <typename T>
KNOTWORK_INLINE T not_a_number() {
  return hidden_cast<T>(~BitsOf<T>{0} >> 1);
}
template <typename T>
KNOTWORK_INLINE bool are_equal(T a, T b) {
  return hidden_cast<BitsOf<T>>(a) == hidden_cast<BitsOf<T>>(b) && !is_nan(a);
}
/// Rounds here, before the number goes into any other sum.
KNOTWORK_INLINE double force_rounding(double x) { return hidden_cast<double>(x); }

#else

inline constexpr bool kIsFastMath = false;

template <typename T>
KNOTWORK_INLINE bool is_nan(T x) {
  return std::isnan(x);
}
KNOTWORK_INLINE bool is_finite(double x) { return std::isfinite(x); }
template <typename T>
KNOTWORK_INLINE T not_a_number() {
  return T(KNOTWORK_NAN);
}
template <typename T>
KNOTWORK_INLINE bool are_equal(T a, T b) {
  return a == b;
}
KNOTWORK_INLINE double force_rounding(double x) { return x; }

#endif

}  // namespace knotwork::detail
