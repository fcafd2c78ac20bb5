#pragma once

#include <optional>

#include "api/resample/part.h"
#include "api/warp/geometry.h"

namespace knotwork {

/// A shift, a zoom or a diagonal `Transform` as a table for each axis that changes, if tables can
/// express it. The options are settled.
std::optional<FlippedSteps> separable_steps(const Mapping& mapping, const WarpGeometry& geometry,
                                            const WarpShapes& shapes, const WarpOptions& options);

/// Narrows a rule to the outputs that `Boundary::kPixelFill` does not fill, and returns the first.
std::int64_t keep_outputs_on_pixels(TapRule& rule, double slack);

}  // namespace knotwork
