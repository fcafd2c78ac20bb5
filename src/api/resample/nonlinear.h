#pragma once

#include "api/resample/part.h"

// Resamples that are more than a weighted sum. Their arrays are real, and not empty.
namespace knotwork {

/// Both arrays have one integer dtype, and no step has a negative weight.
void resample_labels(Executor& executor, const ResamplePart& part, const Fill& fill);

/// No step has a negative weight. The input is floating.
void resample_skipping_nan(Executor& executor, const ResamplePart& part, double fill,
                           double least_weight);

/// The output has length 1 on the axis of classes, which no step resizes. `resample_part` makes the
/// values to compare, in `dtype`. If `is_plain_sum`, they are the weighted sums, rounded once.
void resample_argmax(Executor& executor, const ResamplePart& part, int axis, DType dtype,
                     bool is_plain_sum,
                     const std::function<void(const ResamplePart&)>& resample_part);

}  // namespace knotwork
