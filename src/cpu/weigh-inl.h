// Locates and weighs a block of points across SIMD lanes: the vector form of detail/axis.h,
// detail/bspline.h and core/power_basis.h. Highway includes this once per target.
#if defined(KNOTWORK_CPU_WEIGH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_WEIGH_INL_H
#undef KNOTWORK_CPU_WEIGH_INL_H
#else
#define KNOTWORK_CPU_WEIGH_INL_H
#endif

#include <hwy/highway.h>

#include "core/power_basis.h"
#include "cpu/sample.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<double> kReals;
inline constexpr hn::RebindToSigned<decltype(kReals)> kIndices;
inline constexpr int kLanes = hn::MaxLanes(kReals);
using Reals = hn::Vec<decltype(kReals)>;
using Indices = hn::Vec<decltype(kIndices)>;

/// One number for each point of a block.
struct alignas(64) Row {
  double of[kBlock];

  HWY_INLINE Reals load(int p) const { return hn::Load(kReals, of + p); }
  HWY_INLINE void store(int p, Reals v) { hn::Store(v, kReals, of + p); }
};

HWY_INLINE Reals all(double x) { return hn::Set(kReals, x); }
HWY_INLINE Reals all(detail::Verdict verdict) { return all(static_cast<double>(verdict)); }

/// Converts whole numbers below 2^51. AVX2 has no instruction for it.
HWY_INLINE Indices to_index(Reals whole) {
  const Reals magic = all(0x1.8p52);
  return hn::BitCast(kIndices, whole + magic) - hn::BitCast(kIndices, magic);
}

HWY_INLINE Reals look_up(const double* table, Reals index) {
  return hn::GatherIndex(kReals, table, to_index(index));
}

/// A block of points, weighed.
struct Block {
  /// Points, rounded up to whole vectors.
  int size;
  /// Whether any verdict is other than "compute".
  bool has_verdicts;
  Row verdict;
  /// From the start of the coefficients to each point's first tap.
  Row offset;
  /// Axis after axis, a row for each tap.
  Row weights[kMaxWeights];
  Row slopes[kMaxWeights];

  HWY_INLINE void rule(int p, hn::Mask<decltype(kReals)> where, detail::Verdict ruling) {
    verdict.store(p, hn::Max(verdict.load(p), hn::IfThenElseZero(where, all(ruling))));
    has_verdicts = true;
  }
};

/// Moves each `cell` on to the last of the next `span` cells that starts at or before `x`.
HWY_INLINE void bisect(const double* nodes, int cells, double direction, int span, int size,
                       const Row& x, Row& cell) {
  for (; span > 1; span -= span / 2) {
    const Reals half = all(span / 2);  // NOLINT(bugprone-integer-division)
    for (int p = 0; p < size; p += kLanes) {
      const Reals probe = hn::Min(cell.load(p) + half, all(cells - 1));
      const auto starts_by = look_up(nodes, probe) * all(direction) <= x.load(p) * all(direction);
      cell.store(p, hn::IfThenElse(starts_by, probe, cell.load(p)));
    }
  }
}

