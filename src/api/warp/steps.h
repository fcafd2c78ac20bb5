#pragma once

#include <optional>

#include "api/resample/resample.h"
#include "knotwork/warp.h"

namespace knotwork {

/// A shift or a zoom as a table for each axis that changes, if tables can express it.
std::optional<ResampleSteps> separable_steps(const Mapping& mapping, const Dims& from,
                                             const Dims& to, const WarpOptions& options);

}  // namespace knotwork
