#pragma once

#include <cmath>
#include <limits>

#include "core/numbers.h"

// Filters overshoot, and their partial sums more so, which overflows beside a no-data value such as
// the least float32. So their weights are damped by a power of 2, and results are multiplied by its
// inverse, the gain. Both steps are exact.
namespace knotwork {

/// Whether samples of a real dtype, or the fill value, may be close to overflowing in the dtype
/// `arithmetic`.
inline bool needs_headroom(DType samples, double fill, DType arithmetic) {
  return samples == arithmetic || (samples == kBFloat16 && arithmetic == kFloat32) ||
         std::fabs(fill) > 0x1p100;
}

/// A restored result that exceeds the greatest finite number by at most this factor is put down to
/// rounding errors, and saturates.
template <typename Real>
inline constexpr Real kRoundingExcess = 1 + 256 * std::numeric_limits<Real>::epsilon();

/// Undoes the damping of a result.
template <typename Real>
KNOTWORK_INLINE Real restored(Real damped, Real gain) {
  constexpr Real kGreatest = std::numeric_limits<Real>::max(), kShrink = 1 / kRoundingExcess<Real>;
  const Real full = damped * gain;
  const bool is_barely_over =
      (std::fabs(full) > kGreatest) & (std::fabs(damped * (kShrink * gain)) <= kGreatest);
  return is_barely_over ? std::copysign(kGreatest, full) : full;
}

}  // namespace knotwork