/// Weighs the powers along one axis. Overwrites `x`.
inline void weigh_powers(const SampleAxis& axis, Row& x, Block& block, Row* weights) {
  // Up to here, comparing with every breakpoint beats the gathers of a bisection.
  constexpr int kFewPieces = 24;
  const Breakpoints breaks{axis.grid.nodes, axis.grid.cells};
  const int size = block.size;
  if (axis.periodic) {
    for (int p = 0; p < size; ++p) x.of[p] = breaks.wrap(x.of[p]);
  }
  const bool bounded = axis.grid.outside == Outside::kFill;
  const Reals low = all(bounded ? std::min(breaks.first(), breaks.last()) : -HUGE_VAL);
  const Reals high = all(bounded ? std::max(breaks.first(), breaks.last()) : HUGE_VAL);
  const double direction = breaks.direction();

  Row cell;
  if (breaks.pieces > kFewPieces) {
    std::fill_n(cell.of, size, 0.0);
    bisect(breaks.x, breaks.pieces, direction, breaks.pieces, size, x, cell);
  }
  for (int p = 0; p < size; p += kLanes) {
    const Reals q = x.load(p);
    const auto inside = hn::And(q >= low, q <= high);
    if (!hn::AllTrue(kReals, inside)) {
      block.rule(p, hn::Not(inside), detail::Verdict::kFill);
      block.rule(p, hn::IsNaN(q), detail::Verdict::kNaN);
    }
    Reals piece = all(0), start = all(breaks.first());
    if (breaks.pieces > kFewPieces) {
      piece = cell.load(p);
      start = look_up(breaks.x, piece);
    } else {
      for (int i = 1; i < breaks.pieces; ++i) {
        const Reals next = all(breaks.x[i]);
        const auto reached = direction > 0 ? next <= q : next >= q;
        piece = piece + hn::IfThenElseZero(reached, all(1));
        start = hn::IfThenElse(reached, next, start);
      }
    }
    block.offset.store(p, hn::MulAdd(piece, all(double(axis.cell_stride)), block.offset.load(p)));
    Reals monomial = all(1);
    for (int tap = axis.taps - 1; tap >= 0; --tap) {
      weights[tap].store(p, monomial);
      monomial = monomial * (q - start);
    }
  }
  for (int tap = 0; axis.order > 0 && tap < axis.taps; ++tap) {
    const Reals factor = all(falling_factorial(axis.taps - 1 - tap + axis.order, axis.order));
    for (int p = 0; p < size; p += kLanes) weights[tap].store(p, weights[tap].load(p) * factor);
  }
}

/// A block of points located along one B-spline axis.
class SplineLocations {
 public:
  HWY_INLINE SplineLocations(const SampleAxis& axis, Row& x, Block& block)
      : grid_(axis.grid), degree_(axis.taps - 1), size_(block.size), position_(x) {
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
  }

