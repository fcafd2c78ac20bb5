#pragma once

#include <cmath>

#include "knotwork/config.h"

namespace knotwork {

/// The least and the greatest of some samples. Rounding can take their weighted mean beyond those,
/// which would turn a plateau of 255 into 254.99998, and one of the greatest float into infinity.
template <typename Real>
struct Extremes {
  Real low = INFINITY, high = -INFINITY;

  KNOTWORK_INLINE void add(Real sample) {
#ifdef __CUDA_ARCH__
    low = fmin(low, sample), high = fmax(high, sample);
#else
    low = sample < low ? sample : low, high = sample > high ? sample : high;
#endif
  }

  /// There must have been a sample. NaN stays NaN.
  KNOTWORK_INLINE Real clamp(Real mean) const {
    return mean < low ? low : mean > high ? high : mean;
  }
};

/// Rounds the second weight of a linear stencil so that `1 - t` is exact, and the two add up to
/// exactly 1. A product and a fused multiply-add then reproduce two equal samples exactly, with no
/// need for `Extremes`.
template <typename Real>
KNOTWORK_INLINE Real complementable(Real t) {
  return 1 - (1 - t);
}

}  // namespace knotwork
