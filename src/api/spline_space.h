#pragma once

#include <optional>
#include <vector>

#include "api/dtypes.h"
#include "api/query.h"
#include "api/solve.h"
#include "core/spline_axis.h"
#include "core/views.h"

namespace knotwork {

enum class Given : std::uint8_t { kValues, kCoefficients };

/// The elements of a 1-d array less `epoch`, on the host. Waits for the GPU.
std::vector<double> to_vector_since(double epoch, const ArrayView& array, const Context& context);

/// All that splines on one grid share, on the host: axes, options and factorisations.
struct SplineSpace {
  /// Checks the grid and options, for values on the queue's device.
  SplineSpace(const Queue& queue, const Grid& grid, InterpolatorOptions chosen);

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
  /// The degree that every axis of several nodes has, or -1.
  int common_degree() const;
  Dims extents(Given given) const;
  /// The dtype of the coefficients.
  DType table_dtype(DType given) const;

  void check_array(const ArrayView& array, Given given) const;
  void check_shape(const Dims& shape, Given given) const;
  void check_node_counts() const;
  /// Whether values suit a fit or PCHIP. Waits for the GPU.
  void check_finite(const ArrayView& values, const Context& context) const;
  /// Throws for a point that an axis refuses. Waits for the GPU if any axis might.
  void check_inside(const Query& query, const Context& context) const;
  void check_inside(int a, const ArrayView& coordinates, const Context& context) const;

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
  /// Puts the grid's axes first, ascending. `to_given_order` undoes that.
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
  std::vector<SplineAxis> axes;
  /// Absent where an axis needs no solve, or has too few nodes for one.
  std::vector<std::optional<BandedSystem>> systems, transposes;
};

}  // namespace knotwork
