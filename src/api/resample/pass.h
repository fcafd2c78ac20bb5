#pragma once

#include "api/resample/resample.h"

namespace knotwork {

/// These become the members of a `ResampleProblem`.
struct PassOptions {
  bool is_double, copies, is_mean;
  Fill fill;
  double gain;
};

/// Applies one or two steps, or on a GPU three, straight from `input` to `output`. Their axes
/// ascend. Returns false, having done nothing, if they would be better taken in several passes.
bool resample_pass(Executor& executor, const ArrayView& input, const MutableArrayView& output,
                   std::span<const ResampleStep> steps, const PassOptions& options);

}  // namespace knotwork
