#pragma once

#include "api/queue.h"
#include "core/banded.h"

namespace knotwork {

/// A factored banded system, on the host.
struct BandedSystem {
  explicit BandedSystem(const BandedFactors& factors);

  Sweep forward, backward;
  int lead_in;
};

/// A banded system placed on a device. It must not outlive the system or the storage.
class LineSolver {
 public:
  LineSolver(const BandedSystem& system, Storage& storage);

  /// Solves every line along `axis`. Both arrays are dense, and of one floating dtype.
  void solve(const Queue& queue, const ArrayView& right_sides, const MutableArrayView& solutions,
             int axis) const;

 private:
  struct PlacedSweep {
    const SweepRow* steps;
    const double* multipliers;
  };

  PlacedSweep forward_, backward_;
  int lead_in_;
};

}  // namespace knotwork
