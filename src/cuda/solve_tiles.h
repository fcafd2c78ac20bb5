#pragma once

#include "core/solve.h"
#include "knotwork/context.h"

namespace knotwork::cuda {

/// Enough for a periodic quintic. Much more would leave a tile no rows of its own.
inline constexpr int kLongestTiledLeadIn = 7 * kGpuSegmentRows;

void solve_in_tiles(const SolveProblem& problem, Stream stream);

}  // namespace knotwork::cuda
