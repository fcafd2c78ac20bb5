// The vector form of core/sample/power_basis.h.
#if defined(KNOTWORK_CPU_WEIGH_POWERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_WEIGH_POWERS_INL_H
#undef KNOTWORK_CPU_WEIGH_POWERS_INL_H
#else
#define KNOTWORK_CPU_WEIGH_POWERS_INL_H
#endif

#include <bit>

#include "core/sample/power_basis.h"
#include "cpu/sample/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// The range of coordinates that do not give the fill value.
struct Domain {
  double low = -HUGE_VAL, high = HUGE_VAL;

  explicit Domain(const SampleAxis& axis) {
    if (axis.grid.outside != Outside::kFill) return;
    const Breakpoints breaks{axis.grid.nodes, axis.grid.cells};
    low = std::min(breaks.first(), breaks.last());
    high = std::max(breaks.first(), breaks.last());
  }

  HWY_INLINE auto holds(Reals x) const { return hn::And(x >= all(low), x <= all(high)); }
};

/// A bit for each of the block's `count` points, set if every axis holds it.
HWY_INLINE std::uint64_t points_in_domain(const SampleProblem& problem, const Block& block,
                                          int count) {
  static_assert(kBlock == 64);
  std::uint64_t inside = ~std::uint64_t{0} >> (kBlock - count);
  for (int a = 0; a < problem.rank; ++a) {
    const Domain domain(problem.axes[a]);
    std::uint64_t bits = 0;
    for (int p = 0; p < block.size; p += kLanes) {
      bits |= std::uint64_t{lane_bits(domain.holds(block.coordinates[a].load(p)))} << p;
    }
    inside &= bits;
  }
  return inside;
}

/// Turns `x` into offsets from the start of their pieces.
HWY_INLINE void locate_pieces(const Breakpoints& breaks, double direction, int size, Row& x,
                              Row& piece) {
  // Up to here, comparing with every breakpoint beats the gathers of a bisection.
  constexpr int kFewPieces = 24;
  if (breaks.pieces > kFewPieces) {
    piece.fill(size, 0);
    bisect(breaks.x, breaks.pieces, direction, breaks.pieces, size, x, piece);
    for (int p = 0; p < size; p += kLanes) x.store(p, x.load(p) - look_up(breaks.x, piece.load(p)));
    return;
  }
  double ascending[kFewPieces];
  for (int i = 0; i < breaks.pieces; ++i) ascending[i] = direction * breaks.x[i];
  // Several vectors share each breakpoint. Lanes past `size` are computed and ignored.
  constexpr int kVectors = 4;
  static_assert(kBlock % (kVectors * kLanes) == 0);
  for (int p = 0; p < size; p += kVectors * kLanes) {
    Reals q[kVectors], passed[kVectors], start[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      q[v] = x.load(std::min(p + v * kLanes, size - kLanes)) * all(direction);
      passed[v] = all(0);
      start[v] = all(ascending[0]);
    }
    for (int i = 1; i < breaks.pieces; ++i) {
      for (int v = 0; v < kVectors; ++v) {
        const auto reached = all(ascending[i]) <= q[v];
        passed[v] = passed[v] + hn::IfThenElseZero(reached, all(1));
        start[v] = hn::IfThenElse(reached, all(ascending[i]), start[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      piece.store(p + v * kLanes, passed[v]);
      x.store(p + v * kLanes, (q[v] - start[v]) * all(direction));
    }
  }
}

/// The pieces that a block can be in. If its points are sorted, those are the few between its first
/// point's and its last's.
HWY_INLINE Breakpoints pieces_around(const Breakpoints& breaks, int size, const Row& x) {
  constexpr int kTooFew = 8;
  const auto [low, high] = std::minmax(x.of[0], x.of[size - 1]);
  if (breaks.pieces <= kTooFew || size < kBlock || !all_within(x, size, low, high)) return breaks;
  const int one = breaks.piece_of(low), other = breaks.piece_of(high);
  return {breaks.x + std::min(one, other), std::abs(other - one) + 1};
}

/// Locates and weighs a block along one axis. Overwrites `x`.
inline void weigh_powers(const SampleAxis& axis, Row& x, Block& block, Row* weights) {
  const Breakpoints breaks{axis.grid.nodes, axis.grid.cells};
  const int size = block.size;
  if (axis.periodic) {
    for (int p = 0; p < size; ++p) x.of[p] = breaks.wrap(x.of[p]);
  }
  if (const Domain domain(axis); !all_within(x, size, domain.low, domain.high)) {
    // For a polynomial, the fill is what a NaN coordinate gives.
    for (int p = 0; p < size; p += kLanes)
      block.rule(p, hn::Not(domain.holds(x.load(p))), detail::Verdict::kNaN);
  }
  Row piece;
  const Breakpoints near = pieces_around(breaks, size, x);
  locate_pieces(near, breaks.direction(), size, x, piece);
  const Reals skipped = all(double(near.x - breaks.x));
  const Reals stride = all(double(axis.cell_stride));
  for (int p = 0; p < size; p += kLanes) {
    block.offset.store(p, hn::MulAdd(piece.load(p) + skipped, stride, block.offset.load(p)));
  }

  if (axis.taps > 0) weights[axis.taps - 1].fill(size, 1);
  for (int tap = axis.taps - 2; tap >= 0; --tap) {
    for (int p = 0; p < size; p += kLanes)
      weights[tap].store(p, weights[tap + 1].load(p) * x.load(p));
  }
  for (int tap = 0; axis.order > 0 && tap < axis.taps; ++tap) {
    const Reals factor = all(falling_factorial(axis.taps - 1 - tap + axis.order, axis.order));
    for (int p = 0; p < size; p += kLanes) weights[tap].store(p, weights[tap].load(p) * factor);
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
