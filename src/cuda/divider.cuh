#pragma once

#include <bit>
#include <cstdint>

namespace knotwork::cuda {

/// Divides numbers below 2^31 by multiplying.
struct Divider {
  unsigned divisor, multiplier;
  int shift;

  Divider() = default;
  explicit Divider(std::int64_t by) : divisor(unsigned(by)), shift(std::bit_width(divisor - 1)) {
    multiplier = unsigned((((std::uint64_t{1} << shift) - divisor) << 32) / divisor + 1);
  }

  __device__ unsigned quotient(unsigned n) const { return (__umulhi(n, multiplier) + n) >> shift; }
  /// Divides `n`, and returns the remainder.
  __device__ unsigned take(unsigned& n) const {
    const unsigned whole = quotient(n), rest = n - whole * divisor;
    n = whole;
    return rest;
  }
};

}  // namespace knotwork::cuda
