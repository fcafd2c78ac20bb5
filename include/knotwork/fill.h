#pragma once

#include <complex>
#include <concepts>
#include <cstdint>

namespace knotwork {

/// The number that stands where there is no sample: real, complex, or an integer that keeps all of
/// its 64 bits.
class Fill {
 public:
  constexpr Fill(double real = 0, double imag = 0) : real_(real), imag_(imag) {}
  template <std::floating_point Real>
  constexpr Fill(std::complex<Real> number) : Fill(number.real(), number.imag()) {}
  template <std::integral Integer>
  constexpr Fill(Integer whole) : Fill(static_cast<double>(whole)) {
    if constexpr (sizeof(Integer) == 8) {
      const Integer low = whole & 0xffffffff;
      residue_ = static_cast<int>(static_cast<double>(whole - low) - real_ + double(low));
    }
  }

  constexpr double real() const { return real_; }
  constexpr double imag() const { return imag_; }
  /// For an integer, its exact value minus `real()`, which is rounded.
  constexpr int residue() const { return residue_; }

  constexpr operator std::complex<double>() const { return {real_, imag_}; }
  friend constexpr bool operator==(const Fill&, const Fill&) = default;

 private:
  double real_, imag_;
  int residue_ = 0;
};

}  // namespace knotwork
