// A block of points, one to a SIMD lane. Highway includes each -inl.h file once per target.
#if defined(KNOTWORK_CPU_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_BLOCK_INL_H
#undef KNOTWORK_CPU_BLOCK_INL_H
#else
#define KNOTWORK_CPU_BLOCK_INL_H
#endif

#include <hwy/highway.h>

#include <utility>

#include "cpu/sample/sample.h"
#include "cpu/vectorized.h"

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
  HWY_INLINE void fill(int size, double x) {
    for (int p = 0; p < size; p += kLanes) store(p, hn::Set(kReals, x));
  }
};

HWY_INLINE Reals all(double x) { return hn::Set(kReals, x); }
HWY_INLINE Reals all(detail::Verdict verdict) { return all(static_cast<double>(verdict)); }

/// Converts to integers the whole numbers below 2^51. AVX2 has no instruction for it.
HWY_INLINE Indices to_index(Reals whole) {
  const Reals magic = all(0x1.8p52);
  return hn::BitCast(kIndices, whole + magic) - hn::BitCast(kIndices, magic);
}

HWY_INLINE unsigned lane_bits(hn::Mask<decltype(kReals)> mask) {
  std::uint8_t bits[8];
  hn::StoreMaskBits(kReals, mask, bits);
  return bits[0];
}

HWY_INLINE hn::Mask<decltype(kReals)> have_one_sign(Reals a, Reals b) {
  return hn::Or(hn::And(a > all(0), b > all(0)), hn::And(a < all(0), b < all(0)));
}

HWY_INLINE Reals look_up(const double* table, Reals index) {
  return hn::GatherIndex(kReals, table, to_index(index));
}

/// Loads `Count` interleaved vectors.
template <int Count, typename Tag, typename T>
HWY_INLINE void load_interleaved(Tag tag, const T* first, hn::Vec<Tag>* v) {
  if constexpr (Count == 1) v[0] = hn::LoadU(tag, first);
  if constexpr (Count == 2) hn::LoadInterleaved2(tag, first, v[0], v[1]);
  if constexpr (Count == 3) hn::LoadInterleaved3(tag, first, v[0], v[1], v[2]);
  if constexpr (Count == 4) hn::LoadInterleaved4(tag, first, v[0], v[1], v[2], v[3]);
}

/// Converts a vector of floats or doubles to doubles.
template <typename Tag, typename Vector>
HWY_INLINE hn::Vec<Tag> widen(Tag tag, Vector v) {
  if constexpr (std::is_same_v<Vector, hn::Vec<Tag>>) {
    return v;
  } else {
    return hn::PromoteTo(tag, v);
  }
}

template <typename T>
HWY_INLINE void store_as(Reals v, T* out) {
  const hn::Rebind<T, decltype(kReals)> tag;
  if constexpr (std::is_same_v<T, double>) {
    hn::StoreU(v, tag, out);
  } else {
    hn::StoreU(hn::DemoteTo(tag, v), tag, out);
  }
}

/// Loads a vector of points whose `Rank` coordinates lie side by side.
template <int Rank, typename T>
HWY_INLINE void load_points(const T* first, Reals* x) {
  const hn::Rebind<T, decltype(kReals)> tag;
  hn::Vec<decltype(tag)> columns[Rank];
  load_interleaved<Rank>(tag, first, columns);
  for (int a = 0; a < Rank; ++a) x[a] = widen(kReals, columns[a]);
}

struct Block {
  /// Points, rounded up to whole vectors with copies of the first.
  int size;
  Row coordinates[kMaxGridRank];

  /// From the start of the coefficients to each point's first tap.
  Row offset;
  /// Axis after axis, a row for each tap.
  Row weights[kMaxWeights];
  Row slopes[kMaxWeights];
  /// For the Hessian of a cubic of up to three axes.
  Row curvatures[3 * 4];
  /// If false, every point is `kCompute`, and `verdict` is not set.
  bool has_verdicts;
  Row verdict;

  HWY_INLINE const Row* of_order(int order) const {
    return order == 0 ? weights : order == 1 ? slopes : curvatures;
  }

  HWY_INLINE void resize(int count, int rank) {
    size = (count + kLanes - 1) / kLanes * kLanes;
    for (int p = count; p < size; ++p) {
      for (int a = 0; a < rank; ++a) coordinates[a].of[p] = coordinates[a].of[0];
    }
  }

  HWY_INLINE void rule(int p, hn::Mask<decltype(kReals)> where, detail::Verdict ruling) {
    if (!std::exchange(has_verdicts, true)) verdict.fill(size, 0);
    verdict.store(p, hn::Max(verdict.load(p), hn::IfThenElseZero(where, all(ruling))));
  }
};

/// Whether all of `x` lies in [low, high].
HWY_INLINE bool all_within(const Row& x, int size, double low, double high) {
  auto within = hn::FirstN(kReals, kLanes);
  for (int p = 0; p < size; p += kLanes) {
    within = hn::And(within, hn::And(x.load(p) >= all(low), x.load(p) <= all(high)));
  }
  return hn::AllTrue(kReals, within);
}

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

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
