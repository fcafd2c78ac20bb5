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

/// Where a warp's coordinates come from: a matrix, a field that stores them, or both.
struct CoordinateSource {
  enum Kind : std::uint8_t {
    kMatrix,           ///< the matrix, times a point's index
    kDisplacedMatrix,  ///< the matrix, times the sum of the index and the field
    kDisplacements,    ///< that sum itself. The matrix is the identity.
    kIndices,          ///< the field
    kNormalised,       ///< the field, in which -1 and 1 are the ends of an axis
  };
  /// Row `a` holds the offset of coordinate `a`, and then its rate along each axis of points. A
  /// projective matrix has one more row, which divides the others.
  using MatrixRow = double[1 + kMaxGridRank];

  Kind kind;
  bool is_projective;
  /// float32 or float64. Its channels are the coordinates of a point.
  WarpImages<const void> field;
  /// If set, these stand for `matrix`. They are in the memory of the device that runs the warp, and
  /// those of a batch start `batch_rows` after the last's.
  const MatrixRow* matrices;
  std::int64_t batch_rows;
  MatrixRow matrix[kMaxGridRank + 1];
  /// For a chunk of a larger warp, the index of its first point. Were it folded into the matrix,
  /// ties and edges would round differently.
  double first_point[kMaxGridRank];

  KNOTWORK_INLINE bool has_field() const { return kind != kMatrix; }
  KNOTWORK_INLINE bool is_stored() const { return kind >= kIndices; }
  KNOTWORK_INLINE bool is_normalised() const { return kind == kNormalised; }
  KNOTWORK_INLINE bool is_affine() const { return kind == kMatrix && !is_projective; }

  KNOTWORK_INLINE const MatrixRow* matrix_of(std::int64_t batch) const {
    return matrices ? matrices + batch * batch_rows : matrix;
  }

  /// Channel `a` of the field, whose channel 0 is at `offset`.
  template <typename Position>
  KNOTWORK_INLINE Position stored(int a, std::int64_t offset) const {
    return static_cast<const Position*>(field.data)[offset + a * field.channel_stride];
  }
  KNOTWORK_INLINE double displacement(int a, std::int64_t offset) const {
    return field.dtype == kFloat32 ? stored<float>(a, offset) : stored<double>(a, offset);
  }

  /// A row times a point, which is `point(b)` on each of `count` axes. It rounds each product and
  /// each sum in SciPy's order, since the last bit can decide a tie, or which side of an edge a
  /// point is on.
  template <int Capacity = kTunedPointRank, typename Point>
  KNOTWORK_INLINE static double product(const MatrixRow& row, int count, Point point) {
    double x = row[0];
    KNOTWORK_UNROLL
    for (int b = 0; b < Capacity; ++b) {
      if (b == count) break;
#ifdef __CUDA_ARCH__
      x += __dmul_rn(point(b), row[1 + b]);
#else
      x += point(b) * row[1 + b];
#endif
    }
    return x;
  }

  /// Likewise at a point's index in its chunk.
  template <int Capacity = kTunedPointRank, typename Index>
  KNOTWORK_INLINE double at_index(const MatrixRow& row, const Index* index, int count) const {
    return product<Capacity>(row, count, [&](int b) { return double(index[b]) + first_point[b]; });
  }
};

}  // namespace knotwork
