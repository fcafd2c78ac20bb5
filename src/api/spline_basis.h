#pragma once

#include "api/spline_table.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// The linear maps that splines on one grid are made of, and their transposes, for automatic
/// differentiation. Points that would get the fill value or NaN give zero, and add nothing. Arrays
/// are laid out as an `Interpolator` takes and gives them, and none is kept. Immutable.
class SplineBasis {
 public:
  /// `call` is a literal, which starts every error message.
  SplineBasis(std::string_view call, const Grid& grid, InterpolatorOptions options, KnotRule rule,
              Device device, const Context& context);

  /// From values to coefficients.
  void fit(const ArrayView& values, const MutableArrayView& out, const Context& context) const;
  void fit_transposed(const ArrayView& coefficients, const MutableArrayView& out,
                      const Context& context) const;

  /// From coefficients to those that users see.
  void continue_knots(const ArrayView& coefficients, const MutableArrayView& out,
                      const Context& context) const;
  void continue_knots_transposed(const ArrayView& continued, const MutableArrayView& out,
                                 const Context& context) const;

  /// From coefficients to derivative `nu` at the points. `gradient` may be null, and must be unless
  /// `nu` is zero.
  void sample(const ArrayView& coefficients, const Points& points, const Orders& nu,
              const MutableArrayView& out, const MutableArrayView* gradient,
              const Context& context) const;
  void splat(const ArrayView& cotangent, const Points& points, const Orders& nu,
             const MutableArrayView& out, const Context& context) const;

  /// From coefficients to the values at every combination of the targets.
  void on_grid(const ArrayView& coefficients, Interpolator::Targets targets,
               const MutableArrayView& out, const Context& context) const;
  void on_grid_transposed(const ArrayView& cotangent, Interpolator::Targets targets,
                          const MutableArrayView& out, const Context& context) const;

  const SplineSpace& space() const { return *grid_->space; }

 private:
  Device device() const { return grid_->storage->device(); }
  /// Borrows the array if it can.
  std::unique_ptr<SplineTable> table_of(const ArrayView& array, Given given,
                                        const Context& context) const;
  /// Checks the arrays of `continue_knots`, or of its transpose.
  void check_bases(const ArrayView& own, const ArrayView& continued) const;
  /// Checks an array that a transpose is to write.
  void check_sums(const ArrayView& out, Given given, const Dims& value_shape, DType dtype) const;

  std::shared_ptr<const SplineGrid> grid_;
};

}  // namespace knotwork
