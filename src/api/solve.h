#pragma once

#include "api/executor.h"
#include "core/banded.h"

namespace knotwork {

/// A factored banded system, on the host.
struct BandedSystem {
  explicit BandedSystem(BandedFactors factored);

  BandedFactors factors;
  /// How many rows early a sweep over one segment must start. None if lines must not be cut into
  /// segments.
  std::optional<int> lead_in;
};

/// A banded system placed on a device. It must not outlive the system or the storage.
class LineSolver {
 public:
  LineSolver(const BandedSystem& system, Storage& storage);

  /// Solves every line along `axis`. The arrays are dense, distinct, and of one floating dtype.
  void solve(const Executor& executor, const ArrayView& right_sides,
             const MutableArrayView& solutions, int axis) const;

 private:
  const FactorRow* factors_;
  const double* multipliers_;
  int rows_;
  std::optional<int> lead_in_;
};

}  // namespace knotwork
