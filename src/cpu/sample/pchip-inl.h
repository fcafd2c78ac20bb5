// The "pchip" sample kernel: the vector form of detail/pchip.h, with a point in each lane.
#if defined(KNOTWORK_CPU_PCHIP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_PCHIP_INL_H
#undef KNOTWORK_CPU_PCHIP_INL_H
#else
#define KNOTWORK_CPU_PCHIP_INL_H
#endif

#include "core/dispatch.h"
#include "cpu/sample/contract-inl.h"
#include "cpu/sample/weigh_splines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

using Lanes = hn::Mask<decltype(kReals)>;

/// The slope at one of a cell's nodes, and its derivatives by the two rises that it depends on.
struct NodeSlope {
  Reals value, by_own, by_other;
};

/// The rule for one of the two nodes of each point's cell, with the cells' widths folded in.
class NodeRule {
 public:
  /// `near` is the width of the cell beyond this node, and `far` of that beyond the other node.
  HWY_INLINE void set(int p, Reals near, Reals far) {
    const Lanes is_end = near == all(0), has_far = far > all(0);
    Reals own = all(0.5), other = all(0.5);
    if (!hn::AllTrue(kReals, near == all(1))) {
      const Reals share = hn::IfThenElse(is_end, all(1), near + all(2)) /
                          hn::IfThenElse(is_end, far + all(1), all(3) * (near + all(1)));
      own = share * near, other = all(1) - share;
      if (!hn::AllFalse(kReals, is_end)) {
        own = hn::IfThenElse(is_end, all(1) + hn::IfThenElseZero(has_far, share), own);
        other = hn::IfThenElse(is_end, hn::IfThenElseZero(has_far, hn::Neg(share) / far), other);
      }
    }
    own_.store(p, own), other_.store(p, other);
  }

  HWY_INLINE Reals other_rise(int p, Reals near, Reals far) const {
    return hn::IfThenElse(is_end(p), far, near);
  }

  HWY_INLINE NodeSlope slope(int p, Reals own, Reals other) const {
    const Reals blend = hn::MulAdd(own_.load(p), own, other_.load(p) * other);
    const Reals ratio = other / blend, own_ratio = own / blend;
    NodeSlope slope{own * ratio, other_.load(p) * ratio * ratio,
                    own_.load(p) * own_ratio * own_ratio};
    if (const Lanes ends = is_end(p); !hn::AllFalse(kReals, ends)) {
      const Lanes is_steep = hn::Abs(blend) > all(3) * hn::Abs(own);
      slope = {hn::IfThenElse(ends, hn::IfThenElse(is_steep, all(3) * own, blend), slope.value),
               hn::IfThenElse(ends, hn::IfThenElse(is_steep, all(3), own_.load(p)), slope.by_own),
               hn::IfThenElse(ends, hn::IfThenZeroElse(is_steep, other_.load(p)), slope.by_other)};
      other = hn::IfThenElse(ends, blend, other);
    }
    slope.value = hn::IfThenElseZero(have_one_sign(own, other), slope.value);
    return slope;
  }

 private:
  HWY_INLINE Lanes is_end(int p) const { return other_.load(p) <= all(0); }

  /// The weights of the two rises: in an end's slope, or in the divisor of the harmonic mean.
  Row own_, other_;
};

/// A block of points on one PCHIP axis. A result is the nearer node's value, plus a weighted sum of
/// the cell's rise and its two slopes.
class PchipAxis {
 public:
  static constexpr int kTaps = 4;
  /// A row for each tap, for the values and then for their derivative along each later axis.
  using Nodes = Row[kTaps][kMaxTunedRank];

  /// From the first node of each point's cell to its outer two taps.
  Row previous, next;

  /// Overwrites `x`.
  void locate(SampleAxis axis, Row& x, Block& block) {
    axis.taps = 2;
    const SplineLocations at(axis, 0, x, block);
    const detail::Axis& grid = axis.grid;
    const bool wraps = grid.period != 0;
    const auto stride = double(axis.cell_stride);
    for (int p = 0; p < block.size; p += kLanes) {
      const Reals cell = at.cell(p);
      Reals t = x.load(p), scale = all(grid.scale), before = all(1), after = all(1);
      if (grid.nodes) {
        const Reals low = at.knot(0, p), high = at.knot(1, p);
        scale = all(1) / (high - low), t = (t - low) / (high - low);
        before = (low - look_up(grid.nodes - 1, cell)) * scale;
        after = (look_up(grid.nodes + 2, cell) - high) * scale;
      }
      const Lanes is_first = cell == all(0), is_last = cell == all(grid.cells - 1);
      if (!wraps)
        before = hn::IfThenZeroElse(is_first, before), after = hn::IfThenZeroElse(is_last, after);
      previous.store(
          p, hn::IfThenElse(is_first, all(wraps ? grid.cells - 1 : 0), all(-1)) * all(stride));
      next.store(p, hn::IfThenElse(is_last, all(wraps ? 2 - grid.cells : 1), all(2)) * all(stride));
      left_.set(p, before, after), right_.set(p, after, before);
      const Reals beyond = at.beyond(p), dt_dx = at.rate(p) * scale;
      const bool clamps = grid.outside != Outside::kLinear;
      weigh(p, t, clamps ? all(0) : beyond * scale);
      dt_dx_.store(p, clamps ? hn::IfThenElseZero(beyond == all(0), dt_dx) : dt_dx);
    }
  }

