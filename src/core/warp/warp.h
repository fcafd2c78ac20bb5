#pragma once

#include "core/headroom.h"
#include "core/loop_nest.h"
#include "core/numbers.h"
#include "core/warp/axis.h"
#include "core/warp/coordinate_source.h"

namespace knotwork {

/// Strides count elements.
struct PointAxis {
  std::int64_t extent = 1, output_stride = 0, field_stride = 0, slope_stride = 0;
};

/// Samples real images, with taps folded by an edge rule, at coordinates that are read or computed.
struct WarpProblem {
  WarpBasis basis;
  int rank, point_rank;
  /// Whether float32 arithmetic would be too coarse.
  bool is_double;
  bool antialias, labels;
  double fill;
  /// For labels, the fill value in their dtype.
  std::uint64_t fill_bits;
  /// If set, a fill value for each image: float64, or of the labels' dtype.
  WarpImages<const void> fills;
  /// The factor that undoes the damping of sums (core/headroom.h), and the damping that the samples
  /// already have, which a fill value needs too.
  double gain, damping;
  std::int64_t batches, channels;
  WarpImages<const void> input;
  WarpImages<void> output;
  PointAxis points[kMaxGridRank];
  WarpAxis axes[kMaxGridRank];
  CoordinateSource source;

  KNOTWORK_INLINE std::int64_t point_count() const {
    std::int64_t count = 1;
    for (int b = 0; b < point_rank; ++b) count *= points[b].extent;
    return count;
  }

  double stencil_size() const { return std::pow(basis.taps, rank); }
  DType working_dtype() const { return is_double ? kFloat64 : kFloat32; }

  KNOTWORK_INLINE double fill_of(std::int64_t batch, std::int64_t channel) const {
    return fills.data ? static_cast<const double*>(fills.data)[fills.offset(batch, channel)] : fill;
  }
  template <typename Word>
  KNOTWORK_INLINE Word fill_label(std::int64_t batch, std::int64_t channel) const {
    return fills.data ? static_cast<const Word*>(fills.data)[fills.offset(batch, channel)]
                      : Word(fill_bits);
  }
  KNOTWORK_INLINE bool fills_with_zeros() const { return fill == 0 && !fills.data; }

  /// `offset` is that of the point's first coordinate.
  template <typename Position>
  KNOTWORK_INLINE Position stored_coordinate(int a, std::int64_t offset) const {
    const auto x = source.stored<Position>(a, offset);
    return (source.is_normalised() ? axes[a].unnormalised(x) : x) -
           axes[a].scale<Position>().origin;
  }

  /// Stored or computed, for at most `Capacity` axes of points.
  template <int Capacity, typename Index>
  KNOTWORK_INLINE double coordinate(int a, const Index* index, std::int64_t batch,
                                    std::int64_t offset) const {
    if (source.is_stored()) {
      return source.field.dtype == kFloat32 ? stored_coordinate<float>(a, offset)
                                            : stored_coordinate<double>(a, offset);
    }
    double point[Capacity] = {};
    KNOTWORK_UNROLL
    for (int b = 0; b < Capacity; ++b) {
      if (b == point_rank) break;
      point[b] = double(index[b]) + source.first_point[b];
      if (source.has_field() && b >= point_rank - rank)
        point[b] += source.displacement(b - (point_rank - rank), offset);
    }
    const auto times = [&](int row) {
      return source.product<Capacity>(source.matrix_of(batch)[row], point_rank,
                                      [&](int b) { return point[b]; });
    };
    const double x = times(a);
    return (source.is_projective ? x / times(rank) : x) - axes[a].scale64.origin;
  }

  /// The derivative of the index by the given coordinate, which may be normalised.
  template <typename Real>
  KNOTWORK_INLINE Real unit(int a) const {
    return axes[a].scale<Real>().factor;
  }

  /// Undoes the damping of a sum of `Taps` taps an axis. Nearest and linear have none.
  template <int Taps, typename Real>
  KNOTWORK_INLINE Real restore(Real sum) const {
    return Taps > 2 ? restored(sum, Real(gain)) : sum;
  }

