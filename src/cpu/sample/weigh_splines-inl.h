// The vector form of detail/axis.h and detail/bspline.h.
#if defined(KNOTWORK_CPU_WEIGH_SPLINES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_WEIGH_SPLINES_INL_H
#undef KNOTWORK_CPU_WEIGH_SPLINES_INL_H
#else
#define KNOTWORK_CPU_WEIGH_SPLINES_INL_H
#endif

#include <cstring>

#include "core/sample/even_axis.h"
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
  /// For results with so many more `derivatives`. Overwrites `x`.
  HWY_INLINE SplineLocations(const SampleAxis& axis, int derivatives, Row& x, Block& block)
      : grid_(axis.grid), degree_(axis.taps - 1), size_(block.size), position_(x) {
    if (grid_.is_log) take_logarithms();
    apply_outside_rule(block);
    grid_.nodes ? locate_uneven(cell_) : locate_uniform(cell_, axis.has_jumps(derivatives));
    const Reals stride = all(double(axis.cell_stride));
    for (int p = 0; p < size_; p += kLanes) {
      block.offset.store(p, hn::MulAdd(cell_.load(p), stride, block.offset.load(p)));
    }
  }

  HWY_INLINE Reals cell(int p) const { return cell_.load(p); }
  HWY_INLINE Reals beyond(int p) const { return any_beyond_ ? beyond_.load(p) : all(0); }
  HWY_INLINE Reals rate(int p) const { return grid_.is_log ? rate_.load(p) : all(1); }
  HWY_INLINE Reals knot(int i, int p) const {
    return grid_.nodes ? knots_[degree_ - 1 + i].load(p) : all(i);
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

  HWY_INLINE void locate_uniform(Row& cells, bool is_exact) {
    const detail::Axis grid = grid_;
    const Reals clear = all(0.5 - (is_exact ? EvenAxis(grid).margin : 0));
    for (int p = 0; p < size_; p += kLanes) {
      const Reals x = position_.load(p),
                  index = (x - all(grid.first)) * all(grid.scale) + all(grid.lead);
      Reals cell = clamped_floor(index, grid.cells), t = index - cell;
      if (is_exact && !hn::AllTrue(kReals, hn::Abs(t - all(0.5)) < clear))
        settle_near_edges(x, cell, t);
      cells.store(p, cell);
      position_.store(p, t);
    }
  }

  HWY_INLINE void settle_near_edges(Reals x, Reals& cell, Reals& t) const {
    const detail::Axis& grid = grid_;
    const Reals edge = cell + hn::IfThenElseZero(t > all(0.5), all(1));
    Reals at_edge =
        (edge - all(grid.lead) - all(grid.origin_index)) * all(grid.step) + all(grid.origin);
    if (grid.edges) at_edge = look_up(grid.edges, edge);
    if (grid.lead == 0) {
      at_edge = hn::IfThenElse(edge == all(0), all(grid.first), at_edge);
      at_edge = hn::IfThenElse(edge == all(grid.cells), all(grid.last), at_edge);
    }
    const Reals gap = hn::IfThenZeroElse(hn::Abs(x - at_edge) <= all(grid.snap), x - at_edge);
    const auto is_right = have_one_sign(gap, t - (edge - cell));
    const Reals mended = clamped_floor(edge - hn::IfThenElseZero(gap < all(0), all(1)), grid.cells);
    t = hn::IfThenElse(is_right, t, gap * all(grid.scale) + (edge - mended));
    cell = hn::IfThenElse(is_right, cell, mended);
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
  Row cell_, beyond_, rate_;
  Row knots_[2 * kMaxSimdDegree];
};

/// Locates and weighs a block along one axis, whose weights start at `row`. Overwrites `x`.
inline void weigh_spline(const SampleAxis& axis, int derivatives, Row& x, Block& block, int row) {
  const SplineLocations locations(axis, derivatives, x, block);
  Row* const of_order[] = {block.weights, block.slopes, block.curvatures};
#pragma GCC unroll 1
  for (int n = 0; n <= derivatives; ++n) locations.weigh(axis.order + n, of_order[n] + row);
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
