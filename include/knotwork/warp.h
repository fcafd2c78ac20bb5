#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "knotwork/fill.h"
#include "knotwork/points.h"
#include "knotwork/resize.h"

// Warps of images and volumes. Sample `i` of an axis lies at coordinate `i`, and a mapping says
// where in the input each output is read.
namespace knotwork {

/// A stored coordinate for each of the input's d axes, with shape (d, ...). The output has the
/// rest of that shape.
struct Coordinates {
  ArrayView array;
};

/// PyTorch's layout: an input (N, C, ...) and a grid (N, ..., d) whose last axis runs x, y, z, the
/// reverse of the input's order. The output is (N, C, ...).
struct SamplingGrid {
  ArrayView array;
  /// With `kCenters`, -1 and 1 are the outer edges of the outer samples, and with `kCorners` those
  /// samples themselves. With none, coordinates are indices.
  std::optional<Align> align = Align::kCenters;
};

/// Output index `o` reads at `matrix * o + offset`. Either array may be on the host, wherever the
/// input is.
struct Affine {
  /// A row for each warped axis of the input and a column for each of the output, or a diagonal.
  ArrayView matrix;
  /// One number, or one for each row.
  std::optional<ArrayView> offset = {};
  /// The warped axes, which the matrix and the offset take in ascending order. The others are left
  /// as they are. None means all.
  AxisList<int> axes = {};
};

/// Output index `o` reads at `o - by`.
struct Shift {
  AxisList<double> by;
};

/// Stretches the input to the output's shape, with no antialiasing.
struct Zoom {
  /// `kCorners` or `kCenters`.
  Align align = Align::kCorners;
};

/// Turns the plane of two axes, in either order, about its middle. 90 degrees is NumPy's `rot90`.
struct Rotation {
  double degrees;
  std::array<int, 2> axes = {0, 1};
};

/// Output index `o` reads at `coordinates[o]`, or else at `matrix * [o + displacement[o], 1]`. The
/// output has the input's axes. Further leading axes of an array run over the first axes of the
/// input, and may have length 1.
struct Transform {
  /// The d warped axes, in the order that every coordinate uses. None means all.
  AxisList<int> axes = {};
  /// (d, d + 1), or (d + 1, d + 1) to divide by the last row, with the fill value where that is 0.
  /// It may be on the host, wherever the input is.
  std::optional<ArrayView> matrix = {};
  /// (the output's warped axes..., d).
  std::optional<ArrayView> coordinates = {}, displacement = {};
};

using Mapping = std::variant<Coordinates, SamplingGrid, Affine, Shift, Zoom, Rotation, Transform>;

/// What lies beyond the samples, with SciPy's name for it.
enum class Boundary : std::uint8_t {
  kFill,      ///< "constant": the fill value, at once
  kConstant,  ///< "grid-constant": more samples, of the fill value
  kClamp,     ///< "nearest": more samples, of the end's value
  kMirror,    ///< index -1 is index 1
  kReflect,   ///< index -1 is index 0
  kWrap,      ///< "grid-wrap": index -1 is the last
  kLoop,      ///< "wrap": the first sample and the last are at one place
  /// ITK's rule: as `kClamp`, or for a spline `kMirror`, from -1/2 up to but not including n - 1/2,
  /// and the fill value beyond.
  kPixelFill,
};

struct WarpOptions {
  /// Of the B-spline, from 0 (nearest) to 5.
  int degree = 3;
  /// If false, the input holds B-spline coefficients, and not values.
  bool prefilter = true;
  /// If set, Keys's cubic with this parameter stands in for the B-spline of degree 3.
  std::optional<double> keys = {};
  Boundary boundary = Boundary::kFill;
  /// Only a complex input uses the imaginary part.
  Fill fill = 0;
  /// None, or an order of derivative for each warped axis, per unit of its coordinate.
  Orders nu = {};
  /// Nearest ties go to the even index, a linear warp is flat at an end sample unless the boundary
  /// is constant, and an infinite coordinate gives the limit if there is one, and not NaN.
  bool like_torch = false;
  /// Starts the error messages of `warp`, for a wrapper that has its own name.
  std::string_view name = "warp";
  /// If set, it stands for `degree` and `keys`: a nearest, linear, cubic, Lanczos or spline filter
  /// of `resize`.
  std::optional<Filter> method = {};
  /// If set, it stands for `fill`, and broadcasts against the axes that are not warped. It may be
  /// on the host, wherever the input is.
  std::optional<ArrayView> fills = {};
  /// Whether the filter widens where the mapping shrinks the input, on up to 3 axes.
  bool antialias = false;
  /// The input holds integers, and each output is the one whose linear taps weigh most. A tie goes
  /// to the lowest.
  bool labels = false;
  /// As in `ResizeOptions`.
  bool check = false;
};

/// `out` may have any dtype, but is complex if the input is. Integers are rounded half away from
/// zero, and saturate; where a coordinate would give NaN, they get the fill value.
void warp(const ArrayView& input, const Mapping& mapping, const MutableArrayView& out,
          const WarpOptions& options = {}, const Context& context = {});

/// Real floating arrays to write, which must not overlap what the call reads. Either may be left
/// out.
struct WarpGradients {
  /// With the input's shape. It is the transpose of the warp, and so reads no input values.
  std::optional<MutableArrayView> input = {};
  /// With the shape of the stored coordinates, or else (d, the output's warped axes). For a
  /// `Transform`, it is (the axes of the input that the mapping runs over, the output's warped
  /// axes, d), and is the gradient in where each output reads.
  std::optional<MutableArrayView> coordinates = {};
};

/// The backward pass of a warp of real numbers, whose output has the gradient `cotangent`.
void warp_backward(const ArrayView& input, const Mapping& mapping, const ArrayView& cotangent,
                   const WarpGradients& gradients, const WarpOptions& options = {},
                   const Context& context = {});

/// The transpose of the warp from the shape of `out` to that of `cotangent`. `out` is floating, and
/// the fill value plays no part.
void warp_adjoint(const ArrayView& cotangent, const Mapping& mapping, const MutableArrayView& out,
                  const WarpOptions& options = {}, const Context& context = {});

/// The smallest output that holds all of a rotated input.
Dims rotated_shape(const Dims& shape, const Rotation& rotation);

/// Writes the `SamplingGrid` (N, ..., d) of the matrices `theta` (N, d, d + 1), for d = 2 or 3.
void affine_grid(const ArrayView& theta, const MutableArrayView& grid,
                 Align align = Align::kCenters, const Context& context = {});

struct SplineFilterOptions {
  /// From 0 to 5. Below 2, the filter is a copy.
  int degree = 3;
  /// `kMirror`, `kReflect` or `kWrap`.
  Edge edge = Edge::kMirror;
  /// None means all.
  AxisList<int> axes = {};
  /// Whether to apply the transpose, which is the backward pass.
  bool adjoint = false;
};

/// Turns values into the coefficients of the B-spline through them. `out` may be the input.
void spline_filter(const ArrayView& input, const MutableArrayView& out,
                   const SplineFilterOptions& options = {}, const Context& context = {});

}  // namespace knotwork
