#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <variant>
#include <vector>

#include "knotwork/array_view.h"
#include "knotwork/options.h"
#include "knotwork/points.h"
#include "knotwork/spline_view.h"

namespace knotwork {

/// `count` evenly spaced nodes, both ends included, at `numpy.linspace`'s values.
struct Uniform {
  double first;
  double last;
  std::int64_t count;
};

/// Each axis is uniform, or a strictly monotone 1-d array. Arrays may always be on the host.
using Grid = std::vector<std::variant<Uniform, ArrayView>>;

/// One setting for all axes, or one for each.
template <typename T>
struct PerAxis {
  PerAxis(T shared) : values{shared} {}
  PerAxis(std::initializer_list<T> each) : values(each) {}
  explicit PerAxis(std::vector<T> each) : values(std::move(each)) {}

  T operator[](int axis) const { return values[values.size() == 1 ? 0 : axis]; }

  std::vector<T> values;
};

struct InterpolatorOptions {
  PerAxis<Method> method = Method::kLinear;
  PerAxis<Ends> ends = Ends::kNotAKnot;
  PerAxis<Outside> outside = Outside::kFill;
  double fill = std::numeric_limits<double>::quiet_NaN();
  /// The axis of the values at which the grid starts. The other axes stay in place.
  int axis = 0;
  /// If false, values that need neither a fit nor a change of dtype are borrowed.
  bool copy = true;
  /// If false, a fit does not look for NaN and inf, and so does not wait for the GPU.
  bool check = true;
  /// Kept alive for as long as borrowed values may still be read.
  std::shared_ptr<const void> owner = nullptr;
};

/// A tensor-product spline through values on a grid. Immutable, thread-safe and cheap to copy.
class Interpolator {
 public:
  /// Fits on the device that holds `values`.
  Interpolator(const Grid& grid, const ArrayView& values, const InterpolatorOptions& options = {},
               const Context& context = {});
  /// An axis of n nodes takes n + degree - 1 B-spline coefficients.
  static Interpolator from_coefficients(const Grid& grid, const ArrayView& coefficients,
                                        const InterpolatorOptions& options = {},
                                        const Context& context = {});

  /// Shares this grid, its options and its factorisations. The values are always copied.
  Interpolator with_values(const ArrayView& values, const Context& context = {}) const;
  /// A copy on another device, not refitted.
  Interpolator to(Device device, const Context& context = {}) const;

  /// Writes the values at `points` to `out`, which has `result_shape(points)` and any floating
  /// dtype. On a grid of one axis, every element of `points` is a point.
  void operator()(const Points& points, const MutableArrayView& out,
                  const Context& context = {}) const;
  /// Likewise for the derivative of order `nu[a]` along each axis `a`.
  void derivative_at(const Points& points, const Orders& nu, const MutableArrayView& out,
                     const Context& context = {}) const;
  /// `gradient` has the shape of `value`, and then an axis of length `rank()`.
  void value_and_gradient(const Points& points, const MutableArrayView& value,
                          const MutableArrayView& gradient, const Context& context = {}) const;
  Dims result_shape(const Points& points) const;

  int rank() const;
  /// The dtype of the coefficients.
  DType dtype() const;
  Device device() const;
  Dims coefficient_shape() const;
  /// Writes what `from_coefficients` takes to `out`, which may be on any device.
  void copy_coefficients(const MutableArrayView& out, const Context& context = {}) const;

  /// Throws unless the dtype, rank and degrees match. Work queued later on the context's stream
  /// sees the finished fit. `component` is a flat index into the values at one node.
  template <std::floating_point T, int Rank, int Degree>
  SplineView<T, Rank, Degree> view(const Context& context = {}) const {
    return component_view<T, Rank, Degree>(kScalar, context);
  }
  template <std::floating_point T, int Rank, int Degree>
  SplineView<T, Rank, Degree> component_view(std::int64_t component,
                                             const Context& context = {}) const {
    SplineView<T, Rank, Degree> result;
    const Loan loan = lend({dtype_of<T>(), Rank, Degree, component}, context);
    for (int a = 0; a < Rank; ++a) {
      result.axes_[a] = loan.axes[a];
      result.strides_[a] = loan.strides[a];
    }
    result.coefficients_ = static_cast<const T*>(loan.coefficients);
    result.fill_ = static_cast<T>(loan.fill);
    return result;
  }

 private:
  struct State;
  struct Request {
    DType dtype;
    int rank;
    int degree;
    std::int64_t component;
  };
  struct Loan {
    const detail::Axis* axes;
    const std::int64_t* strides;
    const void* coefficients;
    double fill;
  };
  static constexpr std::int64_t kScalar = std::numeric_limits<std::int64_t>::min();

  explicit Interpolator(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  Loan lend(const Request& request, const Context& context) const;

  std::shared_ptr<const State> state_;
};

}  // namespace knotwork
