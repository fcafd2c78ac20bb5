#pragma once

#include "core/resample/resample.h"

// The tuned CPU resample kernels.
namespace knotwork::cpu {

/// The 1-d rows that "once" makes together.
inline constexpr int kRowsAtOnce = 4;

/// A row of a nearest resize. Its lengths count pixels.
struct PickedRow {
  const std::byte* input;
  std::byte* output;
  const int* sources;
  int inputs, outputs;
  std::size_t pixel_bytes;
};

void resample_pick(const ResampleProblem& problem);
void resample_spread(const ResampleProblem& problem);

/// False on a CPU whose vectors Highway only emulates.
bool has_blend_kernel();
void resample_blend(const ResampleProblem& problem);
void resample_stack(const ResampleProblem& problem);
void resample_once(const ResampleProblem& problem);
/// Makes a row of a nearest enlargement, by shuffling a vector of pixels at a time. They must have
/// 4 bytes, the sources must never decrease, and both rows must be at least `kLeastStretched` long.
void stretch_row(const PickedRow& row);
inline constexpr int kLeastStretched = 16;

/// The elements of a plane of the input or the output, whichever has more.
inline std::int64_t plane_elements(const ResampleProblem& problem) {
  return std::max(problem.rows.inputs * problem.columns.inputs,
                  problem.rows.outputs * problem.columns.outputs);
}

}  // namespace knotwork::cpu
