#pragma once

#include <cstdint>

#include "knotwork/config.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// The array of points has this many axes in the tuned kernels. A problem with fewer is padded to
/// it.
inline constexpr int kTunedPointRank = 3;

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

/// Where a warp's coordinates come from: a matrix, or a field that stores them.
struct CoordinateSource {
  enum Kind : std::uint8_t {
    kMatrix,        ///< `matrix`
    kDeviceMatrix,  ///< `device_matrix`, which only a GPU can read
    kIndices,       ///< `field`
    kNormalised,    ///< `field`, in which -1 and 1 are the ends of an axis
  };
  /// Row `a` holds the offset of coordinate `a`, and then its rate along each axis of points.
  using MatrixRow = double[1 + kMaxGridRank];

  Kind kind;
  /// float32 or float64. Its channels are the coordinates of a point.
  WarpImages<const void> field;
  const MatrixRow* device_matrix;
  MatrixRow matrix[kMaxGridRank];
  /// For a chunk of a larger warp: the index of its first point, and the coordinate of its input's
  /// origin. Were they folded into the matrix, ties and edges would round differently.
  double first_point[kMaxGridRank], origin[kMaxGridRank];

  KNOTWORK_INLINE bool is_stored() const { return kind >= kIndices; }
  KNOTWORK_INLINE bool is_normalised() const { return kind == kNormalised; }

  /// A row's coordinate in the whole input. It rounds each product and each sum in SciPy's order,
  /// since the last bit can decide a tie, or which side of an edge a point is on.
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
};

}  // namespace knotwork
