#pragma once

#include "api/warp/geometry.h"
#include "api/warp/prefilter.h"

namespace knotwork {

inline Device working_device(Device device, const Context& context) {
  return context.strategy == "reference" ? Device::cpu() : device;
}

/// What a warp between two shapes shares with its backward pass. Its arrays are real, and it works
/// on them as (batch, channels, warped axes...); see `WarpGeometry::flattened`.
class WarpSetup {
 public:
  /// Checks the mapping and the options. `device` is that of the caller's arrays.
  WarpSetup(Executor& executor, const Mapping& mapping, const Dims& from, const Dims& to,
            Device device, const WarpOptions& options, bool wants_slopes);

  const WarpGeometry& geometry() const { return geometry_; }

 protected:
  /// Applies `steps_`, or their transpose.
  void resample_steps(const ArrayView& from, const MutableArrayView& to, const Fill& fill,
                      bool is_transposed) const;

  bool suits_as_output(const ArrayView& ordered) const;
  /// The order in memory for a flattened input: channels go last if they do in the output.
  Dims order_like(const ArrayView& output) const;

  /// For `arithmetic_dtype`.
  double amplification() const;
  Prefilter prefilter(DType dtype, double fill) const;
  /// The input, flattened. If it needs the filter, the result has its dtype, and `order`.
  Input coefficients(const ArrayView& input, const Prefilter& filter, const Dims& order) const;

  /// The arrays are flattened, and `slopes` is a field or null.
  void describe(WarpProblem& problem, const ArrayView& source, const MutableArrayView& output,
                DType dtype, double fill, const ArrayView* slopes) const;

  Executor& executor_;
  const WarpOptions& options_;
  bool is_filtered_;
  WarpGeometry geometry_;
  /// Set if the resample engine can do the whole warp.
  std::optional<ResampleSteps> steps_;

 private:
  void check_options() const;
};

}  // namespace knotwork
