#pragma once

#include <span>
#include <string>

#include "api/dtypes.h"
#include "api/query.h"
#include "api/queue.h"
#include "core/bare_table.h"
#include "knotwork/grid.h"

// interpolation.py's splines, whose grid and coefficients come anew with every call. A few points
// are answered from the arrays as they are. Many, or any on a GPU, repay an `Interpolator`.
namespace knotwork {

/// A `BareTable` on any device, in float64 or complex128. It borrows its arguments.
struct BareSpline {
  /// Its arrays are on the host.
  const Grid& grid;
  /// With one axis more than the grid, it holds channels.
  const ArrayView& coefficients;
  int degree;
  Outside outside;

  /// Throws unless the sizes and ends of the axes are sound, and the coefficients fit them.
  void check(std::string_view call) const;
  DType result_dtype() const { return widened(coefficients.dtype); }
  /// The shape of the points, and then that of any channels.
  Dims result_shape(const Query& query) const;
  /// `out` has `result_shape`, and then an axis for `slopes`. Throws if any node is out of order.
  void evaluate(const Queue& queue, const Points& points, std::span<const Slopes> slopes,
                const MutableArrayView& out) const;
};

/// The shape of the coefficients of the natural cubic through `values`, which it checks.
Dims natural_cubic_shape(std::string_view call, const Grid& grid, const ArrayView& values);
void fit_natural_cubic(const Queue& queue, const Grid& grid, const ArrayView& values,
                       const MutableArrayView& coefficients);

/// Whether a query of this many results is answered sooner without an `Interpolator`, which would
/// read the `listed_nodes` of the axes that are arrays.
bool is_brief(int degree, int rank, std::int64_t listed_nodes, std::int64_t results);

/// The C functions that compiled code calls, by name.
std::vector<std::pair<std::string, const void*>> bare_entry_points();

}  // namespace knotwork
