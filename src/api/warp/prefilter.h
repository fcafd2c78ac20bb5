#pragma once

#include <cmath>
#include <optional>

#include "api/resample/resample.h"
#include "core/views.h"
#include "cpu/float_mode.h"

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
  /// What each axis multiplies the coefficients by. See core/headroom.h.
  double damping = 1;
  /// If set, it stands for `fill`, and broadcasts against the values.
  const ArrayView* fills = nullptr;

  /// Sets `damping`, if values of this dtype need it.
  void make_headroom(DType values);
  /// What undoes the damping of all the axes.
  double gain() const { return std::pow(damping, -axes.size()); }

  /// For an edge that does not repeat, each end is padded with this many samples, as in SciPy.
  int margin() const { return edge == Edge::kClamp || edge == Edge::kConstant ? 12 : 0; }
  Dims padded(Dims shape) const;

  /// The damped coefficients, dense with their axes in `order`.
  Scratch apply(const Executor& executor, const ArrayView& values, const Dims& order) const;
  /// Writes the coefficients, with the damping undone.
  void apply(const Executor& executor, const ArrayView& values, const MutableArrayView& out) const;
  /// `cotangent` has the padded shape.
  void transpose(Executor& executor, const ArrayView& cotangent, const MutableArrayView& out) const;
};

/// The distance, in samples, beyond which a value's effect on the coefficients is below the
/// rounding of float32 or float64.
int prefilter_reach(int degree, DType dtype);

/// Refuses a NaN or an infinity among the values that a spline is about to filter, as
/// `ResizeOptions::check` says. `origin` is where they start in the caller's array, if that is
/// known.
void refuse_holes(const Executor& executor, const ArrayView& values, const Dims* origin,
                  DType result);

/// The inverse of `permute`.
inline MutableArrayView unpermute(const MutableArrayView& view, const Dims& order) {
  Dims inverse = order;
  for (int a = 0; a < order.size(); ++a) inverse[int(order[a])] = a;
  return permute(view, inverse);
}

/// The dtype of the arithmetic from one real array to another. `amplification` is the product of
/// `uniform_amplification` over any axes that are filtered.
DType arithmetic_dtype(const Executor& executor, const ArrayView& from, const ArrayView& to,
                       double amplification);

/// Coefficients decay into subnormal numbers wherever the values are zero, and a CPU can take ten
/// times as long over those. While this lives they count as zero, unless the values are tiny too.
class SubnormalFlush {
 public:
  SubnormalFlush(const Executor& executor, const ArrayView& values);

  bool is_on() const { return scope_.has_value(); }

 private:
  std::optional<cpu::FloatMode::Scope> scope_;
};

/// A dense array whose axes lie in memory in `order`, from the slowest.
Scratch scratch_in_order(const Executor& executor, const Dims& shape, DType dtype,
                         const Dims& order);

/// Like `resample`, with a prefilter on the axes whose taps are a B-spline's.
void resample_values(Executor& executor, const ArrayView& input, const MutableArrayView& output,
                     ResampleSteps steps, const ResampleOptions& options);

}  // namespace knotwork
