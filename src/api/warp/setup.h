#pragma once

#include "api/resample/part.h"
#include "api/warp/geometry.h"
#include "api/warp/prefilter.h"

namespace knotwork {

inline Device working_device(Device device, const Context& context) {
  return context.strategy == "reference" ? Device::cpu() : device;
}

/// What stands where a real warp has no samples.
struct Filling {
  Fill one = 0;
  /// If set, it stands for that: a value for each image, as `WarpGeometry::spread_over_images` has
  /// them.
  std::optional<ArrayView> each = {};
};

/// What a warp between two shapes shares with its backward pass. Its arrays are real, and it works
/// on them as (batch, channels, warped axes...); see `WarpGeometry::flattened`.
class WarpSetup {
 public:
  /// Checks the mapping and the options.
  WarpSetup(Executor& executor, const Mapping& mapping, const WarpShapes& shapes,
            const WarpOptions& options, bool wants_slopes);

  const WarpGeometry& geometry() const { return geometry_; }
  /// The options' fill values, which may be complex.
  Filling filling() const;

  /// A spline filters only the samples that it reads. This returns those of an array of the input's
  /// shape, which the warp then takes for the whole. `origin` becomes the index at which they
  /// start.
  template <typename View>
  View cropped(const View& input, DType result, Dims& origin);

  bool is_filtered() const { return is_filtered_; }

 protected:
  /// What the outputs read, with arithmetic in `precision`.
  AxisChunks reads(DType precision) const;

  /// Applies `steps_`, or their transpose.
  void resample_steps(const ArrayView& from, const MutableArrayView& to, const Fill& fill,
                      bool is_transposed) const;

  bool suits_as_output(const ArrayView& ordered) const;
  /// The order in memory for a flattened input: channels go last if they do in the output.
  Dims order_like(const ArrayView& output) const;

  /// For `arithmetic_dtype`.
  double amplification() const;
  Prefilter prefilter(DType dtype, double fill) const;
  /// The fill values on the executor's device, flattened for an input of this shape. It has no data
  /// if there is only one.
  Input flattened_fills(const Filling& filling, const Dims& shape, DType dtype) const;
  /// The input, flattened. If it needs the filter, the result has its dtype, and `order`.
  Input coefficients(const ArrayView& input, Prefilter filter, const Input& fills,
                     const Dims& order) const;

  /// The arrays are flattened, and `slopes` is a field or null.
  void describe(WarpProblem& problem, const ArrayView& source, const MutableArrayView& output,
                DType dtype, const ArrayView* slopes) const;
  static void describe_fill(WarpProblem& problem, const Fill& one, const Input& each);

  Executor& executor_;
  /// With `method` turned into a degree, and with no option set that has no effect.
  WarpOptions options_;
  WarpBasis basis_;
  bool is_filtered_;
  WarpGeometry geometry_;
  /// Set if the resample engine can do the whole warp.
  std::optional<FlippedSteps> steps_;

 private:
  void check_derivatives(bool wants_slopes) const;
  void check_footprint() const;
  double greatest_stretch() const;
};

}  // namespace knotwork
