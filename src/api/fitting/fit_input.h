#pragma once

#include "api/interpolator/device_grid.h"
#include "core/fitting/routines.h"
#include "knotwork/smoothing.h"

namespace knotwork {

/// The arguments of a fit, checked, and on its device in float64. A complex value is two fields.
struct FitInput {
  /// Unless `reads_values`, only their shape and dtype count.
  FitInput(Executor& executor, const Grid& axes, const Points& points, const ArrayView& given,
           bool reads_values, const SmoothingOptions& options);

  InterpolatorOptions result_options;
  Query query;
  std::shared_ptr<const DeviceGrid> grid;
  Dims field_shape;
  FieldValues values{};
  /// For each axis, or empty if it is to be chosen.
  std::vector<double> smooth;

 private:
  void check_points(const Executor& executor) const;
  void read_values(const Executor& executor, const ArrayView& given);
  void read_weights(const Executor& executor, const ArrayView& given);
  void read_left_out(const Executor& executor, const ArrayView& given, const ArrayView& like);

  std::vector<Input> copies_;
};

}  // namespace knotwork
