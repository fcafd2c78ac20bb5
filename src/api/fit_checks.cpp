#include "api/fit_checks.h"

#include "api/checks.h"
#include "api/dtypes.h"
#include "core/table_routines.h"

namespace knotwork {

FitChecks::FitChecks(const SplineSpace& space, const ArrayView& values, const Context& context)
    : space_(space), values_(values), context_(context) {
  const bool checks = space.options.check;
  if (values.size() == 0 || !(space.solves() || space.has_pchip())) return;
  // On the CPU nothing waits, so even an unchecked fit gets the dtype that it needs.
  const bool may_widen = space.solves() && !needs_double(real_dtype(values.dtype));
  if (values.dtype.is_inexact() && (checks || (may_widen && !values.device.is_cuda()))) {
    const double huge = needs_double(real_dtype(values.dtype)) ? 0x1p800 : 0x1p100;
    is_huge_ = find_outside(as_reals(values), -huge, huge, checks, context).has_value();
  }
  if (!checks) return;
  if (const auto stray = is_huge_ ? find_non_finite(values, context) : std::nullopt) {
    fail(space.call, "a spline fit needs finite values, but the one at index ", stray->index,
         " is ", stray->value, "; fill it in first, or use the linear method with skipna");
  }
  for (int a = 0; a < space.rank(); ++a) {
    const SplineAxis& axis = space.axes[a];
    if (axis.degree() > 1 && axis.is_periodic() && axis.intervals() < axis.node_count())
      check_seam(a);
  }
}

DType FitChecks::dtype() const {
  const DType own = space_.table_dtype(values_.dtype);
  const bool widens = space_.solves() && real_dtype(own) == kFloat32 &&
                      (is_huge_ || space_.is_too_fine_for_float32());
  return widens ? widened(own) : own;
}

void FitChecks::check_fitted(const ArrayView& coefficients) const {
  if (is_huge_ && space_.options.check && find_non_finite(coefficients, context_)) {
    fail(space_.call,
         "the values are so large that the spline overflows float64; scale them down, ",
         "or fill in any that stand for missing data");
  }
}

/// The fit does not read the last node of such an axis, which is the first again.
void FitChecks::check_seam(int a) const {
  const ArrayView reals = as_reals(values_);
  const int axis = space_.first_axis(values_.rank()) + a;
  const ArrayView starts = narrow(reals, axis, 0, 1);
  // Rounding the argument of a sine costs many ulps of its result. Halves are worked out in more.
  const auto tolerance = [](DType dtype) {
    return dtype.bytes == 2 ? 4 * ulp(1, dtype) : std::pow(ulp(1, dtype), 0.6);
  };
  const double own = tolerance(reals.dtype),
               coarse = reals.dtype == kFloat64 ? tolerance(kFloat32) : own;
  const Queue queue(space_.call, reals.device, context_);
  const Scratch flags = queue.scratch(starts.shape, kBool);
  queue.run(FlagOpenSeams{reals.data, reals.dtype, LoopNest<1>(starts.shape, starts.strides),
                          reals.shape[axis], reals.strides[axis], own, coarse,
                          static_cast<bool*>(flags.view.data)});
  if (const auto open = find_outside(flags.view, 0, 0, false, context_)) {
    fail(space_.call, "grid axis ", a, " ends one period after it starts, so its last values must ",
         "repeat its first, but the one at index ", open->index.slice(0, values_.rank()),
         " is not repeated; leave out the last node, or pass check=False to ignore its values");
  }
}

}  // namespace knotwork
