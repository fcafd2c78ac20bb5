#pragma once

#include <memory>
#include <string_view>

#include "knotwork/interpolator.h"
#include "knotwork/ppoly.h"

// Interpolation as linear maps of a table, with their transposes, for automatic differentiation. A
// point that would get the fill value or NaN gives zero, and adds nothing to a transpose. Every
// `out` is overwritten, and no array is kept.
namespace knotwork {

/// The linear steps, such as fitting and sampling, of any interpolator on one grid. Arrays are laid
/// out as an `Interpolator` takes and gives them, and coefficients are those of `copy_stored`.
/// Immutable, thread-safe and cheap to copy.
class LinearMaps {
 public:
  /// `rule` is an interpolator's `knot_rule()`. Use `kFitted` to fit values: beside an end whose
  /// steps differ widely, no other can.
  /// `name` is a literal, which starts every error message. PCHIP and `skipna` are not linear, so
  /// they have no transposes.
  LinearMaps(const Grid& grid, InterpolatorOptions options, KnotRule rule, Device device,
             std::string_view name = "LinearMaps", const Context& context = {});
  /// The same steps with an interpolator's checks and fill value, which make them affine. They
  /// serve a caller that keeps the coefficients in its own memory, as a compiled graph does.
  static LinearMaps of_interpolator(const Grid& grid, InterpolatorOptions options, KnotRule rule,
                                    Device device, std::string_view name = "Interpolator",
                                    const Context& context = {});

  /// From values to coefficients, in the dtype of `out`.
  void fit(const ArrayView& values, const MutableArrayView& out, const Context& context = {}) const;
  void fit_transposed(const ArrayView& coefficients, const MutableArrayView& out,
                      const Context& context = {}) const;

  /// From coefficients to those of `Interpolator::copy_coefficients`.
  void continue_knots(const ArrayView& coefficients, const MutableArrayView& out,
                      const Context& context = {}) const;
  void continue_knots_transposed(const ArrayView& continued, const MutableArrayView& out,
                                 const Context& context = {}) const;

  /// From coefficients to derivative `nu` at the points.
  void sample(const ArrayView& coefficients, const Points& points, const Orders& nu,
              const MutableArrayView& out, const Context& context = {}) const;
  /// The transpose of that.
  void splat(const ArrayView& cotangent, const Points& points, const Orders& nu,
             const MutableArrayView& out, const Context& context = {}) const;
  /// Samples the value and every first derivative in one pass.
  void value_and_gradient(const ArrayView& coefficients, const Points& points,
                          const MutableArrayView& value, const MutableArrayView& gradient,
                          const Context& context = {}) const;
  /// `out` has two further axes of length `rank()`.
  void hessian(const ArrayView& coefficients, const Points& points, const MutableArrayView& out,
               const Context& context = {}) const;
  /// Throws for a point that `Outside::kError` refuses, which the linear maps do not.
  void check_inside(const Points& points, const Context& context = {}) const;

  /// From coefficients to derivative `nu` at every combination of the targets.
  void on_grid(const ArrayView& coefficients, Interpolator::Targets targets, const Orders& nu,
               const MutableArrayView& out, const Context& context = {}) const;
  void on_grid_transposed(const ArrayView& cotangent, Interpolator::Targets targets,
                          const Orders& nu, const MutableArrayView& out,
                          const Context& context = {}) const;

  /// As `Interpolator::integrate`. `nu` is empty, or has an order of derivative in each limit: the
  /// low and then the high one of each integrated axis.
  void integrate(const ArrayView& coefficients, Interpolator::Limits limits,
                 std::span<const int> nu, const MutableArrayView& out,
                 const Context& context = {}) const;
  void integrate_transposed(const ArrayView& cotangent, Interpolator::Limits limits,
                            std::span<const int> nu, const MutableArrayView& out,
                            const Context& context = {}) const;

  /// As `Interpolator::solve`. It is not linear: its derivatives follow from those of `sample`.
  void solve(const ArrayView& coefficients, int axis, const Points& points,
             const MutableArrayView& out, const Context& context = {}) const;

  /// Along each axis of the grid, how many values, coefficients and continued ones there are.
  Dims node_counts() const;
  Dims coefficient_counts() const;
  Dims continued_counts() const;
  /// Whether the coefficients differ from the values.
  bool needs_fit() const;
  /// Whether the fit magnifies rounding errors so far that float32 coefficients would not do.
  bool needs_float64() const;
  int rank() const;
  Device device() const;

 private:
  struct State;
  explicit LinearMaps(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// The same for any coefficients that have the shape, dtype and device of one polynomial's own, on
/// its breakpoints and under its `Extrapolate`. In a result, the points follow `axis()` value axes.
class PPolyMaps {
 public:
  explicit PPolyMaps(const NdPPoly& polynomial);
  explicit PPolyMaps(const PPoly& polynomial);

  void sample(const ArrayView& coefficients, const Points& points, const Orders& nu,
              const MutableArrayView& out, const Context& context = {}) const;
  void splat(const ArrayView& cotangent, const Points& points, const Orders& nu,
             const MutableArrayView& out, const Context& context = {}) const;

 private:
  std::shared_ptr<const detail::PPolyData> data_;
  Extrapolate extrapolate_;
  int axis_ = 0;
  bool is_elementwise_ = false;
};

}  // namespace knotwork
