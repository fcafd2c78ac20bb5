#pragma once

#include "api/executor.h"
#include "api/sample/query.h"
#include "knotwork/one_shot.h"

// The work of one-shot splines, once their arguments have been checked. A few points are answered
// from the arrays as they are. Many, or any on a GPU, are worth making an `Interpolator` for.
namespace knotwork {

/// A `OneShotTable` on any device.
struct CheckedOneShot {
  /// The arrays of its nodes are on the host.
  const Grid& grid;
  const ArrayView& coefficients;
  int degree;
  Outside outside;

  /// `out` has a last axis for `slopes`. Throws if any node is out of order.
  void evaluate(const Executor& executor, const Points& points, std::span<const Slopes> slopes,
                const MutableArrayView& out) const;
};

void solve_natural_cubic(const Executor& executor, const Grid& grid, const ArrayView& values,
                         const MutableArrayView& coefficients);

/// Whether a query of this many results is answered faster without an `Interpolator`, which would
/// read the `listed_nodes` of the axes that are arrays.
bool is_small_query(int degree, int rank, std::int64_t listed_nodes, std::int64_t results);

}  // namespace knotwork
