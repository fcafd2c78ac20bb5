#pragma once

#include "core/headroom.h"
#include "core/loop_nest.h"
#include "core/numbers.h"
#include "core/warp_axis.h"

namespace knotwork {

/// Tuned kernels take this many axes of points, and a problem never has fewer.
inline constexpr int kTunedPointRank = 3;

/// Strides count elements.
struct PointAxis {
  std::int64_t extent = 1, output_stride = 0, field_stride = 0, slope_stride = 0;
};

/// An array with an image for each channel of each batch.
template <typename Void>
struct WarpImages {
  Void* data = nullptr;
  DType dtype;
  std::int64_t batch_stride = 0, channel_stride = 0;

  KNOTWORK_INLINE std::int64_t offset(std::int64_t batch, std::int64_t channel) const {
    return batch * batch_stride + channel * channel_stride;
  }
};

/// Samples real images, with taps folded by an edge rule, at coordinates that are read or computed.
struct WarpProblem {
  /// Row `a` holds the offset of coordinate `a`, and then its rate along each axis of points.
  using MatrixRow = double[1 + kMaxGridRank];

  WarpBasis basis;
  int rank, point_rank;
  /// Whether float32 arithmetic would be too coarse.
  bool is_double;
  /// Whether coordinates come from `field`, and else from a matrix.
  bool is_stored, is_normalised, is_matrix_remote;
  double fill;
  /// What sums are `restored` by, and the fill value as a sample that goes into them.
  double gain, damped_fill;
  std::int64_t batches, channels;
  WarpImages<const void> input;
  WarpImages<void> output;
  /// float32 or float64. Its channels are the coordinates of a point.
  WarpImages<const void> field;
  /// In the memory of the device, if `is_matrix_remote`.
  const MatrixRow* remote_matrix;
  PointAxis points[kMaxGridRank];
  WarpAxis axes[kMaxGridRank];
  MatrixRow matrix[kMaxGridRank];
  /// For a piece of a larger warp: the index of its first point, and the coordinate of its input's
  /// origin. Were they folded into the matrix, ties and edges would round differently.
  double first_point[kMaxGridRank], origin[kMaxGridRank];

  KNOTWORK_INLINE std::int64_t point_count() const {
    std::int64_t count = 1;
    for (int b = 0; b < point_rank; ++b) count *= points[b].extent;
    return count;
  }

  double stencil_size() const { return std::pow(basis.taps, rank); }
  DType working_dtype() const { return is_double ? kFloat64 : kFloat32; }

  /// Rounds each product and each sum in SciPy's order, since ties and edges show the last bit.
  template <int Capacity = kTunedPointRank, typename Index>
  KNOTWORK_INLINE double whole_coordinate(const MatrixRow& row, const Index* index,
                                          int count) const {
    double x = row[0];
    KNOTWORK_UNROLL
    for (int b = 0; b < Capacity && b < count; ++b) {
#ifdef __CUDA_ARCH__
      x += __dmul_rn(double(index[b]) + first_point[b], row[1 + b]);
#else
      x += (double(index[b]) + first_point[b]) * row[1 + b];
#endif
    }
    return x;
  }

  template <typename Index>
  KNOTWORK_INLINE double computed_coordinate(const MatrixRow* rows, int a, const Index* index,
                                             int count) const {
    return whole_coordinate(rows[a], index, count) - origin[a];
  }

  /// `offset` is that of the point's first coordinate.
  template <typename Position>
  KNOTWORK_INLINE Position stored_coordinate(int a, std::int64_t offset) const {
    const Position x = static_cast<const Position*>(field.data)[offset + a * field.channel_stride];
    return is_normalised ? axes[a].unnormalised(x) : x;
  }

  /// Stored or computed, for at most `Capacity` axes of points.
  template <int Capacity, typename Index>
  KNOTWORK_INLINE double coordinate(int a, const Index* index, std::int64_t offset) const {
    if (is_stored) {
      return field.dtype == kFloat32 ? stored_coordinate<float>(a, offset)
                                     : stored_coordinate<double>(a, offset);
    }
    const MatrixRow& row = is_matrix_remote ? remote_matrix[a] : matrix[a];
    return whole_coordinate<Capacity>(row, index, point_rank) - origin[a];
  }

  /// The index that a unit of a given coordinate spans.
  template <typename Real>
  KNOTWORK_INLINE Real unit(int a) const {
    return axes[a].scale<Real>().factor;
  }

  /// Undoes the damping of a sum of `Taps` taps an axis. Nearest and linear have none.
  template <int Taps, typename Real>
  KNOTWORK_INLINE Real restore(Real sum) const {
    return Taps > 2 ? restored(sum, Real(gain)) : sum;
  }

  /// Whether there is no derivative, and an int holds every offset within an image.
  bool is_plain() const {
    constexpr std::int64_t kLongest = std::int64_t{1} << 30;
    std::int64_t span = 0;
    for (int a = 0; a < rank; ++a) {
      if (axes[a].order != 0 || axes[a].folding.length() >= kLongest) return false;
      span += axes[a].folding.length() * std::abs(axes[a].stride);
    }
    return span < INT32_MAX;
  }

  /// What the kernels that are unrolled need.
  bool is_tunable() const {
    return rank <= 3 && point_rank == kTunedPointRank && is_plain() && point_count() < INT32_MAX;
  }

  /// Whether rows of points read a plane whose columns are the closer in memory.
  bool is_transposed_plane() const {
    return rank == 2 && points[1].extent > 1 && axes[0].stride != 0 &&
           std::abs(axes[0].stride) < std::abs(axes[1].stride);
  }

  /// Whether it is PyTorch's linear or nearest, and float32 serves throughout.
  bool is_plain_grid() const {
    constexpr std::int64_t kLongest = 1 << 24;  // a float holds every index
    const auto is_short = [](const WarpAxis& axis) { return axis.folding.length() < kLongest; };
    return is_tunable() && rank > 1 && basis.taps <= 2 && basis.like_torch && is_stored &&
           field.dtype == kFloat32 && !is_double && fill == 0 &&
           std::abs(field.channel_stride) < 1 << 29 && basis.boundary >= Boundary::kConstant &&
           basis.boundary <= Boundary::kReflect && std::all_of(axes, axes + rank, is_short);
  }
};

/// The transpose of a warp, its gradient in the coordinates, or both. `output` is the cotangent,
/// in the working dtype.
struct WarpBackProblem : WarpProblem {
  /// Nearest wants its slopes, which are zeros, only on a GPU and along with sums.
  bool wants_sums, wants_slopes, is_repeatable;
  /// Zeros to add to: a dense array of `sum_count` in the working dtype, with the axes' strides.
  WarpImages<void> sums;
  std::int64_t sum_count;
  /// In the working dtype, and laid out as `field` is but for its strides.
  WarpImages<void> slopes;

  bool is_tunable_backwards() const {
    const int taps = basis.taps;
    const bool has_fill = basis.boundary == Boundary::kConstant && fill != 0;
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
