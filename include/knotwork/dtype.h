#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <type_traits>

namespace knotwork {

/// An element type. The kinds have DLPack's codes.
struct DType {
  enum Kind : std::uint8_t {
    kInt = 0,
    kUInt = 1,
    kFloat = 2,
    kBFloat = 4,
    kComplex = 5,
    kBool = 6
  };

  Kind kind = kFloat;
  std::uint8_t bytes = 8;

  constexpr bool is_complex() const { return kind == kComplex; }
  /// Real or complex floating point.
  constexpr bool is_inexact() const { return kind == kFloat || kind == kBFloat || is_complex(); }
  /// NumPy's name, such as "float64".
  std::string name() const;

  friend constexpr bool operator==(DType, DType) = default;
};

inline constexpr DType kFloat16{DType::kFloat, 2};
inline constexpr DType kBFloat16{DType::kBFloat, 2};
inline constexpr DType kFloat32{DType::kFloat, 4};
inline constexpr DType kFloat64{DType::kFloat, 8};
inline constexpr DType kComplex64{DType::kComplex, 8};
inline constexpr DType kComplex128{DType::kComplex, 16};

/// The dtype in which values are interpolated. Floats keep theirs and half precision becomes
/// float32. Integers give float32 up to 16 bits, and else float64.
constexpr DType working_dtype(DType dtype) {
  if (dtype.is_complex() || dtype == kFloat32) return dtype;
  return dtype.bytes <= 2 ? kFloat32 : kFloat64;
}

/// The dtype in which polynomials, B-splines and one-shot splines compute.
constexpr DType widened(DType dtype) { return dtype.is_complex() ? kComplex128 : kFloat64; }

namespace detail {

template <typename T>
concept Number = (std::is_arithmetic_v<T> && sizeof(T) <= 8) ||
                 std::is_same_v<std::remove_cv_t<T>, std::complex<float>> ||
                 std::is_same_v<std::remove_cv_t<T>, std::complex<double>>;

}  // namespace detail

/// Of bool, an integer, float, double, or a `std::complex` of the last two.
template <detail::Number T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return {DType::kBool, 1};
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? DType::kInt : DType::kUInt, sizeof(T)};
  } else {
    return {std::is_floating_point_v<T> ? DType::kFloat : DType::kComplex, sizeof(T)};
  }
}

}  // namespace knotwork
