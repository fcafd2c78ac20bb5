// Reads a run of a float32 sampling grid, a point to a lane.
#if defined(KNOTWORK_CPU_GRID_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_GRID_POINTS_INL_H
#undef KNOTWORK_CPU_GRID_POINTS_INL_H
#else
#define KNOTWORK_CPU_GRID_POINTS_INL_H
#endif

#include <hwy/highway.h>

#include <cstring>

#include "cpu/warp/warp.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
inline constexpr int kWidth = hn::MaxLanes(kFloats), kSize = PointRun::kLongest;
using Floats = hn::Vec<decltype(kFloats)>;

HWY_INLINE Floats each(float x) { return hn::Set(kFloats, x); }

/// A bit for each lane.
template <typename Mask>
HWY_INLINE std::uint64_t bits_of(Mask mask) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(kFloats, mask, bytes);
  std::uint16_t bits = 0;  // a wider load would wait for the store
  std::memcpy(&bits, bytes, kWidth > 8 ? 2 : 1);
  return bits;
}

/// One number for each point of a run.
struct alignas(64) Numbers {
  float of[kSize];

  HWY_INLINE Floats operator[](int p) const { return hn::Load(kFloats, of + p); }
  HWY_INLINE void store(int p, Floats v) { hn::Store(v, kFloats, of + p); }

  HWY_INLINE void read(const float* from, std::int64_t stride, int count) {
    if (stride == 1 && count == kSize) return void(std::memcpy(of, from, sizeof(of)));
    *this = {};
    for (int p = 0; p < count; ++p) of[p] = from[p * stride];
  }
  HWY_INLINE void write(float* to, std::int64_t stride, int count) const {
    if (stride == 1 && count == kSize) return void(std::memcpy(to, of, sizeof(of)));
    if (stride == 1) return void(std::memcpy(to, of, count * sizeof(float)));
    for (int p = 0; p < count; ++p) to[p * stride] = of[p];
  }
};

HWY_INLINE void read_grid(const WarpProblem& problem, const PointRun& run, Numbers (&given)[2]) {
  const float* const first = static_cast<const float*>(problem.source.field.data) + run.field;
  const std::int64_t stride = problem.points[2].field_stride,
                     next = problem.source.field.channel_stride;
  for (Numbers& row : given) row.store((run.count - 1) / kWidth * kWidth, each(0));
  if (stride != 2 || next != -1 || run.count < kWidth) {
    for (int p = 0; p < 2 * run.count; ++p)
      given[p % 2].of[p / 2] = first[p / 2 * stride + p % 2 * next];
    return;
  }
  for (int p = 0; p < run.count; p += kWidth) {
    const int start = std::min(p, run.count - kWidth);
    Floats x, y;
    hn::LoadInterleaved2(kFloats, first + 2 * start - 1, x, y);
    hn::StoreU(y, kFloats, given[0].of + start), hn::StoreU(x, kFloats, given[1].of + start);
  }
}

/// Reflects `x` about both ends, which lie `middle` beyond the samples, until it is between them.
HWY_INLINE void fold(float last, float middle, Floats& x, Floats& rate) {
  const auto is_within = hn::And(x >= each(0), x <= each(last));
  if (hn::AllTrue(kFloats, is_within)) return;
  const Floats span = each(last + 2 * middle), period = span + span, moved = x + each(middle);
  const Floats rest = hn::NegMulAdd(period, hn::Floor(hn::Abs(moved) / period), hn::Abs(moved));
  const auto is_reflected = hn::AndNot(is_within, hn::Xor(rest > span, moved < each(0)));
  rate = hn::IfThenElse(is_reflected, each(-1), rate);
  x = hn::IfThenElse(is_within, x, hn::IfThenElse(rest > span, period - rest, rest) - each(middle));
}

/// A given coordinate as an index, folded if the edge reflects. `rate` is -1 where that reverses
/// its direction, and else 1.
HWY_INLINE Floats index_on(const WarpProblem& problem, int a, Floats x, Floats& rate) {
  const WarpAxis& axis = problem.axes[a];
  const Boundary boundary = problem.basis.boundary;
  if (problem.source.is_normalised())
    x = (x + each(1)) * each(axis.scale32.factor) + each(axis.scale32.shift);
  rate = each(1);
  if (boundary >= Boundary::kMirror)
    fold(float(axis.folding.length() - 1), boundary == Boundary::kReflect ? 0.5F : 0, x, rate);
  return x;
}

/// `cells` are whole numbers below 2^23, unless `is_nan`.
template <typename Mask>
HWY_INLINE auto offsets_of(const WarpProblem& problem, const Floats (&cells)[2], Mask is_nan) {
  const auto along = [&](int a) HWY_ATTR {
    // Adding 2^23 leaves the integer in the low bits. A conversion would also test for overflow.
    const auto cell = hn::BitCast(kInts, hn::Xor(cells[a] + each(0x1p23F), each(0x1p23F)));
    return cell * hn::Set(kInts, int(problem.axes[a].stride));
  };
  return hn::IfThenZeroElse(hn::RebindMask(kInts, is_nan), along(0) + along(1));
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
