#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/resample/element.h"

namespace knotwork::cpu {

/// Calls `visit(sample, weight)` for the taps of output `j`, with 16-bit fixed-point weights, and
/// returns the value of their last bit. A sum of bytes is then within about 0.05 of the exact one.
template <typename Visit>
[[gnu::always_inline]] inline float visit_short_weights(const SparseTaps<float>& taps, int j,
                                                        Visit visit) {
  constexpr std::uint32_t kExponent = 0x7f800000;
  float largest = 0x1p-20F, total = 0;
  taps.for_each(j, [&](auto, float weight) { largest = std::max(largest, std::fabs(weight)); });
  const float unit =
      0x1p-14F * std::bit_cast<float>(std::bit_cast<std::uint32_t>(largest * 1.001F) & kExponent);
  // Rounding the running total keeps the weights' sum, so a flat image stays flat.
  int given = 0;
  taps.for_each(j, [&](std::int64_t sample, float weight) {
    total += weight / unit;
    const int rounded = int(std::floor(total + 0.5F));
    visit(int(sample), std::int16_t(rounded - given));
    given = rounded;
  });
  return unit;
}

}  // namespace knotwork::cpu
