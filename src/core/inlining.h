#pragma once

#include "knotwork/config.h"

/// For a rare path that many kernels share.
#define KNOTWORK_OUT_OF_LINE KNOTWORK_HOST_DEVICE __attribute__((noinline))

#ifdef __CUDACC__
#define KNOTWORK_UNROLL_ALL KNOTWORK_UNROLL
#else
#define KNOTWORK_UNROLL_ALL _Pragma("GCC unroll 8")
#endif
