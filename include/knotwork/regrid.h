#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "knotwork/array_view.h"
#include "knotwork/grid.h"

namespace knotwork {

/// For each axis: n + 1 edges that strictly ascend or descend, or the (n, 2) bounds of cells that
/// do not overlap, in any order. They may be on any device, and are read at once.
using Cells = std::vector<ArrayView>;

struct RegridOptions {
  /// Zero for none. The cells of such an axis may lie in any turn.
  PerAxis<double> period = 0.0;
  /// The axis of the grid that is in degrees, and whose lengths are measured in its sine.
  std::optional<int> latitude = {};
  /// Whether the values are amounts, which are shared by overlap, and not means.
  bool total = false;
  /// If set, NaNs are left out. A result is NaN if they leave none of its covered part, or a
  /// smaller share of it than this.
  std::optional<double> skipna = {};
  /// The axis of the values at which the grid starts. The other axes stay in place.
  int axis = 0;
  /// If false, a mean is 0 where the source covers nothing, as that of a derivative must be.
  bool marks_uncovered = true;
};

/// Conservative regridding between rectilinear grids. A result is the mean of the source over the
/// part of its cell that the source covers, and NaN where that is nothing. A total is 0 there.
/// Immutable, thread-safe and cheap to copy. It serves any device.
class Regrid {
 public:
  Regrid(const Cells& source, const Cells& target, const RegridOptions& options = {},
         const Context& context = {});

  /// `out` is floating, has `result_shape(values.shape)`, and must not overlap the values.
  void operator()(const ArrayView& values, const MutableArrayView& out,
                  const Context& context = {}) const;
  Dims result_shape(const Dims& values_shape) const;

  /// The transpose, to which a cell that gives NaN adds nothing. `skipna` has none.
  void adjoint(const ArrayView& cotangent, const MutableArrayView& out,
               const Context& context = {}) const;
  Dims adjoint_shape(const Dims& cotangent_shape) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace knotwork
