// The "nested" kernel: nearest and linear warps of many axes, in any dtype. A block of points is
// weighed across SIMD lanes, and then each tap is fetched for all of them.
#include "core/warp/point.h"
#include "cpu/warp/block.h"

namespace knotwork::cpu {

namespace {

constexpr int kSize = PointRun::kLongest;

template <int Taps>
class NestedBlock : RunPlaces {
 public:
  /// The points must be of one batch.
  NestedBlock(const WarpProblem& problem, std::int64_t first, int count)
      : problem_(problem), first_(first), count_(count) {
    double x[kMaxGridRank][kSize];
    read_points(x);
    std::ranges::fill(bases, 0);
    std::ranges::fill(zones, kInside);
    for (int a = 0; a < problem.rank; ++a) axes_[a].weigh(problem, a, x[a], count, *this);
  }

  KNOTWORK_WARP_LOOP void write() const {
    const WarpImages<void>& output = problem_.output;
    for (std::int64_t channel = 0; channel < problem_.channels; ++channel) {
      double results[kSize];
      sum(0, problem_.input.offset(batch_, channel), results);
      const double fill = problem_.fill_of(batch_, channel);
      for (int p = 0; p < count_; ++p) results[p] = zones[p] == kInside ? results[p] : fill;
      const std::int64_t image = output.offset(batch_, channel);
      for (int p = 0; p < count_; ++p) {
        if (output.dtype == kFloat32) {
          static_cast<float*>(output.data)[image + outputs_[p]] = float(results[p]);
        } else {
          store_warped(output.data, output.dtype, image + outputs_[p], results[p]);
        }
      }
    }
    for (int p = 0; p < count_; ++p) {
      if (zones[p] == kBorder) write_portably(problem_, first_ + p);
    }
  }

 private:
  KNOTWORK_WARP_LOOP void read_points(double (&x)[kMaxGridRank][kSize]) {
    const int last = problem_.point_rank - 1;
    const PointAxis* const points = problem_.points;
    std::int64_t index[kMaxGridRank];
    batch_ = first_;
    for (int b = last; b >= 0; batch_ /= points[b--].extent) index[b] = batch_ % points[b].extent;
    for (int p = 0; p < count_;) {
      const auto length =
          int(std::min<std::int64_t>(count_ - p, points[last].extent - index[last]));
      std::int64_t output = 0, field = problem_.source.field.offset(batch_, 0);
      for (int b = 0; b <= last; ++b)
        output += index[b] * points[b].output_stride, field += index[b] * points[b].field_stride;
      for (int k = 0; k < length; ++k) outputs_[p + k] = output + k * points[last].output_stride;
      for (int a = 0; a < problem_.rank; ++a) read_line(a, index, field, length, x[a] + p);
      p += length;
      index[last] += length;
      for (int b = last; b > 0 && index[b] == points[b].extent; --b) index[b] = 0, ++index[b - 1];
    }
    for (int a = 0; a < problem_.rank; ++a) std::fill(x[a] + count_, x[a] + kSize, 0);
  }

  /// One coordinate of `length` points along the last axis.
  void read_line(int a, const std::int64_t* index, std::int64_t field, int length,
                 double* __restrict x) const {
    const int last = problem_.point_rank - 1;
    if (problem_.source.is_stored()) {
      const std::int64_t stride = problem_.points[last].field_stride;
      dispatch_float(problem_.source.field.dtype, [&]<typename T>(Type<T>) {
        for (int k = 0; k < length; ++k)
          x[k] = problem_.stored_coordinate<T>(a, field + k * stride);
      });
      return;
    }
    if (!problem_.source.is_affine()) {
      std::int64_t own[kMaxGridRank];
      std::copy_n(index, last + 1, own);
      for (int k = 0; k < length; ++k, ++own[last], field += problem_.points[last].field_stride)
        x[k] = problem_.coordinate<kMaxGridRank>(a, own, batch_, field);
      return;
    }
    const auto& row = problem_.source.matrix_of(batch_)[a];
    const double start = problem_.source.at_index<kMaxGridRank>(row, index, last);
    const double first = double(index[last]) + problem_.source.first_point[last];
    const double rate = row[1 + last], origin = problem_.axes[a].scale64.origin;
    for (int k = 0; k < length; ++k) x[k] = start + (first + k) * rate - origin;
  }

  /// Sums over the axes from `a` on. A point that is not inside still has a valid base, so it is
  /// safe to read.
  KNOTWORK_WARP_LOOP void sum(int a, std::int64_t offset, double* __restrict total) const {
    if (Taps == 1 || a == problem_.rank) {
      return visit_real(problem_.input.dtype, [&]<typename T>(Type<T>) {
        const T* const image = static_cast<const T*>(problem_.input.data) + offset;
        for (int p = 0; p < count_; ++p) total[p] = double(image[bases[p]]);
      });
    }
    if constexpr (Taps == 2) {
      double second[kSize];
      sum(a + 1, offset, total);
      sum(a + 1, offset + problem_.axes[a].stride, second);
      // A tap of weight zero is ignored, so that a point on a sample ignores a NaN beside it.
      const auto& [left, right] = axes_[a].weights;
      for (int p = 0; p < count_; ++p) {
        total[p] = std::fma(right[p], right[p] == 0 ? -0.0 : second[p],
                            left[p] * (left[p] == 0 ? -0.0 : total[p]));
      }
    }
  }

  const WarpProblem& problem_;
  std::int64_t first_, batch_;
  int count_;
  std::int64_t outputs_[kSize];
  RunWeights<double, Taps> axes_[kMaxGridRank];
};

}  // namespace

bool nested_serves(const WarpProblem& problem) {
  return problem.basis.taps <= 2 && !problem.is_tiled() && problem.is_polynomial() &&
         problem.is_int_indexed_value() && has_vectors();
}

void warp_nested(const WarpProblem& problem) {
  const std::int64_t points = problem.point_count();
  const double cost = 8 * problem.rank + problem.stencil_size() * double(problem.channels);
  dispatch_int<1, 2>(problem.basis.taps, [&]<int Taps>(Int<Taps>) {
    parallel_for(problem.batches * points, grain_for(cost, kSize),
                 [&](std::int64_t begin, std::int64_t end) {
                   for_each_run(begin, end, points, kSize, [&](std::int64_t first, int count) {
                     NestedBlock<Taps>(problem, first, count).write();
                   });
                 });
  });
}

}  // namespace knotwork::cpu
