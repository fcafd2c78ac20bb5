#pragma once

#include <memory>

#include "knotwork/array_view.h"
#include "knotwork/grid.h"
#include "knotwork/points.h"

namespace knotwork {

/// Interpolation from a grid to fixed points, which are located once and then serve any values.
/// Immutable, thread-safe and cheap to copy.
class Plan {
 public:
  /// Lives on the device of the points, which it does not read again. It takes no PCHIP axis.
  Plan(const Grid& grid, const Points& points, const InterpolatorOptions& options = {},
       const Context& context = {});

  /// Writes what an `Interpolator` of `values` gives at the points. Unless the option `check` is
  /// false, a fit waits for the GPU.
  void operator()(const ArrayView& values, const MutableArrayView& out,
                  const Context& context = {}) const;
  Dims result_shape(const Dims& values_shape) const;
  DType result_dtype(DType values_dtype) const;

  /// The transpose of that, fit included, into a floating or complex `out`. Points that get the
  /// fill value or NaN add nothing.
  void adjoint(const ArrayView& cotangent, const MutableArrayView& out,
               const Context& context = {}) const;
  Dims adjoint_shape(const Dims& cotangent_shape) const;

  Device device() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace knotwork
