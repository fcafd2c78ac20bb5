#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "knotwork/ppoly.h"

namespace knotwork {

namespace detail {
struct BSplineData;
struct BSplineAccess;
}  // namespace detail

/// A tensor-product B-spline on any knots, in float64 or complex128. Immutable, thread-safe and
/// cheap to copy. An axis of degree `k` with `n + k + 1` ascending knots `t` has `n` coefficients,
/// and its domain runs from `t[k]` to `t[n]`. As in SciPy, if `k > 0` and the cell at an end of the
/// domain is empty, the spline is zero below `t[k]`, or from `t[n]` on.
class NdBSpline {
 public:
  /// Coefficients have shape (n_1..n_d, value axes...). Knots may repeat, and may be on the host.
  NdBSpline(const std::vector<ArrayView>& knots, const ArrayView& coefficients,
            const Orders& degrees, const PPolyOptions& options = {}, const Context& context = {});

  /// The same coefficients, shared, under another rule.
  NdBSpline with_extrapolate(Extrapolate extrapolate) const { return {spline_, extrapolate}; }

  /// Writes the values at `points` to `out`, which has `result_shape(points)`.
  void operator()(const Points& points, const MutableArrayView& out,
                  const Context& context = {}) const {
    derivative_at(points, Orders::filled(rank(), 0), out, context);
  }
  /// Likewise for the derivative of order `nu[a]` along each axis `a`.
  void derivative_at(const Points& points, const Orders& nu, const MutableArrayView& out,
                     const Context& context = {}) const;
  Dims result_shape(const Points& points) const;

  /// Throws if a repeated knot makes a lower derivative jump. Waits for the GPU.
  NdBSpline derivative(const Orders& nu, const Context& context = {}) const;

  int rank() const { return degrees().size(); }
  const Orders& degrees() const;
  DType dtype() const;
  Device device() const;
  Extrapolate extrapolate() const { return extrapolate_; }
  Dims value_shape() const;
  /// Views of this object's memory, ready for work queued later on the context's stream.
  ArrayView coefficients(const Context& context = {}) const;
  ArrayView knots(int axis, const Context& context = {}) const;
  /// The coefficients and then the knots, in handles that keep this object's memory alive.
  /// Writing to them changes this object and all its copies, and is not checked.
  std::vector<Array> arrays() const;

 private:
  friend class BSpline;

  NdBSpline(std::shared_ptr<const detail::BSplineData> spline, Extrapolate extrapolate)
      : spline_(std::move(spline)), extrapolate_(extrapolate) {}

  std::shared_ptr<const detail::BSplineData> spline_;
  Extrapolate extrapolate_;
};

/// Which breakpoints of a cubic spline become knots, and how they continue past its ends.
enum class CubicKnots : std::uint8_t {
  kClamped,   ///< all, with the ends repeated
  kNotAKnot,  ///< likewise, without the second and the last but one, unless the spline needs those
  kPeriodic,  ///< all, continued by whole periods
};

/// A B-spline in one variable. As in FITPACK, coefficients past the first `n` are ignored, and
/// derivatives and antiderivatives have one for each knot.
class BSpline {
 public:
  BSpline(const ArrayView& knots, const ArrayView& coefficients, int degree,
          const PPolyOptions& options = {}, const Context& context = {});
  /// The one B-spline that spans these knots, on their device.
  static BSpline basis_element(const ArrayView& knots, const Context& context = {});

  /// The same function as cubic pieces that have two continuous derivatives. Waits for the GPU.
  static BSpline from_power_basis(const PPoly& cubic, CubicKnots rule, const Context& context = {});

  BSpline with_extrapolate(Extrapolate rule) const { return {nd_.spline_, rule, axis_}; }
  /// Results get the shape of `x` after their first `axis` value axes.
  BSpline with_axis(int axis) const;

  /// Writes the values at every element of `x` to `out`, which has `result_shape(x)`.
  void operator()(const ArrayView& x, const MutableArrayView& out,
                  const Context& context = {}) const {
    derivative_at(x, 0, out, context);
  }
  void derivative_at(const ArrayView& x, int nu, const MutableArrayView& out,
                     const Context& context = {}) const;
  Dims result_shape(const ArrayView& x) const;

  /// Up to the degree, and otherwise as for `NdBSpline`. A negative order integrates.
  BSpline derivative(int nu = 1, const Context& context = {}) const;
  /// A periodic one becomes `Extrapolate::kNaN`.
  BSpline antiderivative(int nu = 1, const Context& context = {}) const;
  /// Writes to `out`, which has `value_shape()`. Under `Extrapolate::kNaN`, what lies outside the
  /// domain adds nothing.
  void integrate(double a, double b, const MutableArrayView& out,
                 const Context& context = {}) const;
  /// The same function, with `count` more knots at `x`. Waits for the GPU.
  BSpline insert_knot(double x, int count = 1, const Context& context = {}) const;

  int degree() const { return nd_.degrees()[0]; }
  DType dtype() const { return nd_.dtype(); }
  Device device() const { return nd_.device(); }
  Extrapolate extrapolate() const { return nd_.extrapolate(); }
  int axis() const { return axis_; }
  Dims value_shape() const { return nd_.value_shape(); }
  ArrayView coefficients(const Context& context = {}) const { return nd_.coefficients(context); }
  ArrayView knots(const Context& context = {}) const { return nd_.knots(0, context); }
  std::vector<Array> arrays() const { return nd_.arrays(); }

 private:
  friend struct detail::BSplineAccess;

  BSpline(std::shared_ptr<const detail::BSplineData> spline, Extrapolate extrapolate, int axis)
      : nd_(std::move(spline), extrapolate), axis_(axis) {}

  NdBSpline nd_;
  int axis_;
};

}  // namespace knotwork
