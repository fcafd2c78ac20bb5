#pragma once

#include "knotwork/config.h"

namespace knotwork::detail {

/// A hyper-dual number: a value, its derivatives along two directions, and the mixed one. It
/// differentiates the schemes that are not linear in the table, PCHIP and `skipna`.
struct Dual {
  double value = 0, first = 0, second = 0, mixed = 0;

  KNOTWORK_INLINE friend Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, a.first + b.first, a.second + b.second, a.mixed + b.mixed};
  }
  KNOTWORK_INLINE friend Dual operator*(const Dual& a, double b) {
    return {a.value * b, a.first * b, a.second * b, a.mixed * b};
  }
  KNOTWORK_INLINE friend Dual operator-(const Dual& a, const Dual& b) { return a + b * -1; }
  KNOTWORK_INLINE friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, a.first * b.value + a.value * b.first,
            a.second * b.value + a.value * b.second,
            a.mixed * b.value + a.first * b.second + a.second * b.first + a.value * b.mixed};
  }
  KNOTWORK_INLINE friend Dual operator/(const Dual& a, const Dual& b) {
    Dual q{a.value / b.value};
    q.first = (a.first - q.value * b.first) / b.value;
    q.second = (a.second - q.value * b.second) / b.value;
    q.mixed = (a.mixed - q.first * b.second - q.second * b.first - q.value * b.mixed) / b.value;
    return q;
  }
  KNOTWORK_INLINE friend bool operator<(const Dual& a, double b) { return a.value < b; }
  KNOTWORK_INLINE friend bool operator>(const Dual& a, double b) { return a.value > b; }
};

/// The axes of a `Dual`'s two directions, or -1.
struct Directions {
  int first = -1, second = -1;
};

}  // namespace knotwork::detail
