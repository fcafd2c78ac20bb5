#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "knotwork/grid.h"
#include "knotwork/points.h"

// Splines whose grid and coefficients come anew with every call, as in interpolation.py. Nothing is
// prepared, so a few points cost far less than making an `Interpolator`.
namespace knotwork {

/// Bit `a` asks for the first derivative along axis `a`.
using Slopes = std::uint16_t;

struct OneShotOptions {
  /// 1 for values on any axes, or 3 for the coefficients of a cubic on `Uniform` ones.
  int degree = 1;
  /// `kLinear`, `kClamp`, or `kFill` with zero. A slope beyond a clamped edge is the edge's.
  Outside outside = Outside::kLinear;
  /// Starts every error message.
  std::string_view name = "OneShotSpline";
};

/// Borrows its arrays, and computes on the device of the coefficients, in their `widened` dtype.
class OneShotSpline {
 public:
  /// The coefficients may have one more axis than the grid, for channels. Nodes may repeat, for
  /// real values on the CPU. Nodes that are on a GPU make this wait.
  OneShotSpline(Grid grid, const ArrayView& coefficients, const OneShotOptions& options = {},
                const Context& context = {});
  OneShotSpline(const OneShotSpline&) = delete;
  OneShotSpline& operator=(const OneShotSpline&) = delete;

  /// Writes the values at `points` to `out`, which has `result_shape(points)`.
  void operator()(const Points& points, const MutableArrayView& out,
                  const Context& context = {}) const;
  /// Likewise, where `out` has a further last axis with a term for each of `slopes`.
  void derivatives_at(const Points& points, std::span<const Slopes> slopes,
                      const MutableArrayView& out, const Context& context = {}) const;
  /// The shape of the points, and then that of any channels.
  Dims result_shape(const Points& points) const;
  DType dtype() const { return widened(coefficients_.dtype); }

 private:
  Grid grid_;
  ArrayView coefficients_;
  OneShotOptions options_;
  /// The nodes that were on a GPU.
  std::vector<std::vector<double>> fetched_;
};

/// Writes the coefficients of the natural cubic through `values`, for a `OneShotSpline`. There are
/// two more than nodes along each axis. `name` starts every error message.
void fit_natural_cubic(const Grid& grid, const ArrayView& values, const MutableArrayView& out,
                       std::string_view name = "fit_natural_cubic", const Context& context = {});
Dims natural_cubic_shape(const Grid& grid, const ArrayView& values,
                         std::string_view name = "fit_natural_cubic");

/// The same calls as C functions, by name, for a JIT compiler to link.
std::vector<std::pair<std::string, const void*>> one_shot_entry_points();

}  // namespace knotwork
