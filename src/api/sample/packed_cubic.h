#pragma once

#include <mutex>

#include "api/executor.h"

namespace knotwork {

/// A second layout for the coefficients of a cubic spline on the CPU, in which a point reads 10
/// cache lines rather than 22 (in 3-d float64). Each run of four taps along the last axis is stored
/// whole, with the axis before it adjacent. That takes four times the memory, so it is made only
/// for a modest table, and only once a call is large enough to repay the copy. Thread-safe.
class PackedCubic {
 public:
  static constexpr std::int64_t kBudgetBytes = std::int64_t{64} << 20;

  /// Points the problem's axes at the packed copy of `coefficients`, which must never change, and
  /// returns its first element. Returns null if the problem is better off without.
  const void* apply(const Executor& executor, const ArrayView& coefficients, std::int64_t points,
                    SampleProblem& problem) const;

 private:
  mutable std::once_flag made_;
  mutable Scratch packed_;
};

}  // namespace knotwork
