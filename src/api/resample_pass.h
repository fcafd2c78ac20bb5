#pragma once

#include "api/resample.h"

namespace knotwork {

/// Applies one or two steps, whose axes ascend, straight from `input` to `output`. Returns false,
/// having done nothing, if two steps would be better taken one at a time.
bool resample_pass(Queue& queue, const ArrayView& input, const MutableArrayView& output,
                   std::span<const ResampleStep> steps, const ResampleOptions& options,
                   bool is_double);

}  // namespace knotwork
