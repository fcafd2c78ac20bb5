#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "knotwork/array_view.h"
#include "knotwork/grid.h"
#include "knotwork/points.h"
#include "knotwork/spline_view.h"

namespace knotwork {

struct CoefficientTable;

/// A tensor-product spline through values on a grid. Immutable, thread-safe and cheap to copy.
class Interpolator {
 public:
  /// Fits on the device that holds `values`.
  Interpolator(const Grid& grid, const ArrayView& values, const InterpolatorOptions& options = {},
               const Context& context = {});
  /// An axis of n nodes takes n + degree B-spline coefficients, or one fewer for an odd degree. A
  /// period that is longer than the axis counts as one more node.
  static Interpolator from_coefficients(const Grid& grid, const ArrayView& coefficients,
                                        const InterpolatorOptions& options = {},
                                        const Context& context = {});

  /// From what `copy_stored` wrote, and that interpolator's `knot_rule()`.
  static Interpolator from_stored(const Grid& grid, const ArrayView& stored, KnotRule rule,
                                  const InterpolatorOptions& options = {},
                                  const Context& context = {});

  /// Shares this grid, its options and its factorisations. The values are always copied.
  Interpolator with_values(const ArrayView& values, const Context& context = {}) const;
  /// A copy on another device, not refitted. From one GPU to another it goes through the host, and
  /// the context's stream is then the first GPU's.
  Interpolator to(Device device, const Context& context = {}) const;

  /// Writes the values at `points` to `out`, which has `result_shape(points)`, and a floating
  /// dtype or `dtype()`. On a grid of one axis, every element of `points` is a point.
  void operator()(const Points& points, const MutableArrayView& out,
                  const Context& context = {}) const;
  /// Likewise for the derivative of order `nu[a]` along each axis `a`.
  void derivative_at(const Points& points, const Orders& nu, const MutableArrayView& out,
                     const Context& context = {}) const;
  /// `gradient` has the shape of `value`, and then an axis of length `rank()`.
  void value_and_gradient(const Points& points, const MutableArrayView& value,
                          const MutableArrayView& gradient, const Context& context = {}) const;
  /// `out` has `result_shape(points)`, and then two axes of length `rank()`.
  void hessian(const Points& points, const MutableArrayView& out,
               const Context& context = {}) const;
  Dims result_shape(const Points& points) const;

  /// For each axis: 1-d coordinates, a single one, which drops the axis, or none for its nodes.
  /// They are read on the host, so any that are on a GPU make the call wait.
  using Targets = std::span<const std::optional<ArrayView>>;
  /// Writes the values at every combination of the targets.
  void on_grid(Targets targets, const MutableArrayView& out, const Context& context = {}) const;
  void derivative_on_grid(Targets targets, const Orders& nu, const MutableArrayView& out,
                          const Context& context = {}) const;
  Dims on_grid_shape(Targets targets) const;

  /// For each axis: an array (low, high), or none to keep the axis. They too are read on the host.
  using Limits = std::span<const std::optional<ArrayView>>;
  /// Writes the integral over a box to `out`, which is floating. With any axis kept, that is the
  /// stored coefficients of `integrated`. Not for `skipna`, nor for PCHIP on several axes.
  void integrate(Limits limits, const MutableArrayView& out, const Context& context = {}) const;
  Dims integral_shape(Limits limits) const;
  /// The integral as a function of the axes that are kept, of which there is at least one.
  Interpolator integrated(Limits limits, const Context& context = {}) const;

  /// Finds the least coordinate on `axis`, within its bounds, at which the spline equals a target,
  /// or else NaN. Each point has its target in the place of that coordinate. `out` is floating, and
  /// has `result_shape(points)`.
  void solve(int axis, const Points& points, const MutableArrayView& out,
             const Context& context = {}) const;

  /// In the order given, to rounding.
  std::vector<double> nodes(int axis) const;
  /// The least and the greatest node, or under a period the end of that.
  std::pair<double, double> bounds(int axis) const;
  const InterpolatorOptions& options() const;
  int rank() const;
  /// The dtype of the results.
  DType dtype() const;
  /// The same, but float64 where float32 could not hold the fit.
  DType coefficient_dtype() const;
  Device device() const;
  Dims coefficient_shape() const;
  /// Writes what `from_coefficients` takes to `out`, which may be on any device.
  void copy_coefficients(const MutableArrayView& out, const Context& context = {}) const;

  /// The coefficients on this object's own knots, from which it can be made again bit for bit.
  void copy_stored(const MutableArrayView& out, const Context& context = {}) const;
  Dims stored_shape() const;
  KnotRule knot_rule() const;

  /// Writes a table file, which replaces any file at `path` whole or not at all. Waits for the GPU.
  void save(const std::filesystem::path& path, const Context& context = {}) const;
  /// Throws `std::invalid_argument` for a file that is not a sound table file, and like `save` a
  /// `std::filesystem::filesystem_error` if the system refuses.
  static Interpolator load(const std::filesystem::path& path, Device device = Device::cpu(),
                           const Context& context = {});

  /// Takes one degree, one for each axis, or `kPchip`. Throws unless those, the dtype and the rank
  /// match. Work queued later on the context's stream sees the finished fit. `component` is a flat
  /// index into the values at one node.
  template <std::floating_point T, int Rank, int... Degrees>
  SplineView<T, Rank, Degrees...> view(const Context& context = {}) const& {
    return make_view<0, T, Rank, Degrees...>(kAll, context);
  }
  template <std::floating_point T, int Rank, int... Degrees>
  SplineView<T, Rank, Degrees...> component_view(std::int64_t component,
                                                 const Context& context = {}) const& {
    return make_view<0, T, Rank, Degrees...>(component, context);
  }
  /// Has all the values at each node, in C order. There must be `Fields` of them.
  template <int Fields, std::floating_point T, int Rank, int... Degrees>
    requires(Fields > 0)
  VectorView<Fields, T, Rank, Degrees...> vector_view(const Context& context = {}) const& {
    return make_view<Fields, T, Rank, Degrees...>(kAll, context);
  }
  /// A view of a temporary would dangle.
  template <std::floating_point T, int Rank, int... Degrees>
  void view(const Context& context = {}) const&& = delete;
  template <std::floating_point T, int Rank, int... Degrees>
  void component_view(std::int64_t component, const Context& context = {}) const&& = delete;
  template <int Fields, std::floating_point T, int Rank, int... Degrees>
  void vector_view(const Context& context = {}) const&& = delete;

 private:
  friend const CoefficientTable& coefficients_of(const Interpolator& spline);

  struct State;
  struct Request {
    DType dtype;
    int rank;
    Orders degrees;
    int fields;
    std::int64_t component;
  };
  static constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::min();

  explicit Interpolator(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  template <int Fields, typename T, int Rank, int... Degrees>
  VectorView<Fields, T, Rank, Degrees...> make_view(std::int64_t component,
                                                    const Context& context) const {
    VectorView<Fields, T, Rank, Degrees...> view;
    auto& own = view.sampler_;
    own.table = lend({dtype_of<T>(), Rank, {Degrees...}, Fields, component}, own.axes, own.strides,
                     context);
    return view;
  }
  detail::Table lend(const Request& request, detail::Axis* axes, std::int64_t* strides,
                     const Context& context) const;

  std::shared_ptr<const State> state_;
};

}  // namespace knotwork
