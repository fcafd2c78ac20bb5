#pragma once

#include "core/sample/scatter.h"

namespace knotwork::cpu {

/// The sums that one thread owns: those at offsets in [begin, end), which are whole slices of the
/// first axis. Each sum gets its terms in the order of the points, however the slabs are cut.
struct Slab {
  std::int64_t begin, end;

  bool holds(std::int64_t offset) const { return offset >= begin && offset < end; }
};

/// Adds one point's terms. Its first tap is at `offset`, and its weights lie `pitch` apart.
void scatter_point(const ScatterProblem& problem, Slab slab, std::int64_t point,
                   std::int64_t offset, const double* weights, int pitch);

/// Weighs 64 points across SIMD lanes, then adds rows of taps as vectors.
void scatter_rows(const ScatterProblem& problem, Slab slab);

}  // namespace knotwork::cpu
