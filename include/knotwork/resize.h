#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "knotwork/array_view.h"
#include "knotwork/fill.h"

namespace knotwork {

/// The sample that nearest takes: the closer one with ties going up or down, or always one side.
enum class Tie : std::uint8_t { kUp, kDown, kFloor, kCeil };

/// How a resize weighs samples. A parameter that is left out takes the convention's value.
struct Filter {
  enum Kind : std::uint8_t { kNearest, kLinear, kCubic, kLanczos, kArea, kBox, kHamming, kSpline };

  Kind kind;
  std::optional<Tie> tie;
  std::optional<double> a;
  std::optional<int> lobes;
  std::optional<int> degree;

  constexpr Filter(Kind which) : kind(which) {}
  static constexpr Filter nearest(Tie tie) { return with(kNearest, &Filter::tie, tie); }
  /// Keys's cubic, whose slope at the first neighbour is `a`.
  static constexpr Filter cubic(double a) { return with(kCubic, &Filter::a, a); }
  /// 2 to 5 lobes.
  static constexpr Filter lanczos(int lobes) { return with(kLanczos, &Filter::lobes, lobes); }
  /// The B-spline of degree 0 to 5 through the samples. It is cubic, has `Edge::kReflect` and is
  /// not antialiased, unless the options say otherwise.
  static constexpr Filter spline(int degree) { return with(kSpline, &Filter::degree, degree); }

 private:
  template <typename T>
  static constexpr Filter with(Kind kind, std::optional<T> Filter::* parameter, T value) {
    Filter filter(kind);
    filter.*parameter = std::optional<T>(value);
    return filter;
  }
};

/// What the input and the output have in common.
enum class Align : std::uint8_t {
  kCenters,     ///< the outer edges of their outer pixels
  kCorners,     ///< their first samples, and their last
  kAsymmetric,  ///< their first samples
  kSymmetric,   ///< their middles, which differs from `kCenters` only under a scale factor
};

/// What a tap beyond the input reads.
enum class Edge : std::uint8_t {
  kClamp,     ///< the end sample
  kDrop,      ///< nothing: the other weights are scaled to add up to 1
  kConstant,  ///< the fill value
  kMirror,    ///< index -1 is index 1
  kReflect,   ///< index -1 is index 0
  kWrap,      ///< index -1 is the last
};

/// A library whose defaults, rounding and sizing to follow.
enum class Like : std::uint8_t { kTorch, kPillow, kOpenCV, kOnnx, kJax };

/// A fractional crop of one axis, in pixel edges: the whole of an axis of n samples is {0, n}. If
/// `low` is the greater, the result is flipped.
struct Window {
  double low, high;
};

/// Up to one item for each axis of an array.
template <typename T>
using AxisList = detail::FixedVector<T, kMaxArrayRank>;

/// What one axis has in place of the options that all share.
struct AxisOptions {
  std::optional<Filter> method = {};
  std::optional<bool> antialias = {};
  std::optional<Edge> edge = {};
};

struct ResizeOptions {
  /// The axes to resize, counted from the end if negative. None means all.
  AxisList<int> axes = {};
  /// None, or a factor for each resized axis. Samples are then spaced by its inverse, and not by
  /// the ratio of the sizes.
  AxisList<double> scale = {};
  /// None, or one for each resized axis.
  AxisList<Window> window = {};
  std::optional<Filter> method = {};
  std::optional<bool> antialias = {};
  std::optional<Align> align = {};
  std::optional<Edge> edge = {};
  /// Only a complex input uses the imaginary part.
  Fill fill = 0;
  /// Settles the options that are left out. Without it they are linear, antialiased, `kCenters` and
  /// `kDrop`, with ties going up, a = -0.5 and 3 lobes.
  std::optional<Like> like = {};
  /// If set, it starts the error messages, for a wrapper that has its own name.
  std::string_view name = {};
  /// None, or one for each resized axis.
  AxisList<AxisOptions> per_axis = {};
  /// In place of `window`, a window for each item of the first axis: (items, resized axes, 2). It
  /// may be on the host, wherever the input is.
  std::optional<ArrayView> windows = {};
  /// The input holds integers, and each output is the one whose taps weigh most. A tie goes to the
  /// lowest.
  bool labels = false;
  /// If set, NaNs are left out, and a result is NaN where less than this weight is left.
  std::optional<double> skipna = {};
  /// If set, `out` lacks this axis, and gets the index of the greatest result along it.
  std::optional<int> argmax = {};
  /// Whether a spline refuses a NaN or an infinity among the samples that it filters. A GPU keeps
  /// the damage near the hole, so it looks only if the result holds integers.
  bool check = false;
};

/// The axes that the options resize in an array of this rank, counted from the front.
AxisList<int> resized_axes(int rank, const ResizeOptions& options);
/// The shape that `options.scale` gives an array of this shape.
Dims scaled_shape(const Dims& shape, const ResizeOptions& options);

/// The dtype to give `out`: the input's, unless `options.like` makes integers floating.
DType resized_dtype(DType input, const ResizeOptions& options);
/// Under `options.argmax`: the narrowest unsigned integer that can index an axis of this length.
DType argmax_dtype(std::int64_t length);
/// Likewise for `resize_adjoint`, whose result is always floating.
DType resize_adjoint_dtype(DType cotangent);

/// Resizes `input` to the shape of `out`, which has the input's dtype or a floating one. Integers
/// are rounded and saturated. The two must not overlap.
void resize(const ArrayView& input, const MutableArrayView& out, const ResizeOptions& options = {},
            const Context& context = {});

/// The transpose of the resize from the shape of `out` to that of `cotangent`, which is its
/// backward pass. `out` is floating, and the fill value plays no part.
void resize_adjoint(const ArrayView& cotangent, const MutableArrayView& out,
                    const ResizeOptions& options = {}, const Context& context = {});

}  // namespace knotwork
