#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "knotwork/array.h"
#include "knotwork/points.h"

namespace knotwork {

namespace detail {
struct PPolyData;
struct PPolyAccess;
}  // namespace detail

/// What a piecewise polynomial gives beyond its breakpoints.
enum class Extrapolate : std::uint8_t {
  kExtend,    ///< the end pieces, continued
  kNaN,       ///< NaN
  kPeriodic,  ///< the coordinate wraps, on every axis
};

struct PPolyOptions {
  Extrapolate extrapolate = Extrapolate::kExtend;
  /// If false, arrays that already have the stored dtype and device are borrowed.
  bool copy = true;
  /// If false, the order of the breakpoints is taken on trust, and nothing waits for the GPU.
  bool check = true;
  /// Kept alive for as long as borrowed arrays may still be read.
  std::shared_ptr<const void> owner = nullptr;
};

/// A piecewise tensor-product polynomial in float64 or complex128. Immutable, thread-safe and cheap
/// to copy. Coefficients have shape (k_1..k_d, m_1..m_d, value axes...): highest power first, in
/// the offset from the piece's first breakpoint.
class NdPPoly {
 public:
  /// Axis `a` has `m_a + 1` ascending breakpoints, which may repeat and may be on the host.
  NdPPoly(const ArrayView& coefficients, const std::vector<ArrayView>& breakpoints,
          const PPolyOptions& options = {}, const Context& context = {});

  /// The same coefficients, shared, under another rule.
  NdPPoly with_extrapolate(Extrapolate extrapolate) const { return {pieces_, extrapolate}; }

  /// Writes the values at `points` to `out`, which has `result_shape(points)`.
  void operator()(const Points& points, const MutableArrayView& out,
                  const Context& context = {}) const;
  /// Likewise for the derivative of order `nu[a]` along each axis `a`.
  void derivative_at(const Points& points, const Orders& nu, const MutableArrayView& out,
                     const Context& context = {}) const;
  Dims result_shape(const Points& points) const;

  /// A negative order integrates, and a short list leaves the later axes alone.
  NdPPoly derivative(const Orders& nu, const Context& context = {}) const;
  /// Continuous, and zero at the first breakpoint. A periodic one becomes `Extrapolate::kNaN`.
  NdPPoly antiderivative(const Orders& nu, const Context& context = {}) const;
  /// Writes the integral over a box to `out`, which has `value_shape()`.
  void integrate(const std::vector<std::pair<double, double>>& ranges, const MutableArrayView& out,
                 const Context& context = {}) const;
  /// Integrates one axis away, which is counted modulo the rank, as in SciPy. Needs at least two.
  NdPPoly integrate_1d(double a, double b, int axis, const Context& context = {}) const;

  int rank() const;
  DType dtype() const;
  Device device() const;
  Extrapolate extrapolate() const { return extrapolate_; }
  Dims value_shape() const;
  /// Views of this object's memory, ready for work queued later on the context's stream.
  ArrayView coefficients(const Context& context = {}) const;
  ArrayView breakpoints(int axis, const Context& context = {}) const;
  /// The coefficients and then the breakpoints, in handles that keep this object's memory alive.
  /// Writing to them changes this object and all its copies, and is not checked.
  std::vector<Array> arrays() const;

 private:
  friend class PPoly;
  friend struct detail::PPolyAccess;

  NdPPoly(std::shared_ptr<const detail::PPolyData> pieces, Extrapolate extrapolate)
      : pieces_(std::move(pieces)), extrapolate_(extrapolate) {}

  std::shared_ptr<const detail::PPolyData> pieces_;
  Extrapolate extrapolate_;
};

struct RootOptions {
  /// Whether a jump across the level counts.
  bool discontinuity = true;
};

/// A piecewise polynomial in one variable, with coefficients of shape (k, m, value axes...).
class PPoly {
 public:
  /// The `m + 1` breakpoints ascend or descend.
  PPoly(const ArrayView& coefficients, const ArrayView& breakpoints,
        const PPolyOptions& options = {}, const Context& context = {});
  /// From a B-spline. Every knot becomes a breakpoint.
  static PPoly from_spline(const ArrayView& knots, const ArrayView& coefficients, int degree,
                           const Context& context = {});
  /// From coefficients of shape (k, m, value axes...) in the Bernstein basis.
  static PPoly from_bernstein_basis(const ArrayView& coefficients, const ArrayView& breakpoints,
                                    const Context& context = {});

  PPoly with_extrapolate(Extrapolate rule) const {
    return PPoly(nd_.with_extrapolate(rule), axis_);
  }
  /// Results get the shape of `x` after their first `axis` value axes.
  PPoly with_axis(int axis) const;

  /// Writes the values at every element of `x` to `out`, which has `result_shape(x)`.
  void operator()(const ArrayView& x, const MutableArrayView& out,
                  const Context& context = {}) const {
    derivative_at(x, 0, out, context);
  }
  void derivative_at(const ArrayView& x, int nu, const MutableArrayView& out,
                     const Context& context = {}) const;
  Dims result_shape(const ArrayView& x) const;

  PPoly derivative(int nu = 1, const Context& context = {}) const;
  PPoly antiderivative(int nu = 1, const Context& context = {}) const;
  void integrate(double a, double b, const MutableArrayView& out,
                 const Context& context = {}) const;
  /// With more pieces, before or after these. There is one new breakpoint per new piece.
  PPoly extend(const ArrayView& coefficients, const ArrayView& breakpoints,
               const Context& context = {}) const;

  /// Where each component of the value equals `y`, piece by piece. A piece that equals it
  /// throughout gives its start and then NaN. Waits for the GPU.
  std::vector<std::vector<double>> solve(double y, const RootOptions& options = {},
                                         const Context& context = {}) const;
  std::vector<std::vector<double>> roots(const RootOptions& options = {},
                                         const Context& context = {}) const {
    return solve(0, options, context);
  }

  DType dtype() const { return nd_.dtype(); }
  Device device() const { return nd_.device(); }
  Extrapolate extrapolate() const { return nd_.extrapolate(); }
  int axis() const { return axis_; }
  Dims value_shape() const { return nd_.value_shape(); }
  ArrayView coefficients(const Context& context = {}) const { return nd_.coefficients(context); }
  ArrayView breakpoints(const Context& context = {}) const { return nd_.breakpoints(0, context); }
  std::vector<Array> arrays() const { return nd_.arrays(); }

 private:
  friend struct detail::PPolyAccess;

  explicit PPoly(NdPPoly nd, int axis = 0) : nd_(std::move(nd)), axis_(axis) {}

  NdPPoly nd_;
  int axis_ = 0;
};

}  // namespace knotwork
