#pragma once

#include <memory>

#include "api/interpolator/grid_spec.h"

namespace knotwork {

/// A `GridSpec` with its knots and factorisations on a device.
struct DeviceGrid {
  DeviceGrid(Executor& executor, std::shared_ptr<const GridSpec> on_host);

  /// Writes the dense coefficients of `values`. In both, the grid's axes ascend and start at
  /// `first`.
  void fit(const Executor& executor, const ArrayView& values, const MutableArrayView& coefficients,
           int first = 0) const;
  /// The transpose of that along the axes from `first` on, for dense coefficients in kernel order.
  Scratch fit_transposed(const Executor& executor, Scratch coefficients, int first = 0) const;
  /// The same along one axis, which needs a fit. The arrays are dense and distinct.
  void fit_transposed_along(const Executor& executor, int a, const ArrayView& coefficients,
                            const MutableArrayView& values) const;

  /// Axis `a` of a sample problem, where neighbouring coefficients lie `stride` apart.
  SampleAxis sample_axis(int a, std::int64_t stride, int order = 0) const;
  /// Sets all that `sample` needs, for coefficients in kernel order.
  void describe(SampleProblem& problem, const Dims& strides, const Orders& nu) const;

  std::shared_ptr<const GridSpec> spec;
  std::shared_ptr<Storage> storage;
  std::vector<detail::Axis> axes;
  std::vector<std::optional<LineSolver>> solvers, transposed_solvers;
};

}  // namespace knotwork
