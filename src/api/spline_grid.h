#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/solve.h"
#include "core/spline_axis.h"
#include "core/views.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// All that interpolators on one grid share, on the host: axes, options and factorisations.
struct SplineSpace {
  /// Checks the grid and options, for values on the queue's device.
  SplineSpace(const Queue& queue, const Grid& grid, InterpolatorOptions chosen);

  /// Fills in `systems`.
  void factorise(std::string_view call);

  int rank() const { return static_cast<int>(axes.size()); }
  bool needs_fit() const;

  /// Where the grid starts among the axes of an array of values.
  int first_axis(int array_rank) const {
    return options.axis + (options.axis < 0 ? array_rank : 0);
  }

  /// Puts the grid's axes first, ascending. `to_given_order` undoes that.
  template <typename View>
  View to_kernel_order(const View& view) const {
    const int first = first_axis(view.rank());
    return flip_reversed(rotate_axes(view, 0, first, first + rank()));
  }
  template <typename View>
  View to_given_order(const View& view) const {
    return rotate_axes(flip_reversed(view), 0, rank(), rank() + first_axis(view.rank()));
  }

  InterpolatorOptions options;
  std::vector<SplineAxis> axes;
  /// Absent where an axis is linear, or has too few nodes for a fit.
  std::vector<std::optional<BandedSystem>> systems;

 private:
  template <typename View>
  View flip_reversed(View view) const {
    for (int a = 0; a < rank(); ++a) {
      if (axes[a].is_reversed()) view = flip(view, a);
    }
    return view;
  }
};

/// A spline space with its tables on a device.
struct SplineGrid {
  SplineGrid(Queue& queue, std::shared_ptr<const SplineSpace> on_host);

  /// Writes the coefficients of `values`. Both are in kernel order, and `coefficients` is dense.
  void fit(const Queue& queue, const ArrayView& values, const MutableArrayView& coefficients) const;

  std::shared_ptr<const SplineSpace> space;
  std::shared_ptr<Storage> storage;
  std::vector<detail::Axis> axes;
  std::vector<std::optional<LineSolver>> solvers;
};

}  // namespace knotwork
