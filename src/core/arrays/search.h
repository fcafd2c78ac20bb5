#pragma once

#include "core/loop_nest.h"
#include "core/numbers.h"

namespace knotwork {

/// Find the first element, in flat order, that lies outside [low, high].
struct SearchProblem {
  const void* data;
  DType dtype;
  LoopNest<1> loops;
  double low, high;
  bool nan_is_outside;

  KNOTWORK_INLINE bool is_outside(double x) const {
    return x < low || x > high || (nan_is_outside && x != x);
  }
};

}  // namespace knotwork
