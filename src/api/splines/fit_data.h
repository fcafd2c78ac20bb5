#pragma once

#include <vector>

#include "api/executor.h"
#include "knotwork/fits.h"

namespace knotwork {

/// The checked points of a 1-d fit.
struct FitData {
  /// The values become complex if they are, or if `is_complex`.
  FitData(const Executor& executor, const ArrayView& given_x, const ArrayView& given_y,
          int given_axis, bool is_complex, bool allows_ties = false);

  int count() const { return static_cast<int>(x.size()); }
  DType dtype() const { return y.view.dtype; }
  Dims value_shape() const { return y.view.shape.slice(1, y.view.rank()); }

  /// An array with the shape that the values were given in, laid out like `y`.
  Input arrange(const Executor& executor, const ArrayView& array, DType dtype) const;
  /// Throws unless the first values are within `1e-15 + tolerance * |last|` of the last.
  void check_periodic(const Executor& executor, double tolerance) const;

  int axis;
  /// Finite, and increasing but for any ties, with at least two elements.
  std::vector<double> x;
  /// Dense, with the fitted axis first.
  Input y;
};

/// Throws for NaN or infinity. Waits for the GPU.
void check_finite(const Executor& executor, std::string_view what, const ArrayView& array);
/// Likewise for the values of a fit. Returns whether they are so large that the fit might overflow.
bool check_values(const Executor& executor, const ArrayView& y);

/// Throws unless the ends agree with each other. Returns whether any derivative is complex.
bool check_ends(const Executor& executor, const SplineEnds& ends);

/// Writes a derivative to a dense row of right-hand sides, which has as many elements.
void write_end(const Executor& executor, const EndDerivative& derivative,
               const MutableArrayView& row);

}  // namespace knotwork
