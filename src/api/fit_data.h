#pragma once

#include <vector>

#include "api/queue.h"
#include "knotwork/fits.h"

namespace knotwork {

/// The checked points of a 1-d fit.
struct FitData {
  /// The values become complex if they are, or if `is_complex`.
  FitData(const Queue& queue, const ArrayView& given_x, const ArrayView& given_y, int given_axis,
          bool is_complex);

  int count() const { return static_cast<int>(x.size()); }
  DType dtype() const { return y.view.dtype; }
  Dims value_shape() const { return y.view.shape.slice(1, y.view.rank()); }

  /// An array with the shape that the values were given in, laid out like `y`.
  Input arrange(const Queue& queue, const ArrayView& array, DType dtype) const;
  /// Throws unless the first values are within `1e-15 + tolerance * |last|` of the last.
  void check_periodic(const Queue& queue, double tolerance) const;

  int axis;
  /// Finite and strictly increasing, with at least two elements.
  std::vector<double> x;
  /// Dense, with the fitted axis first.
  Input y;
};

/// Waits for the GPU.
void check_finite(const Queue& queue, std::string_view what, const ArrayView& array);

/// Throws unless the ends agree with each other. Returns whether any derivative is complex.
bool check_ends(const Queue& queue, const SplineEnds& ends);

/// Writes a derivative to a dense row of right-hand sides, which has as many elements.
void write_end(const Queue& queue, const EndDerivative& derivative, const MutableArrayView& row);

}  // namespace knotwork
