#pragma once

#include "knotwork/config.h"

/// For a rare path that many kernels share.
#define KNOTWORK_OUT_OF_LINE KNOTWORK_HOST_DEVICE __attribute__((noinline))
