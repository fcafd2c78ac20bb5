#include "api/interpolator/fit_checks.h"

#include "api/checks.h"
#include "core/interpolator/table_routines.h"
#include "knotwork/routines.h"

namespace knotwork {

FitChecks::FitChecks(const GridSpec& spec, const ArrayView& values, const Context& context)
    : spec_(spec), values_(values), context_(context) {
  const bool checks = spec.options.check;
  if (values.size() == 0 || !(spec.solves() || spec.has_pchip())) return;
  // On the CPU a search makes nothing wait, so even an unchecked fit looks for values that are too
  // large for float32 coefficients.
  const bool may_widen = spec.solves() && !needs_double(real_dtype(values.dtype));
  if (checks || (may_widen && !values.device.is_cuda()))
    is_huge_ = has_huge_value(values, checks, context);
  if (!checks) return;
  if (const auto outlier = is_huge_ ? find_non_finite(values, context) : std::nullopt) {
    fail(spec.call, "a spline fit needs finite values, but the one at index ", outlier->index,
         " is ", outlier->value, "; fill it in first, or use the linear method with skipna");
  }
  for (int a = 0; a < spec.rank(); ++a) {
    const SplineAxis& axis = spec.axes[a];
    if (axis.degree() > 1 && axis.is_periodic() && axis.intervals() < axis.node_count())
      check_seam(a);
  }
}

DType FitChecks::dtype() const {
  const DType own = spec_.table_dtype(values_.dtype);
  const bool widens = spec_.solves() && real_dtype(own) == kFloat32 &&
                      (is_huge_ || spec_.is_too_fine_for_float32());
  return widens ? widened(own) : own;
}

void FitChecks::check_fitted(const ArrayView& coefficients) const {
  if (is_huge_ && spec_.options.check) check_no_overflow(spec_.call, coefficients, context_);
}

void FitChecks::check_narrowed(const ArrayView& coefficients) const {
  constexpr double kMostGrowth = 512;
  if (values_.size() == 0) return;
  const ArrayView reals = as_reals(values_);
  const Executor executor(spec_.call, reals.device, context_);
  const Scratch ends = executor.scratch({2}, reals.dtype);
  reduce(Reduction::kMin, reals, select(ends.view, 0, 0), {}, context_);
  reduce(Reduction::kMax, reals, select(ends.view, 0, 1), {}, context_);
  const std::vector<double> range = to_vector(ends.view, context_);
  const double bound = kMostGrowth * std::max(-range[0], range[1]);
  if (!std::isfinite(bound) ||
      !find_outside(as_reals(coefficients), -bound, bound, false, context_))
    return;
  fail(spec_.call,
       "these values change too fast, where the grid's steps differ widely, for float32 ",
       "coefficients; make them float64, which in JAX needs jax_enable_x64");
}

/// For a periodic axis whose last node is one period after its first. The fit ignores the last
/// values, so they must repeat the first.
void FitChecks::check_seam(int a) const {
  const ArrayView reals = as_reals(values_);
  const int axis = spec_.first_axis(values_.rank()) + a;
  const ArrayView starts = narrow(reals, axis, 0, 1);
  // Periodic data, such as a sine of a rounded argument, may miss by many ulps. Half-precision data
  // is computed in a wider type and rounded once, so it misses by few.
  const auto tolerance = [](DType dtype) {
    return dtype.bytes == 2 ? 4 * ulp(1, dtype) : std::pow(ulp(1, dtype), 0.6);
  };
  const double own = tolerance(reals.dtype),
               coarse = reals.dtype == kFloat64 ? tolerance(kFloat32) : own;
  const Executor executor(spec_.call, reals.device, context_);
  const Scratch flags = executor.scratch(starts.shape, kBool);
  executor.run<TableRoutine>(FlagOpenSeams{
      reals.data, reals.dtype, LoopNest<1>(starts.shape, starts.strides), reals.shape[axis],
      reals.strides[axis], own, coarse, static_cast<bool*>(flags.view.data)});
  if (const auto open = find_outside(flags.view, 0, 0, false, context_)) {
    fail(spec_.call, "grid axis ", a, " ends one period after it starts, so its last values must ",
         "repeat its first, but the one at index ", open->index.slice(0, values_.rank()),
         " is not repeated; leave out the last node, or pass check=False to ignore its values");
  }
}

}  // namespace knotwork
