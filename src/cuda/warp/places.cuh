#pragma once

#include "cuda/warp/warp.cuh"

namespace knotwork::cuda {

inline constexpr int kMostPlacedAxes = 6;

/// A warp whose points are numbered in order, for the "corners" and "nested" kernels, which take
/// more than the three axes of `Tiles`.
struct PlacedWarp : WarpProblem {
  Divider extents[kMostPlacedAxes];

  static bool serves(const WarpProblem& problem) {
    return std::max(problem.rank, problem.point_rank) <= kMostPlacedAxes &&
           problem.is_polynomial() && problem.is_int_indexed_value() &&
           problem.batches * problem.point_count() < INT32_MAX &&
           problem.input.dtype == problem.working_dtype();
  }

  explicit PlacedWarp(const WarpProblem& problem) : WarpProblem(problem) {
    for (int b = 0; b < point_rank; ++b) extents[b] = Divider(points[b].extent);
  }

  /// A point's batch, and its index on each axis of points.
  struct Place {
    unsigned batch, index[kMostPlacedAxes];
  };

  __device__ __forceinline__ Place place_of(std::int64_t point) const {
    Place place{unsigned(point), {}};
#pragma unroll
    for (int b = kMostPlacedAxes - 1; b >= 0; --b) {
      if (b < point_rank) place.index[b] = extents[b].take(place.batch);
    }
    return place;
  }

  __device__ __forceinline__ std::int64_t offset_of(const Place& place,
                                                    std::int64_t PointAxis::* stride) const {
    std::int64_t offset = 0;
#pragma unroll
    for (int b = 0; b < kMostPlacedAxes; ++b) {
      if (b < point_rank) offset += place.index[b] * (points[b].*stride);
    }
    return offset;
  }

  __device__ __forceinline__ std::int64_t field_offset(const Place& place) const {
    return source.has_field()
               ? source.field.offset(place.batch, 0) + offset_of(place, &PointAxis::field_stride)
               : 0;
  }
};

}  // namespace knotwork::cuda