 private:
  HWY_INLINE void apply_outside_rule(Block& block) {
    const Reals first = all(grid_.first), last = all(grid_.last);
    for (int p = 0; p < size_; p += kLanes) {
      const Reals x = position_.load(p);
      if (HWY_LIKELY(hn::AllTrue(kReals, hn::And(x >= first, x <= last)))) continue;
      const Reals edge = hn::IfThenElse(x >= first, hn::Min(x, last), first);
      const auto outside = hn::Or(x < all(grid_.low), x > all(grid_.high));
      block.rule(p, hn::IsNaN(x), detail::Verdict::kNaN);
      position_.store(p, grid_.outside == Outside::kExtend ? hn::IfThenElse(outside, x, edge) : edge);
      if (grid_.outside == Outside::kFill) {
        block.rule(p, outside, detail::Verdict::kFill);
      } else if (grid_.outside == Outside::kError) {
        block.rule(p, outside, detail::Verdict::kNaN);
      } else if (grid_.outside != Outside::kExtend) {
        if (!any_beyond_) std::fill_n(beyond_.of, size_, 0.0);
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
      Reals index = (x - all(grid.first)) * all(grid.scale);
      if (degree_ == 1) {
        const Reals nearest = hn::Round(index);
        const Reals node = (nearest - all(grid.origin_index)) * all(grid.step) + all(grid.origin);
        index = hn::IfThenElse(x == node, nearest, index);
        index = hn::IfThenElse(x == all(grid.last), all(grid.cells), index);
      }
      const Reals floor = clamped_floor(index, grid.cells);
      cell.store(p, floor);
      position_.store(p, index - floor);
    }
  }

  void locate_uneven(Row& cell) {
    const hn::Rebind<std::int32_t, decltype(kReals)> ints;
    for (int p = 0; p < size_; p += kLanes) {
      const Reals scaled = (position_.load(p) - all(grid_.first)) * all(grid_.scale);
      const auto bucket = hn::DemoteTo(ints, clamped_floor(scaled, grid_.bucket_count));
      cell.store(p, hn::PromoteTo(kReals, hn::GatherIndex(ints, grid_.buckets, bucket)));
    }
    bisect(grid_.nodes, grid_.cells, 1, grid_.widest_bucket, size_, position_, cell);
    for (int i = 1 - degree_; i <= degree_; ++i) {
      Row& knot = knots_[degree_ - 1 + i];
      for (int p = 0; p < size_; p += kLanes) knot.store(p, look_up(grid_.nodes + i, cell.load(p)));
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
      for (int p = 0; p < size_; p += kLanes) {
        const Reals t = position_.load(p), s = all(1) - t, tt = t * t, ss = s * s;
        w[0].store(p, ss * (s * all(1.0 / 6)));
        w[1].store(p, hn::MulAdd(tt, hn::MulSub(t, all(0.5), all(1)), all(2.0 / 3)));
        w[2].store(p, hn::MulAdd(ss, hn::MulSub(s, all(0.5), all(1)), all(2.0 / 3)));
        w[3].store(p, tt * (t * all(1.0 / 6)));
      }
    } else {
      weigh_by_recurrence(order, w);
    }
  }

  void weigh_by_recurrence(int order, Row* w) const {
    for (int j = 0; j <= degree_; ++j) std::fill_n(w[j].of, size_, j == 0 && order <= degree_);
    for (int k = 1; k <= degree_; ++k) {
      const bool differentiate = k > degree_ - order;
      const Reals slope = all(grid_.nodes ? k : k * grid_.scale), uniform_share = all(1.0 / k);
      for (int j = k - 1; j >= 0; --j) {
        for (int p = 0; p < size_; p += kLanes) {
          const Reals x = position_.load(p), left = knot(j + 1 - k, p), right = knot(j + 1, p);
          const Reals share = grid_.nodes ? w[j].load(p) / (right - left) : w[j].load(p) * uniform_share;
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
    if (order == 0) weigh_by_recurrence(1, slopes);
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
  Row beyond_;
  Row knots_[2 * kMaxSimdDegree];
};

template <typename T>
HWY_INLINE void load_strided(const T* first, std::int64_t stride, int count, Row& x) {
  if (stride == 1) {
    std::copy_n(first, count, x.of);
  } else {
#pragma GCC unroll 4
    for (int p = 0; p < count; ++p) x.of[p] = first[p * stride];
  }
}

/// Weighs points [first, first + count) on every axis.
inline void weigh_block(const SampleProblem& problem, std::int64_t first, int count, Block& block) {
  block.size = static_cast<int>(ceil_div(count, kLanes)) * kLanes;
  block.has_verdicts = false;
  for (int p = 0; p < block.size; p += kLanes) {
    block.verdict.store(p, all(detail::Verdict::kCompute));
    block.offset.store(p, all(0));
  }
  for (int a = 0, row = 0; a < problem.rank; row += problem.axes[a++].taps) {
    const SampleAxis& axis = problem.axes[a];
    const Column& column = axis.coordinates;
    Row x;
    if (!column.data) {
      std::fill_n(x.of, count, column.constant);
    } else if (column.is_float32) {
      load_strided(static_cast<const float*>(column.data) + first * column.stride, column.stride, count, x);
    } else {
      load_strided(static_cast<const double*>(column.data) + first * column.stride, column.stride, count, x);
    }
    std::fill(x.of + count, x.of + block.size, x.of[0]);

    if (problem.basis == Basis::kPower) {
      weigh_powers(axis, x, block, block.weights + row);
    } else {
      const SplineLocations locations(axis, x, block);
      locations.weigh(axis.order, block.weights + row);
      if (problem.gradient.data) locations.weigh(axis.order + 1, block.slopes + row);
    }
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
