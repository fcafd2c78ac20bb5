#pragma once

#include "core/resample.h"

// The tuned CPU resample kernels.
namespace knotwork::cpu {

void resample_pick(const ResampleProblem& problem);
void resample_spread(const ResampleProblem& problem);

/// False on a CPU whose vectors Highway only emulates.
bool has_blend_kernel();
void resample_blend(const ResampleProblem& problem);
void resample_stack(const ResampleProblem& problem);
void resample_once(const ResampleProblem& problem);

/// Of the input or the output, whichever has more.
inline std::int64_t plane_elements(const ResampleProblem& problem) {
  return std::max(problem.rows.inputs * problem.columns.inputs,
                  problem.rows.outputs * problem.columns.outputs);
}

}  // namespace knotwork::cpu
