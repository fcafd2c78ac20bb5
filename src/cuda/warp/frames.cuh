#pragma once

#include "core/warp/frames.h"
#include "cuda/warp/warp.cuh"

// What the "frames" and "bytes" kernels share. A thread marches down an image, a few points at a
// time. It takes them with no branch, as if all were inside, and then redoes those at an edge,
// which are rare, with a stencil each.
namespace knotwork::cuda {

/// How blocks cover the images, and what their points read.
struct FrameTiles {
  static constexpr int kMostGroupPlanes = 4;
  /// A thread has a bit for each of its points, four to a step.
  static constexpr int kMostSteps = 8, kStepBits = 4;

  FrameAxis axes[2];
  /// The channels of a pixel lie side by side. Planes do not, and share their points in groups.
  int pixel_channels, planes;
  int width, height;
  /// The rows of a block.
  int block_rows;
  /// Offsets from `first_inside` that are less than this lie within the image.
  unsigned inside_span = 0;
  Divider across, down, groups;
  std::int64_t blocks;

  /// A step of a block takes `step_rows` rows, of `columns` among `row_length`.
  FrameTiles(const WarpProblem& problem, std::int64_t row_length, int columns, int step_rows,
             int overrun)
      : axes{{problem, 0, 0}, {problem, 1, overrun}},
        pixel_channels(interleaved_channels(problem)),
        planes(int(problem.channels / pixel_channels)),
        width(int(problem.points[2].extent)),
        height(int(problem.points[1].extent)),
        across(ceil_div(row_length, columns)),
        groups(ceil_div(planes, kMostGroupPlanes)) {
    // Longer marches save setting up, for as long as there are blocks enough to fill the GPU.
    const std::int64_t strips = problem.batches * groups.divisor * across.divisor;
    const std::int64_t enough = std::int64_t{limits().multiprocessors} * 16;
    const std::int64_t steps = ceil_div(height, step_rows);
    const std::int64_t cuts =
        std::clamp(ceil_div(enough, strips), ceil_div(steps, kMostSteps), steps);
    block_rows = int(ceil_div(steps, cuts)) * step_rows;
    down = Divider(ceil_div(height, block_rows));
    blocks = strips * down.divisor;
    if (problem.axes[0].stride > 0 && problem.axes[1].stride > 0)
      inside_span = unsigned(std::max(axes[0].inside_count - 1, 0) * problem.axes[0].stride);
  }

  static int interleaved_channels(const WarpProblem& problem) {
    return std::abs(problem.input.channel_stride) < std::abs(problem.axes[1].stride)
               ? int(problem.channels)
               : 1;
  }

  /// What both kernels need.
  static bool serve(const WarpProblem& problem) {
    constexpr std::int64_t kMostInterleaved = 7, kMostStride = 1 << 24;
    const int taps = problem.basis.taps;
    const auto is_short = [](const PointAxis& axis) {
      return axis.extent < kMostStride && std::abs(axis.output_stride) < kMostStride &&
             std::abs(axis.field_stride) < kMostStride;
    };
    const std::int64_t images = problem.batches * problem.channels;
    return is_frame_warp(problem) && !problem.basis.is_lanczos && (taps <= 2 || taps == 4) &&
           !problem.is_double && problem.points[0].extent == 1 && is_short(problem.points[1]) &&
           is_short(problem.points[2]) && images < kMostStride &&
           images * problem.point_count() < std::int64_t{INT32_MAX} * 8 &&
           interleaved_channels(problem) <= kMostInterleaved;
  }

  /// From an image to the first tap of the first cell that is inside.
  __device__ __forceinline__ int first_inside(const WarpProblem& problem) const {
    return (axes[0].first_inside + axes[0].lead) * int(problem.axes[0].stride) +
           (axes[1].first_inside + axes[1].lead) * int(problem.axes[1].stride);
  }
};

__device__ __forceinline__ std::int64_t field_offset(const WarpProblem& problem,
                                                     const PointIndex& index) {
  return problem.source.field.offset(index.batch, 0) +
         index.offset(problem, &PointAxis::field_stride);
}

/// A point's coordinates in fixed point, from their exact values, wherever those come from.
template <int Taps>
__device__ __forceinline__ double2 locate_exactly(const WarpProblem& problem, int y, int x,
                                                  unsigned batch) {
  const PointIndex index{{0, y, x}, batch};
  double2 fixed;
  with_coordinates<2>(problem, index, field_offset(problem, index), [&](const auto& own) {
    const auto of = [&](int a) {
      return (Taps == 1 ? problem.basis.nearest(own[a]) : double(own[a])) + kFixedPoint;
    };
    fixed = {of(0), of(1)};
  });
  return fixed;
}

template <int Count>
struct FramePoints {
  /// Of each first tap, from that of `FrameTiles::first_inside`. It is 0 for a point that is not
  /// inside.
  int offsets[Count];
  float t[Count][2];
  /// A bit for each point that is the fill value, and for each that needs a stencil.
  unsigned filled, to_redo;

