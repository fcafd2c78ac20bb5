#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "api/dtypes.h"
#include "api/sample/query.h"
#include "api/solve.h"
#include "core/interpolator/spline_axis.h"
#include "core/views.h"

namespace knotwork {

enum class Given : std::uint8_t { kValues, kCoefficients };

/// The elements of a 1-d array minus `epoch`, on the host. An epoch is an origin that keeps large
/// integers, such as timestamps, exact in float64. Waits for the GPU.
std::vector<double> to_vector_since(double epoch, const ArrayView& array, const Context& context);

using GivenAxis = std::variant<Uniform, GivenNodes>;

/// All that splines on one grid share, on the host: axes, options and factorisations.
struct GridSpec {
  /// Checks the grid and options, for values on the executor's device.
  GridSpec(const Executor& executor, const Grid& grid, InterpolatorOptions chosen, KnotRule rule);
  /// The same axes and options under another rule, not yet factorised.
  GridSpec(const GridSpec& other, KnotRule rule);
  /// Some of the axes, with their options and another fill value. Not yet factorised.
  GridSpec(const GridSpec& other, const std::vector<int>& kept, const Fill& fill);

  /// Fills in `systems`, and if asked `transposes`.
  void factorise(bool with_transposes = false);

  int rank() const { return static_cast<int>(axes.size()); }
  /// Such an axis is located as if it were linear.
  bool is_pchip(int a) const { return options.method[a] == Method::kPchip && axes[a].degree() > 0; }
  bool has_pchip() const;
  bool is_nearest() const;
  bool skips_nan() const { return options.skipna && !is_nearest(); }
  /// Whether the coefficients differ from the values.
  bool needs_fit() const;
  /// Whether any axis has a degree above 1.
  bool solves() const;
  /// Whether the two `KnotRule`s give different knots.
  bool has_two_bases() const;
  /// The degree that every axis of several nodes has, or -1.
  int common_degree() const;
  Dims extents(Given given) const;
  /// The dtype of the results, and of coefficients that need no fit.
  DType table_dtype(DType given) const;
  /// Whether float32 coefficients would be too inexact to reproduce float32 values. Needs
  /// `systems`.
  bool is_too_fine_for_float32() const;

  void check_array(const ArrayView& array, Given given) const;
  void check_shape(const Dims& shape, Given given) const;
  void check_node_counts() const;
  void check_derivative(const Orders& nu) const;
  /// Throws for a point that an axis refuses. Waits for the GPU if any axis might.
  void check_inside(const Query& query, const Context& context) const;
  void check_inside(int a, const ArrayView& coordinates, const Context& context) const;
  /// Whether the fill value is NaN and this dtype has none, so that a point which has no value is
  /// an error.
  bool lacks_fill(DType result) const {
    return !result.is_inexact() && std::isnan(options.fill.real());
  }
  /// Throws for such a point. Waits for the GPU.
  void check_have_values(int a, const ArrayView& coordinates, DType result,
                         const Context& context) const;
  [[noreturn]] void ask_for_fill(std::string_view point, DType result) const;

  /// Where the grid starts among the axes of an array of values.
  int first_axis(int array_rank) const {
    return options.axis + (options.axis < 0 ? array_rank : 0);
  }

  /// Flips those of the grid's axes, from `first` on, that were given in descending order.
  template <typename View>
  View ascending(View view, int first) const {
    for (int a = 0; a < rank(); ++a) {
      if (axes[a].is_reversed()) view = flip(view, first + a);
    }
    return view;
  }
  template <typename View>
  View grid_first(const View& view) const {
    const int first = first_axis(view.rank());
    return rotate_axes(view, 0, first, first + rank());
  }
  /// Kernel order has the grid's axes first, each ascending. `to_given_order` undoes that.
  template <typename View>
  View to_kernel_order(const View& view) const {
    return ascending(grid_first(view), 0);
  }
  template <typename View>
  View to_given_order(const View& view) const {
    return rotate_axes(ascending(view, 0), 0, rank(), rank() + first_axis(view.rank()));
  }

  /// A literal, which starts every error message.
  std::string_view call;
  InterpolatorOptions options;
  KnotRule knot_rule;
  /// Kept for a table file.
  std::vector<std::shared_ptr<const GivenAxis>> given_axes;
  std::vector<SplineAxis> axes;
  /// Absent where an axis needs no solve, or has too few nodes for one.
  std::vector<std::optional<BandedFactors>> systems, transposes;

 private:
  mutable std::once_flag measured_;
  mutable bool is_too_fine_ = false;
};

}  // namespace knotwork
