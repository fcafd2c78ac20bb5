// The vector form of detail/axis.h and detail/bspline.h.
#if defined(KNOTWORK_CPU_WEIGH_SPLINES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_WEIGH_SPLINES_INL_H
#undef KNOTWORK_CPU_WEIGH_SPLINES_INL_H
#else
#define KNOTWORK_CPU_WEIGH_SPLINES_INL_H
#endif

#include <cstring>

#include "cpu/sample/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

HWY_INLINE void store_uniform_cubic(Reals t, int p, Row* w) {
  const Reals s = all(1) - t, tt = t * t, ss = s * s;
  w[0].store(p, ss * (s * all(1.0 / 6)));
  w[1].store(p, hn::MulAdd(tt, hn::MulSub(t, all(0.5), all(1)), all(2.0 / 3)));
  w[2].store(p, hn::MulAdd(ss, hn::MulSub(s, all(0.5), all(1)), all(2.0 / 3)));
  w[3].store(p, tt * (t * all(1.0 / 6)));
}

HWY_INLINE void store_uniform_cubic_slopes(Reals t, Reals scale, int p, Row* w) {
  const Reals s = all(1) - t, scaled_t = t * scale, scaled_s = s * scale;
  w[0].store(p, scaled_s * (s * all(-0.5)));
  w[1].store(p, scaled_t * hn::MulSub(t, all(1.5), all(2)));
  w[2].store(p, scaled_s * hn::NegMulAdd(s, all(1.5), all(2)));
  w[3].store(p, scaled_t * (t * all(0.5)));
}

/// A block of points located along one B-spline axis.
class SplineLocations {
 public:
  /// Overwrites `x`.
  HWY_INLINE SplineLocations(const SampleAxis& axis, Row& x, Block& block)
      : grid_(axis.grid), degree_(axis.taps - 1), size_(block.size), position_(x) {
    if (grid_.is_log) take_logarithms();
    apply_outside_rule(block);
    Row cell;
    grid_.nodes ? locate_uneven(cell) : locate_uniform(cell);
    const Reals stride = all(double(axis.cell_stride));
    for (int p = 0; p < size_; p += kLanes) {
      block.offset.store(p, hn::MulAdd(cell.load(p), stride, block.offset.load(p)));
    }
  }

  HWY_INLINE void weigh(int order, Row* weights) const {
    weigh_in_cell(order, weights);
    if (any_beyond_) weigh_beyond(order, weights);
    for (int j = 0; grid_.is_log && order == 1 && j <= degree_; ++j) {
      for (int p = 0; p < size_; p += kLanes)
        weights[j].store(p, weights[j].load(p) * rate_.load(p));
    }
  }

 private:
  void take_logarithms() {
    for (int p = 0; p < size_; ++p) {
      rate_.of[p] = detail::rate_of_log(position_.of[p]);
      position_.of[p] = detail::log_of(position_.of[p]);
    }
  }

  HWY_INLINE Reals wrapped(Reals x) const {
    const Reals first = all(grid_.first), last = all(grid_.last), period = all(grid_.period);
    const Reals moved = hn::NegMulAdd(hn::Floor((x - first) / period), period, x);
    const Reals held =
        hn::IfThenElse(moved < first, first, hn::IfThenElse(moved > last, last, moved));
    return hn::IfThenElse(hn::And(x >= first, x <= last), x, held);
  }

  HWY_INLINE void apply_outside_rule(Block& block) {
    if (all_within(position_, size_, grid_.first, grid_.last)) return;
    const Reals first = all(grid_.first), last = all(grid_.last);
    for (int p = 0; p < size_; p += kLanes) {
      const Reals x = grid_.period != 0 ? wrapped(position_.load(p)) : position_.load(p);
      const Reals edge = hn::IfThenElse(x >= first, hn::Min(x, last), first);
      const auto outside = hn::Or(x<all(grid_.low), x> all(grid_.high));
      block.rule(p, hn::IsNaN(x), detail::Verdict::kNaN);
      position_.store(p,
                      grid_.outside == Outside::kExtend ? hn::IfThenElse(outside, x, edge) : edge);
      if (grid_.outside == Outside::kFill) {
        block.rule(p, outside, detail::Verdict::kFill);
      } else if (grid_.outside == Outside::kError) {
        block.rule(p, outside, detail::Verdict::kNaN);
      } else if (grid_.outside != Outside::kExtend && grid_.period == 0) {
        if (!any_beyond_) beyond_.fill(size_, 0);
        any_beyond_ = true;
        beyond_.store(p, hn::IfThenElseZero(outside, x - edge));
      }
    }
  }

  HWY_INLINE static Reals clamped_floor(Reals x, int count) {
    return hn::Min(hn::IfThenElseZero(x > all(0), hn::Floor(x)), all(count - 1));
  }

  HWY_INLINE void locate_uniform(Row& cell) {
    const detail::Axis grid = grid_;
    for (int p = 0; p < size_; p += kLanes) {
      const Reals x = position_.load(p);
      Reals index = (x - all(grid.first)) * all(grid.scale) + all(grid.lead);
      if (degree_ == 1) {
        const Reals nearest = hn::Round(index);
        const Reals node = (nearest - all(grid.origin_index)) * all(grid.step) + all(grid.origin);
        index = hn::IfThenElse(hn::Abs(x - node) <= all(grid.snap), nearest, index);
        index = hn::IfThenElse(x == all(grid.last), all(grid.cells), index);
      }
      const Reals floor = clamped_floor(index, grid.cells);
      cell.store(p, floor);
      position_.store(p, index - floor);
    }
  }

