#pragma once

#include "core/interpolator/along.h"

namespace knotwork::cpu {

/// The targets that are merged with a column's nodes together.
inline constexpr int kMergedTargets = 8;

/// Writes the results in [begin, end) of one column. Its nodes
/// and targets are float32 or float64. Returns false if the column has no cell.
bool merge_column(const AlongProblem& problem, const AlongProblem::Offsets& offsets,
                  std::int64_t begin, std::int64_t end);

}  // namespace knotwork::cpu
