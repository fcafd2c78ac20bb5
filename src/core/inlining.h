#pragma once

#include "knotwork/config.h"

/// Keeps a rare path that many kernels share from being inlined into each.
#define KNOTWORK_OUT_OF_LINE KNOTWORK_HOST_DEVICE __attribute__((noinline))