  template <int Taps>
  __device__ __forceinline__ void weigh(const WarpBasis& basis, int k, int a,
                                        float (&weights)[Taps]) const {
    if constexpr (Taps == 2) {
      weights[0] = 1 - t[k][a], weights[1] = t[k][a];
    } else {
      basis.weigh(Taps, 0, t[k][a], weights);
    }
  }
};

/// A thread's `Count` points, which lie `Apart` from each other along axis `Along` of the points.
/// They move down by `StepRows` at a time. Those past an end of that axis are located somewhere.
template <int Taps, int Count, int Along, int Apart, int StepRows>
class FrameMarch {
 public:
  int y;
  const int x;
  const unsigned batch;

  __device__ __forceinline__ FrameMarch(const WarpProblem& problem, const FrameTiles& tiles,
                                        int row, int column, unsigned image)
      : y(row), x(column), batch(image), problem_(problem), tiles_(tiles) {
    const CoordinateSource& source = problem.source;
    if (source.kind != source.kMatrix) return;
    const double first[] = {y + source.first_point[1], x + source.first_point[2]};
    const auto take = [&](const CoordinateSource::MatrixRow* rows) {
#pragma unroll
      for (int a = 0; a < 3; ++a) {
        const auto& own = rows[a < 2 || source.is_projective ? a : 0];
        starts_[a] = fma(first[1], own[3], fma(first[0], own[2], own[0]));
        down_[a] = own[2], along_[a] = own[1 + Along];
        if (a < 2 && !source.is_projective) starts_[a] += bias(a);
      }
    };
    source.matrices ? take(source.matrices + batch * source.batch_rows) : take(source.matrix);
  }

  /// Locates the points at `y`, which the caller then moves on.
  __device__ __forceinline__ FramePoints<Count> locate() {
    const CoordinateSource& source = problem_.source;
    FramePoints<Count> points = {};
    unsigned cells[Count][2] = {};
    const auto split = [&](int k, int a, double fixed) {
      cells[k][a] = unsigned(__double2hiint(fixed)) - (kCellBias + tiles_.axes[a].first_inside);
      points.t[k][a] = __uint_as_float(unsigned(__double2loint(fixed)) >> 9 | 0x3f800000) - 1;
    };
    bool is_in_doubt = false;
    if (source.kind == source.kMatrix) {
      source.is_projective ? project(split) : multiply(split);
    } else if (source.kind >= source.kDisplacements && source.field.dtype == kFloat32) {
      read_floats(cells, points.t);
    } else {
      is_in_doubt = true;
    }
    if constexpr (Taps == 1) {
#pragma unroll
      for (const auto& t : points.t) is_in_doubt |= t[0] * t[1] == 0;
    }
    if (is_in_doubt) {
#pragma unroll 1
      for (int turn = 0; turn < Count; ++turn) {
        const double2 fixed =
            locate_exactly<Taps>(problem_, index_of(turn, 0), index_of(turn, 1), batch);
#pragma unroll
        for (int k = 0; k < Count; ++k) {
          if (k == turn) split(k, 0, fixed.x), split(k, 1, fixed.y);
        }
      }
    }

    bool are_inside = true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      are_inside &= is_inside(cells[k]);
      points.offsets[k] = int(cells[k][0] * int(problem_.axes[0].stride) +
                              cells[k][1] * int(problem_.axes[1].stride));
    }
    if (!are_inside) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        const bool is_outside = !is_inside(cells[k]), fills = is_filled(cells[k]);
        points.offsets[k] = is_outside ? 0 : points.offsets[k];
        points.filled |= unsigned{fills} << k,
            points.to_redo |= unsigned{is_outside && !fills} << k;
      }
    }
    return points;
  }

  /// Notes points at `y` that need a stencil, with a bit for each.
  __device__ __forceinline__ void defer(unsigned points) {
    if (points != 0)
      deferred_ |=
          points << unsigned(y) / StepRows % FrameTiles::kMostSteps * FrameTiles::kStepBits;
  }

  /// Calls `visit(y, k)` for each of those, once the march is over.
  template <typename Visit>
  __device__ __forceinline__ void for_each_deferred(Visit visit) {
#pragma unroll 1
    for (; deferred_ != 0; deferred_ &= deferred_ - 1) {
      const unsigned bit = __ffs(deferred_) - 1;
      const int back =
          1 + (unsigned(y) / StepRows - 1 - bit / FrameTiles::kStepBits) % FrameTiles::kMostSteps;
      visit(y - back * StepRows, int(bit % FrameTiles::kStepBits));
    }
  }

 private:
  /// Nearest rounds to the closest sample here, and leaves ties to the exact coordinates.
  static constexpr float kHalf = Taps == 1 ? 0.5F : 0;

  __device__ __forceinline__ double bias(int a) const {
    return kFixedPoint + kHalf - problem_.axes[a].scale64.origin;
  }

  /// Of point `k`, on the rows or the columns.
  __device__ __forceinline__ int index_of(int k, int a) const {
    const int first = a == 0 ? y : x;
    const int last = (a == 0 ? tiles_.height : tiles_.width) - 1;
    return a == Along - 1 ? max(min(first + k * Apart, last), 0) : first;
  }

  __device__ __forceinline__ double row_at(int k, int a) const {
    return k == 0 ? starts_[a]
                  : fma(double(k * Apart), Along == 1 ? down_[a] : along_[a], starts_[a]);
  }

  template <typename Split>
  __device__ __forceinline__ void multiply(Split split) {
#pragma unroll
    for (int i = 0; i < 2 * Count; ++i) split(i / 2, i % 2, row_at(i / 2, i % 2));
#pragma unroll
    for (int a = 0; a < 2; ++a) starts_[a] = fma(double{StepRows}, down_[a], starts_[a]);
  }

  template <typename Split>
  __device__ __forceinline__ void project(Split split) {
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      // One step of Newton's method takes the hardware's guess to 40 bits.
      const double divisor = row_at(k, 2);
      double inverse;
      asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(divisor));
      inverse = fma(inverse, fma(-divisor, inverse, 1.0), inverse);