  /// Writes the values. With a `Gradient`, their derivative along this axis follows, and then those
  /// along the later axes, if it `HasLater`.
  template <bool Gradient, bool HasLater>
  void reduce(const Nodes& y, int later, int size, Row* results) const {
    for (int p = 0; p < size; p += kLanes) {
      const Reals t = t_.load(p), s = all(1) - t;
      const auto rise = [&](int cell, int term)
                            HWY_ATTR { return y[cell + 1][term].load(p) - y[cell][term].load(p); };
      const auto blend = [&](int term, Reals left, Reals right) HWY_ATTR {
        const Reals bend = hn::MulAdd(of_left_.load(p), left, of_right_.load(p) * right);
        return hn::IfThenElse(t < all(0.5), y[1][term].load(p), y[2][term].load(p)) +
               hn::MulAdd(of_rise_.load(p), rise(1, term), bend);
      };
      const Reals own = rise(1, 0), before = rise(0, 0), after = rise(2, 0);
      const NodeSlope left = left_.slope(p, own, left_.other_rise(p, before, after));
      const NodeSlope right = right_.slope(p, own, right_.other_rise(p, after, before));
      results[0].store(p, blend(0, left.value, right.value));
      if constexpr (Gradient) {
        const Reals bend = s * (s - t - t) * left.value + t * (t - s - s) * right.value;
        results[1].store(p, dt_dx_.load(p) * hn::MulAdd(all(6) * t * s, own, bend));
      }
      for (int term = 1; HasLater && term <= later; ++term) {
        const auto change = [&](const NodeSlope& slope, Reals other) HWY_ATTR {
          return hn::IfThenZeroElse(slope.value == all(0), hn::MulAdd(slope.by_own, rise(1, term),
                                                                      slope.by_other * other));
        };
        results[term + 1].store(
            p, blend(term, change(left, left_.other_rise(p, rise(0, term), rise(2, term))),
                     change(right, right_.other_rise(p, rise(2, term), rise(0, term)))));
      }
    }
  }

 private:
  HWY_INLINE void weigh(int p, Reals t, Reals beyond) {
    const Reals s = all(1) - t;
    t_.store(p, t);
    of_rise_.store(
        p, hn::IfThenElse(t < all(0.5), t * t * (all(3) - t - t), s * s * (s + s - all(3))));
    of_left_.store(p, t * s * s + hn::Min(beyond, all(0)));
    of_right_.store(p, hn::Max(beyond, all(0)) - t * t * s);
  }

  NodeRule left_, right_;
  Row t_, dt_dx_, of_rise_, of_left_, of_right_;
};

/// A block of points on every axis.
class PchipBlock {
 public:
  /// Overwrites the block's coordinates.
  PchipBlock(const SampleProblem& problem, Block& block) : problem_(problem), size_(block.size) {
    block.has_verdicts = false;
    block.offset.fill(size_, 0);
    for (int a = 0; a < problem.rank; ++a)
      axes_[a].locate(problem.axes[a], block.coordinates[a], block);
    const PchipAxis& last = axes_[problem.rank - 1];
    for (int p = 0; p < size_; ++p) {
      const bool is_run = (last.previous.of[p] == -1) & (last.next.of[p] == 2);
      (is_run ? runs_[run_count_++] : others_[p - run_count_]) = p;
    }
  }

  /// Reduces axis `a` and the later ones, for the cells that start at `offset`.
  template <typename T>
  void reduce(int a, const T* table, const Row& offset, Row* results) const {
    const PchipAxis& axis = axes_[a];
    const int later = problem_.rank - 1 - a;
    PchipAxis::Nodes y;
    if (later == 0) read_nodes(table, offset, y);
    for (int tap = 0; later > 0 && tap < PchipAxis::kTaps; ++tap) {
      const Reals step = all(double((tap - 1) * problem_.axes[a].cell_stride));
      Row moved;
      for (int p = 0; p < size_; p += kLanes) {
        moved.store(p, offset.load(p) + (tap == 0   ? axis.previous.load(p)
                                         : tap == 3 ? axis.next.load(p)
                                                    : step));
      }
      reduce(a + 1, table, moved, y[tap]);
    }
    if (!problem_.gradient.data) return axis.reduce<false, false>(y, later, size_, results);
    later > 0 ? axis.reduce<true, true>(y, later, size_, results)
              : axis.reduce<true, false>(y, later, size_, results);
  }

 private:
  template <typename T>
  HWY_INLINE void read_nodes(const T* table, const Row& offset, PchipAxis::Nodes& y) const {
    constexpr int kTaps = PchipAxis::kTaps;
    const PchipAxis& last = axes_[problem_.rank - 1];
    const std::int64_t stride = problem_.axes[problem_.rank - 1].cell_stride;
    const Offsets offsets(offset, size_);
    alignas(64) T runs[kBlock][kTaps];
    for (int k = 0; k < run_count_; ++k)
      std::memcpy(runs[runs_[k]], table + offsets.of[runs_[k]] - 1, sizeof(runs[0]));
    for (int k = 0; k < size_ - run_count_; ++k) {
      const int p = others_[k];
      const T* const first = table + offsets.of[p];
      runs[p][0] = first[std::int64_t(last.previous.of[p])], runs[p][1] = first[0];
      runs[p][2] = first[stride], runs[p][3] = first[std::int64_t(last.next.of[p])];
    }
    const hn::Rebind<T, decltype(kReals)> tag;
    for (int p = 0; p < size_; p += kLanes) {
      hn::Vec<decltype(tag)> taps[kTaps];
      load_interleaved<kTaps>(tag, runs[p], taps);
      for (int tap = 0; tap < kTaps; ++tap) y[tap][0].store(p, widen(kReals, taps[tap]));
    }
  }

  const SampleProblem& problem_;
  int size_;
  PchipAxis axes_[kMaxTunedRank];
  /// The points whose taps on the last axis lie side by side, and the others.
  int runs_[kBlock], others_[kBlock], run_count_ = 0;
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
