#pragma once

#include "core/warp/frames.h"
#include "cuda/warp/warp.cuh"

// What the "frames" and "bytes" kernels share. A thread takes a few points of an image with no
// branch, as if all were inside it. It then redoes the others, which are rare, with a stencil each.
namespace knotwork::cuda {

struct FrameCell {
  int cell[2];
  float t[2];
};

/// How blocks cover the images, and what their points read.
struct FrameTiles {
  static constexpr int kMostGroupChannels = 4;

  FrameAxis axes[2];
  /// A pixel's channels that lie side by side are one image. Those that do not share their points,
  /// in groups.
  int pixel_channels, planes;
  Divider across, down, groups;
  std::int64_t blocks;

  /// `width` counts pixels, or with `by_samples` their channels.
  FrameTiles(const WarpProblem& problem, int width, int height, bool by_samples, int overrun)
      : axes{{problem, 0, 0}, {problem, 1, overrun}},
        pixel_channels(interleaved_channels(problem)),
        planes(int(problem.channels / pixel_channels)),
        across(ceil_div(problem.points[2].extent * (by_samples ? pixel_channels : 1), width)),
        down(ceil_div(problem.points[1].extent, height)),
        groups(ceil_div(planes, kMostGroupChannels)),
        blocks(problem.batches * groups.divisor * down.divisor * across.divisor) {}

  static int interleaved_channels(const WarpProblem& problem) {
    return std::abs(problem.input.channel_stride) < std::abs(problem.axes[1].stride)
               ? int(problem.channels)
               : 1;
  }

  /// What both kernels need.
  static bool serve(const WarpProblem& problem) {
    constexpr int kMostInterleaved = 7;
    const int taps = problem.basis.taps;
    const std::int64_t results = problem.batches * problem.channels * problem.point_count();
    return is_frame_warp(problem) && !problem.basis.is_lanczos && (taps <= 2 || taps == 4) &&
           !problem.is_double && problem.points[0].extent == 1 &&
           results < INT32_MAX * std::int64_t{8} && problem.channels < INT32_MAX &&
           problem.batches * problem.channels < 1 << 24 && problem.points[2].extent < 1 << 28 &&
           interleaved_channels(problem) <= kMostInterleaved;
  }

  __device__ __forceinline__ bool is_inside(const FrameCell& point) const {
    const auto on = [&](int a) {
      return unsigned(point.cell[a] - axes[a].first_inside) < unsigned(axes[a].inside_count);
    };
    return on(0) & on(1);
  }

  __device__ __forceinline__ bool is_filled(const FrameCell& point) const {
    const auto is_beyond = [&](int a) {
      return (point.cell[a] < axes[a].first_read) | (point.cell[a] > axes[a].last_read);
    };
    const auto is_near = [&](int a) {
      return unsigned(point.cell[a]) + kFarCell - 1 < 2U * kFarCell - 2;
    };
    return (is_beyond(0) | is_beyond(1)) & is_near(0) & is_near(1);
  }

