#pragma once

#include <span>

#include "api/executor.h"
#include "core/resample/tap_table.h"
#include "core/views.h"
#include "knotwork/fill.h"

namespace knotwork {

struct ResampleStep {
  int axis;
  TapRule rule;
  /// If set, this stands for the rule, of which only the two sizes count.
  const TapTable* table = nullptr;
  /// From `new_table_id`, for a table that will be used again. Others are not cached.
  std::uint64_t table_id = 0;
};
using ResampleSteps = detail::FixedVector<ResampleStep, kMaxGridRank>;

inline ResampleStep step_of(int axis, const TapTable& table) {
  return {axis, {.inputs = table.inputs(), .outputs = table.outputs()}, &table};
}

template <typename Compare>
void sort_by_axis(ResampleSteps& steps, Compare precedes) {
  for (auto* step = steps.begin(); step != steps.end(); ++step) {
    std::iter_swap(step,
                   std::ranges::min_element(step, steps.end(), precedes, &ResampleStep::axis));
  }
}

struct ResampleOptions {
  /// Only the real part counts.
  Fill fill = 0;
  /// Whether each output is one input, bit for bit. The dtypes must then be the same.
  bool copies = false;
  /// Whether to take the steps one by one in the order given, storing each in the output's dtype.
  bool is_stepwise = false;
  /// The inverse of the damping that the input already has. See core/headroom.h.
  double gain = 1;
};

/// The narrower of float32 and float64 that suits arithmetic between two dtypes.
inline DType precision_of(DType from, DType to) {
  return needs_double(real_dtype(from)) || needs_double(real_dtype(to)) ? kFloat64 : kFloat32;
}

/// Applies at least one step to real arrays that are not empty and do not overlap.
void resample(Executor& executor, const ArrayView& input, const MutableArrayView& output,
              const ResampleSteps& steps, const ResampleOptions& options);

}  // namespace knotwork
