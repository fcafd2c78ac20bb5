#pragma once

// The part of the standard library that a view uses. NVRTC has none of it, and compiles C++17
// unless it is told otherwise, so the headers of a view keep to that.

#ifndef __CUDACC_RTC__

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define KNOTWORK_NAN NAN
#define KNOTWORK_INFINITY HUGE_VAL

#else

#define KNOTWORK_NAN __longlong_as_double(0x7ff8000000000000)
#define KNOTWORK_INFINITY __longlong_as_double(0x7ff0000000000000)

// Inside our namespace, so as not to clash with the stand-ins that CuPy and others bring.
namespace knotwork::std {

using ::fabs;
using ::floor;
using ::fma;
using ::isfinite;
using ::isnan;
using ::log;

using uint8_t = unsigned char;
using int64_t = long long;
using uint64_t = unsigned long long;

template <typename A, typename B>
inline constexpr bool is_same_v = false;
template <typename A>
inline constexpr bool is_same_v<A, A> = true;

template <typename T>
inline constexpr bool is_integral_v = T(0.5) == T(0);

template <bool Condition, typename Then, typename Else>
struct conditional {
  using type = Then;
};
template <typename Then, typename Else>
struct conditional<false, Then, Else> {
  using type = Else;
};
template <bool Condition, typename Then, typename Else>
using conditional_t = typename conditional<Condition, Then, Else>::type;

}  // namespace knotwork::std

#endif