  void locate_uneven(Row& cell) {
    const hn::Rebind<std::int32_t, decltype(kReals)> ints;
    const detail::Axis grid = grid_;
    const int size = size_;
    const double* const x = position_.of;
    alignas(64) int cells[kBlock];
    const auto keep = [&](int p, Reals whole) {
      hn::Store(hn::DemoteTo(ints, whole), ints, cells + p);
    };
    const auto kept = [&](int p) { return hn::PromoteTo(kReals, hn::Load(ints, cells + p)); };
    for (int p = 0; p < size; p += kLanes) {
      keep(p, clamped_floor((position_.load(p) - all(grid.first)) * all(grid.scale),
                            grid.bucket_count));
    }

    alignas(64) double pairs[2 * kBlock];
    const auto copy_pair = [&](int p, std::int64_t knot) {
      std::memcpy(pairs + 2 * p, grid.nodes + knot, 2 * sizeof(double));
    };
    const std::int64_t lowest = 1 - std::max(degree_, 1), last = grid.cells - 1;
    if (grid.widest_bucket <= 2) {
      for_each_point(size, [&](int p) {
        const std::int64_t start = grid.buckets[cells[p]];
        const std::int64_t found = std::min(start + (grid.nodes[start + 1] <= x[p]), last);
        cells[p] = int(found);
        copy_pair(p, found + lowest);
      });
      for (int p = 0; p < size; p += kLanes) cell.store(p, kept(p));
    } else {
      for_each_point(size, [&](int p) { cell.of[p] = grid.buckets[cells[p]]; });
      bisect(grid.nodes, grid.cells, 1, grid.widest_bucket, size, position_, cell);
      for (int p = 0; p < size; p += kLanes) keep(p, cell.load(p));
    }
    for (int i = 0; i < 2 * degree_; i += 2) {
      if (i > 0 || grid.widest_bucket > 2)
        for_each_point(size, [&](int p) { copy_pair(p, cells[p] + lowest + i); });
      for (int p = 0; p < size; p += kLanes) {
        Reals knots[2];
        load_interleaved<2>(kReals, pairs + 2 * p, knots);
        knots_[i].store(p, knots[0]);
        knots_[i + 1].store(p, knots[1]);
      }
    }
  }

  /// Looking up one point at a time beats the gather instruction.
  template <typename Step>
  HWY_INLINE static void for_each_point(int size, Step step) {
    for (int start = 0; start < size; start += kLanes) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) {
        step(start + lane);
        asm("");  // or the compiler makes gathers of it
      }
    }
  }

  HWY_INLINE Reals knot(int i, int p) const {
    return grid_.nodes ? knots_[degree_ - 1 + i].load(p) : all(i);
  }

  HWY_INLINE void weigh_in_cell(int order, Row* w) const {
    if (degree_ == 1 && order == 0) {
      for (int p = 0; p < size_; p += kLanes) {
        Reals t = position_.load(p);
        if (grid_.nodes) t = (t - knot(0, p)) / (knot(1, p) - knot(0, p));
        w[0].store(p, all(1) - t);
        w[1].store(p, t);
      }
    } else if (degree_ == 3 && order == 0 && !grid_.nodes) {
      for (int p = 0; p < size_; p += kLanes) store_uniform_cubic(position_.load(p), p, w);
    } else if (degree_ == 3 && order == 1 && !grid_.nodes) {
      const Reals scale = all(grid_.scale);
      for (int p = 0; p < size_; p += kLanes)
        store_uniform_cubic_slopes(position_.load(p), scale, p, w);
    } else {
      weigh_by_recurrence(order, w);
    }
  }

  void weigh_by_recurrence(int order, Row* w) const {
    for (int j = 0; j <= degree_; ++j) w[j].fill(size_, j == 0 && order <= degree_ ? 1 : 0);
    for (int k = 1; k <= degree_; ++k) {
      const bool differentiate = k > degree_ - order;
      const Reals slope = all(grid_.nodes ? k : k * grid_.scale), uniform_share = all(1.0 / k);
      for (int j = k - 1; j >= 0; --j) {
        for (int p = 0; p < size_; p += kLanes) {
          const Reals x = position_.load(p), left = knot(j + 1 - k, p), right = knot(j + 1, p);
          const Reals share =
              grid_.nodes ? w[j].load(p) / (right - left) : w[j].load(p) * uniform_share;
          w[j + 1].store(p, hn::MulAdd(differentiate ? slope : x - left, share, w[j + 1].load(p)));
          w[j].store(p, (differentiate ? hn::Neg(slope) : right - x) * share);
        }
      }
    }
  }

  void weigh_beyond(int order, Row* w) const {
    const bool tangent = grid_.outside == Outside::kLinear;
    if (order == (tangent ? 1 : 0)) return;
    Row slopes[kMaxSimdDegree + 1];
    if (order == 0) weigh_in_cell(1, slopes);
    for (int j = 0; j <= degree_; ++j) {
      for (int p = 0; p < size_; p += kLanes) {
        const Reals beyond = beyond_.load(p), inner = w[j].load(p);
        const Reals outer = order == 0 ? hn::MulAdd(beyond, slopes[j].load(p), inner) : all(0);
        w[j].store(p, hn::IfThenElse(beyond == all(0), inner, outer));
      }
    }
  }

  const detail::Axis& grid_;
  const int degree_;
  const int size_;
  Row& position_;
  bool any_beyond_ = false;
  Row beyond_, rate_;
  Row knots_[2 * kMaxSimdDegree];
};

/// Locates and weighs a block along one axis, whose weights start at `row`. Overwrites `x`.
inline void weigh_spline(const SampleAxis& axis, bool gradient, Row& x, Block& block, int row) {
  const SplineLocations locations(axis, x, block);
  locations.weigh(axis.order, block.weights + row);
  if (gradient) locations.weigh(axis.order + 1, block.slopes + row);
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
