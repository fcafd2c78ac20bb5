#pragma once

#include "core/resample.h"

// The tuned CPU resample kernels.
namespace knotwork::cpu {

void resample_pick(const ResampleProblem& problem);

/// False on a CPU whose vectors Highway only emulates.
bool has_blend_kernel();
void resample_blend(const ResampleProblem& problem);

}  // namespace knotwork::cpu
