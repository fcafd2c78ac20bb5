#pragma once

#include "api/executor.h"
#include "core/banded.h"

namespace knotwork {

/// A banded system placed on a device. It must not outlive the factors or the storage.
class LineSolver {
 public:
  LineSolver(const BandedFactors& factors, Storage& storage);

  /// Solves every line along `axis`. The arrays are dense, distinct, and of one floating dtype.
  void solve(const Executor& executor, const ArrayView& right_sides,
             const MutableArrayView& solutions, int axis) const;

 private:
  FactorRows factors_;
  const double* multipliers_;
  int rows_;
  InnerRows inner_rows_;
  /// How many rows early a sweep over one segment must start. None if lines must not be cut.
  std::optional<int> lead_in_;
};

}  // namespace knotwork
