#pragma once

#include "api/resample.h"
#include "core/views.h"

namespace knotwork {

/// Turns values into B-spline coefficients along some axes of real arrays that are not empty.
struct Prefilter {
  /// 2 to 5.
  int degree;
  Edge edge;
  AxisList<int> axes;
  /// float32 or float64.
  DType dtype;
  double fill = 0;

  /// An edge that does not repeat is stood in for by this many more samples, as in SciPy.
  int margin() const { return edge == Edge::kClamp || edge == Edge::kConstant ? 12 : 0; }
  Dims padded(Dims shape) const;

  /// The coefficients, dense with their axes in `order`. They are `target` if that suits.
  Scratch apply(const Queue& queue, const ArrayView& values, const Dims& order,
                const MutableArrayView* target = nullptr) const;
  /// From an array with the padded shape.
  void transpose(Queue& queue, const ArrayView& cotangent, const MutableArrayView& out) const;
};

/// How far a sample's part in the coefficients of a B-spline shows in float64.
int prefilter_reach(int degree);

/// The inverse of `permute`.
inline MutableArrayView unpermute(const MutableArrayView& view, const Dims& order) {
  Dims inverse = order;
  for (int a = 0; a < order.size(); ++a) inverse[int(order[a])] = a;
  return permute(view, inverse);
}

/// The dtype of the arithmetic between two real arrays.
DType arithmetic_dtype(const Queue& queue, const ArrayView& a, const ArrayView& b,
                       bool is_filtered);

/// A dense array whose axes lie in memory in `order`, from the slowest.
Scratch scratch_in_order(const Queue& queue, const Dims& shape, DType dtype, const Dims& order);

/// Like `resample`, with a prefilter on the axes whose taps are a B-spline's. Those all have one
/// degree and one edge.
void resample_values(Queue& queue, const ArrayView& input, const MutableArrayView& output,
                     ResampleSteps steps, const ResampleOptions& options);

}  // namespace knotwork