  /// Of a point's first tap, if it is inside.
  __device__ __forceinline__ int offset(const WarpProblem& problem, const FrameCell& point) const {
    return (point.cell[0] + axes[0].lead) * int(problem.axes[0].stride) +
           (point.cell[1] + axes[1].lead) * int(problem.axes[1].stride);
  }
};

__device__ __forceinline__ std::int64_t field_offset(const WarpProblem& problem,
                                                     const PointIndex& index) {
  return problem.source.field.offset(index.batch, 0) +
         index.offset(problem, &PointAxis::field_stride);
}

/// `fixed` has had `kFixedPoint` added.
__device__ __forceinline__ void split_fixed(double fixed, int& cell, float& t) {
  cell = int(unsigned(__double2hiint(fixed)) - kCellBias);
  t = __uint_as_float(unsigned(__double2loint(fixed)) >> 9 | 0x3f800000) - 1;
}

/// From a point's exact coordinates, wherever they come from.
template <int Taps>
__device__ __noinline__ FrameCell locate_exactly(const WarpProblem& problem, PointIndex index) {
  FrameCell point;
  with_coordinates<2>(problem, index, field_offset(problem, index), [&](const auto& x) {
#pragma unroll
    for (int a = 0; a < 2; ++a)
      split_fixed((Taps == 1 ? problem.basis.nearest(x[a]) : double(x[a])) + kFixedPoint,
                  point.cell[a], point.t[a]);
  });
  return point;
}

/// Locates `Count` points, `step` apart along axis `Along` of the points. Those past its end are
/// located somewhere.
template <int Taps, int Along, int Count>
__device__ __forceinline__ void locate_in_frame(const WarpProblem& problem, const PointIndex& first,
                                                int step, FrameCell (&points)[Count]) {
  const CoordinateSource& source = problem.source;
  const auto index_of = [&](int k) {
    PointIndex index = first;
    index.of[Along] = min(index.of[Along] + k * step, int(problem.points[Along].extent) - 1);
    return index;
  };
  // Nearest rounds to the closest sample here, and leaves ties to the exact coordinates.
  constexpr float kHalf = Taps == 1 ? 0.5F : 0;
  const bool is_float_field =
      source.kind >= source.kDisplacements && source.field.dtype == kFloat32;
  if (source.kind == source.kMatrix) {
    const double y = first.of[1] + source.first_point[1], x = first.of[2] + source.first_point[2];
    double starts[3], rates[3];
    const auto take = [&](const CoordinateSource::MatrixRow* rows) {
#pragma unroll
      for (int a = 0; a < 3; ++a) {
        if (a == 2 && !source.is_projective) break;
        starts[a] = fma(x, rows[a][3], fma(y, rows[a][2], rows[a][0])),
        rates[a] = rows[a][1 + Along];
      }
    };
    source.matrices ? take(source.matrices + first.batch * source.batch_rows) : take(source.matrix);
    const double bias[] = {kFixedPoint + kHalf - problem.axes[0].scale64.origin,
                           kFixedPoint + kHalf - problem.axes[1].scale64.origin};
    if (source.is_projective) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        // One step of Newton's method takes the hardware's guess to 40 bits.
        const double divisor = fma(double(k * step), rates[2], starts[2]);
        double inverse;
        asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(divisor));
        inverse = fma(inverse, fma(-divisor, inverse, 1.0), inverse);
#pragma unroll
        for (int a = 0; a < 2; ++a)
          split_fixed(fma(fma(double(k * step), rates[a], starts[a]), inverse, bias[a]),
                      points[k].cell[a], points[k].t[a]);
      }
    } else {
#pragma unroll
      for (int i = 0; i < 2 * Count; ++i) {
        const int k = i / 2, a = i % 2;
        split_fixed(fma(double(k * step), rates[a], starts[a] + bias[a]), points[k].cell[a],
                    points[k].t[a]);
      }
    }
  } else if (is_float_field) {
#pragma unroll
    for (int i = 0; i < 2 * Count; ++i) {
      const int k = i / 2, a = i % 2;
      const PointIndex index = index_of(k);
      const float x = problem.stored_coordinate<float>(a, field_offset(problem, index)) + kHalf,
                  cell = floorf(x);
      const int moved = source.kind == source.kDisplacements ? index.of[1 + a] : 0;
      points[k].cell[a] = fabsf(x) < kFarCell ? int(cell) + moved : kFarCell;
      points[k].t[a] = complementable(x - cell);
    }
  }
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    const bool is_located = source.kind == source.kMatrix || is_float_field;
    if (!is_located || (Taps == 1 && points[k].t[0] * points[k].t[1] == 0))
      points[k] = locate_exactly<Taps>(problem, index_of(k));
  }
}

/// Writes `count` channels of any point, whose samples have the type `T`.
template <typename T, int Taps>
__device__ __noinline__ void write_by_stencil(const WarpProblem& problem, PointIndex index,
                                              int channel, int count) {
  const WarpStencil<float, 2, Taps> stencil(problem, index, field_offset(problem, index));
  const std::int64_t point = index.offset(problem, &PointAxis::output_stride);
#pragma unroll 1
  for (int c = channel; c < channel + count; ++c) {
    const T* const image =
        static_cast<const T*>(problem.input.data) + problem.input.offset(index.batch, c);
    store_result(problem.output, point + problem.output.offset(index.batch, c),
                 stencil.value(problem, image, index.batch, c));
  }
}

/// Calls `visit(Int<taps>)`.
template <typename Visit>
void dispatch_frame_taps(const WarpProblem& problem, Visit visit) {
  dispatch_int<1, 2, 4>(problem.basis.taps, visit);
}

}  // namespace knotwork::cuda
