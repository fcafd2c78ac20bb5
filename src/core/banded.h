#pragma once

#include <span>
#include <vector>

#include "core/solve.h"

namespace knotwork {

/// A triangular factor, as the steps of a substitution.
struct Sweep {
  std::vector<SweepRow> steps;
  std::vector<double> multipliers;

  /// How many rows before each multiple of `segment_rows` a sweep must start for the rows that it
  /// skipped to change the result by less than a rounding error.
  int lead_in(int segment_rows) const;
};

/// The LU factors of a banded matrix, built a row at a time. Each row keeps its own width, so wide
/// end conditions do not slow the rest. There is no pivoting, which spline systems do not need.
class BandedFactors {
 public:
  /// Appends the row whose entries start at `first_column`. Its right-hand side is element `source`
  /// of a line of values, or zero if that is -1.
  void add_row(int first_column, std::span<const double> entries, int source);

  /// Whether every pivot so far is finite and nonzero.
  bool is_regular() const { return regular_; }
  const Sweep& forward() const { return lower_; }
  Sweep backward() const;

 private:
  Sweep lower_;
  /// In row order, and scaled to a unit diagonal.
  Sweep upper_;
  bool regular_ = true;
};

}  // namespace knotwork