  /// Likewise for a sum in float64, which saturates where the working dtype would.
  KNOTWORK_INLINE double restore_any(double sum) const {
    if (gain == 1) return sum;
    return is_double ? restored(sum, gain) : restored(float(sum), float(gain));
  }

  /// Whether each result is a sum of samples, with a polynomial's weights on each axis.
  bool is_polynomial() const { return !basis.is_lanczos && !antialias && !labels; }

  /// Whether there is no derivative, and an int holds every offset within an image.
  bool is_int_indexed_value() const {
    constexpr std::int64_t kLongest = std::int64_t{1} << 30;
    std::int64_t span = 0;
    for (int a = 0; a < rank; ++a) {
      if (axes[a].order != 0 || axes[a].folding.length() >= kLongest) return false;
      span += axes[a].folding.length() * std::abs(axes[a].stride);
    }
    return span < INT32_MAX;
  }

  /// Whether a kernel can take the points in tiles or runs, with an int for each index.
  bool is_tiled() const {
    return rank <= 3 && point_rank == kTunedPointRank && is_int_indexed_value() &&
           point_count() < INT32_MAX;
  }

  /// What the kernels that are unrolled need.
  bool is_tunable() const { return is_tiled() && is_polynomial(); }
  bool has_tunable_labels() const { return labels && is_tiled() && rank >= 2; }

  /// Whether the image is 2-d and column-major, so that a row of points reads across its memory
  /// order.
  bool is_transposed_plane() const {
    return rank == 2 && points[1].extent > 1 && axes[0].stride != 0 &&
           std::abs(axes[0].stride) < std::abs(axes[1].stride);
  }

  /// Whether it is PyTorch's linear or nearest, and float32 serves throughout.
  bool is_float32_torch_grid() const {
    constexpr std::int64_t kLongest = 1 << 24;  // a float holds every index
    const auto is_short = [](const WarpAxis& axis) { return axis.folding.length() < kLongest; };
    return is_tunable() && rank > 1 && basis.taps <= 2 && basis.like_torch && source.is_stored() &&
           source.field.dtype == kFloat32 && !is_double && fills_with_zeros() &&
           std::abs(source.field.channel_stride) < 1 << 29 &&
           basis.boundary >= Boundary::kConstant && basis.boundary <= Boundary::kReflect &&
           std::all_of(axes, axes + rank, is_short);
  }
};

/// A term of the gradient in a coordinate. A cotangent of zero gives zero even if the slope is NaN,
/// so that a loss can mask out holes in the image.
template <typename Real>
KNOTWORK_INLINE Real weighted_slope(Real cotangent, Real slope) {
  return cotangent * (cotangent == 0 ? Real(0) : slope);
}

/// The transpose of a warp, its gradient in the coordinates, or both. `output` is the cotangent,
/// in the working dtype.
struct WarpBackProblem : WarpProblem {
  /// Sums are the gradient in the image, and slopes that in the coordinates. Nearest's slopes are
  /// zeros, and are asked for only on a GPU, along with sums.
  bool wants_sums, wants_slopes, is_repeatable;
  /// Zeros to add to: a dense array of `sum_count` in the working dtype, with the axes' strides.
  WarpImages<void> sums;
  std::int64_t sum_count;
  /// In the working dtype, and laid out as the field of coordinates is but for its strides.
  WarpImages<void> slopes;

  bool is_tunable_backwards() const {
    const int taps = basis.taps;
    const bool has_fill = basis.boundary == Boundary::kConstant && !fills_with_zeros();
    return is_tunable() && rank >= 2 && (taps <= 2 || taps == 4) &&
           !(wants_slopes && (has_fill || input.dtype != working_dtype()));
  }
};

/// Writes a result of any real dtype. Bool truncates, as in SciPy, but forgives rounding errors.
KNOTWORK_OUT_OF_LINE inline void store_warped(void* data, DType dtype, std::int64_t offset,
                                              double value) {
  constexpr double kNearlyOne = 1 - 0x1p-40;
  store_real(data, dtype, offset, dtype == kBool ? std::fabs(value) >= kNearlyOne : value);
}

}  // namespace knotwork
