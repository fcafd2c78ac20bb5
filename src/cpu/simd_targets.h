#pragma once

// Include before any Highway header. Every target costs build time, so only these are compiled:
// AVX-512, AVX2 or NEON, and the baseline that Highway always adds. SVE is never one, since its
// vectors have no size, and so cannot go in arrays.
#define HWY_DISABLED_TARGETS                                                                     \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_BASELINE_TARGETS) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | \
   HWY_SVE2_128)
