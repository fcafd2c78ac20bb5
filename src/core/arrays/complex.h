#pragma once

#include <cmath>
#include <type_traits>

#include "knotwork/config.h"

namespace knotwork {

/// NumPy's complex arithmetic, on the host and on a GPU.
template <typename T>
struct Complex {
  T real, imag;

  Complex() = default;
  KNOTWORK_HOST_DEVICE constexpr Complex(T re, T im = 0) : real(re), imag(im) {}

  friend KNOTWORK_INLINE Complex operator-(Complex z) { return {-z.real, -z.imag}; }
  friend KNOTWORK_INLINE Complex operator+(Complex a, Complex b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  friend KNOTWORK_INLINE Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  /// Smith's method, which does not overflow in the square of the divisor.
  friend KNOTWORK_HOST_DEVICE Complex operator/(Complex a, Complex b) {
    if (std::fabs(b.real) < std::fabs(b.imag)) {
      a = {a.imag, -a.real};
      b = {b.imag, -b.real};
    }
    const T ratio = b.imag / b.real, divisor = b.real + b.imag * ratio;
    return {(a.real + a.imag * ratio) / divisor, (a.imag - a.real * ratio) / divisor};
  }
  /// By real and then imaginary part, and false if any part is NaN.
  friend KNOTWORK_INLINE bool operator>(Complex a, Complex b) {
    return !std::isnan(a.imag) && !std::isnan(b.imag) &&
           (a.real > b.real || (a.real == b.real && a.imag > b.imag));
  }
};

template <typename T>
inline constexpr bool kIsComplex = false;
template <typename T>
inline constexpr bool kIsComplex<Complex<T>> = true;

template <typename T>
KNOTWORK_INLINE bool is_nan(T x) {
  if constexpr (kIsComplex<T>) {
    return is_nan(x.real) || is_nan(x.imag);
  } else if constexpr (std::is_integral_v<T>) {
    return false;
  } else {
    return std::isnan(x);
  }
}

}  // namespace knotwork