#pragma unroll
      for (int a = 0; a < 2; ++a) split(k, a, fma(row_at(k, a), inverse, bias(a)));
    }
#pragma unroll
    for (int a = 0; a < 3; ++a) starts_[a] = fma(double{StepRows}, down_[a], starts_[a]);
  }

  __device__ __forceinline__ void read_floats(unsigned (&cells)[Count][2],
                                              float (&t)[Count][2]) const {
    // Adding this, and rounding down, leaves a cell in the low bits.
    constexpr float kWhole = 0x1.8p23F;
    const CoordinateSource& source = problem_.source;
    const float* const field =
        static_cast<const float*>(source.field.data) + field_offset(problem_, {{0, y, x}, batch});
    const float one = source.is_normalised() ? 1 : 0;
#pragma unroll
    for (int i = 0; i < 2 * Count; ++i) {
      const int k = i / 2, a = i % 2, moved = index_of(k, Along - 1) - (Along == 1 ? y : x);
      const float given = __ldg(field + a * source.field.channel_stride +
                                moved * int(problem_.points[Along].field_stride));
      const WarpScale<float>& scale = problem_.axes[a].scale32;
      const float own = fmaf(given + one, scale.factor, scale.shift) + kHalf,
                  whole = __fadd_rd(own, kWhole);
      cells[k][a] = __float_as_uint(whole) -
                    (__float_as_uint(kWhole) + tiles_.axes[a].first_inside) +
                    (source.kind == source.kDisplacements ? index_of(k, a) : 0);
      t[k][a] = complementable(own - (whole - kWhole));
    }
  }

  __device__ __forceinline__ bool is_inside(const unsigned (&cell)[2]) const {
    return (cell[0] < unsigned(tiles_.axes[0].inside_count)) &
           (cell[1] < unsigned(tiles_.axes[1].inside_count));
  }

  __device__ __forceinline__ bool is_filled(const unsigned (&cell)[2]) const {
    const auto is_within = [&](int a, int first, int last) {
      return cell[a] + (tiles_.axes[a].first_inside - first) <= unsigned(last - first);
    };
    const auto is_read = [&](int a) {
      return is_within(a, tiles_.axes[a].first_read, tiles_.axes[a].last_read);
    };
    const auto is_near = [&](int a) { return is_within(a, 1 - kFarCell, kFarCell - 2); };
    return !(is_read(0) & is_read(1)) & is_near(0) & is_near(1);
  }

  const WarpProblem& problem_;
  const FrameTiles& tiles_;
  /// Each row of a matrix times the first point, and its rates.
  double starts_[3], down_[3], along_[3];
  unsigned deferred_ = 0;
};

/// Writes `count` channels of any point, whose samples have the type `T`.
template <typename T, int Taps>
__device__ __forceinline__ void write_by_stencil(const WarpProblem& problem, int y, int x,
                                                 unsigned batch, int channel, int count) {
  const PointIndex index{{0, y, x}, batch};
  const WarpStencil<float, 2, Taps> stencil(problem, index, field_offset(problem, index));
  const std::int64_t point = index.offset(problem, &PointAxis::output_stride);
#pragma unroll 1
  for (int c = channel; c < channel + count; ++c) {
    const T* const image =
        static_cast<const T*>(problem.input.data) + problem.input.offset(batch, c);
    store_result(problem.output, point + problem.output.offset(batch, c),
                 stencil.value(problem, image, batch, c));
  }
}

/// Calls `visit(Int<taps>)`.
template <typename Visit>
void dispatch_frame_taps(const WarpProblem& problem, Visit visit) {
  dispatch_int<1, 2, 4>(problem.basis.taps, visit);
}

}  // namespace knotwork::cuda
