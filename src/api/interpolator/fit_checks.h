#pragma once

#include "api/interpolator/grid_spec.h"

namespace knotwork {

/// Looks at the values that a spline is to be fitted to. That waits for the GPU, so there it is
/// left out unless the options ask for checks.
class FitChecks {
 public:
  /// Throws unless they suit a fit or PCHIP.
  FitChecks(const GridSpec& spec, const ArrayView& values, const Context& context);

  /// The dtype that can hold their coefficients.
  DType dtype() const;
  /// Throws if the coefficients have overflowed even so.
  void check_fitted(const ArrayView& coefficients) const;
  /// For a fit that needed float64, but is kept in float32. Throws if its coefficients are so much
  /// larger than the values that rounding them shows. Waits for the GPU.
  void check_narrowed(const ArrayView& coefficients) const;

 private:
  void check_seam(int a) const;

  const GridSpec& spec_;
  const ArrayView& values_;
  const Context& context_;
  /// Whether any value is near enough to overflow that a coefficient might.
  bool is_huge_ = false;
};

}  // namespace knotwork
