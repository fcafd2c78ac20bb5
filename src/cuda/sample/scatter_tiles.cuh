#pragma once

#include <memory>
#include <optional>

#include "core/sample/scatter.h"
#include "cuda/atomic_sums.cuh"
#include "cuda/sample/tiling.cuh"

namespace knotwork::cuda {

/// Scatters many points to a cubic table of 3 axes. They are grouped by tile, and a block
/// sums its share of them in shared memory, which spares nearly all the atomics on the table.
class TiledScatter {
 public:
  /// None if it does not serve, or would not pay.
  static std::optional<Tiling> tiling_for(const ScatterProblem& problem);

  TiledScatter(const ScatterProblem& problem, const Tiling& tiling, Stream stream);

  /// Runs one of the two passes of a repeatable sum.
  template <typename T>
  void run(const AtomicSums<T>& sums) const;

 private:
  const ScatterProblem& problem_;
  Tiling tiling_;
  Stream stream_;
  TileSchedule schedule_;
  std::shared_ptr<void> scratch_;
};

}  // namespace knotwork::cuda
