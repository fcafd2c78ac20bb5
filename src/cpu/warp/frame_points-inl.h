// Locates a run of points for the "frames" warp kernel, a point to a lane.
#if defined(KNOTWORK_CPU_FRAME_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_FRAME_POINTS_INL_H
#undef KNOTWORK_CPU_FRAME_POINTS_INL_H
#else
#define KNOTWORK_CPU_FRAME_POINTS_INL_H
#endif

#include "core/warp/frames.h"
#include "cpu/warp/grid_points-inl.h"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

using Ints = hn::Vec<decltype(kInts)>;

HWY_INLINE Ints each_int(int x) { return hn::Set(kInts, x); }

/// One int for each point of a run.
struct alignas(64) Integers {
  int of[kSize];

  HWY_INLINE Ints operator[](int p) const { return hn::Load(kInts, of + p); }
  HWY_INLINE void store(int p, Ints v) { hn::Store(v, kInts, of + p); }
};

/// The taps of one vector of points, each folded onto the image.
struct BorderTaps {
  Ints offsets[2][kMaxWarpTaps];
  /// All ones where a tap reads the fill value.
  Ints fills[2][kMaxWarpTaps];
  /// Likewise where the whole point is the fill value.
  Ints filled;
};

class FramePoints {
 public:
  /// What all the points of a vector are.
  enum Zone : std::uint8_t { kInside, kFilled, kMixed };

  /// No point that is inside has its first tap beyond `last_offset`.
  FramePoints(const WarpProblem& problem, int last_offset)
      : problem_(problem), axes_{{problem, 0, 0}, {problem, 1, 0}}, last_offset_(last_offset) {}

  /// For each point, its offset in its cell on each axis, and that of its first tap in the image.
  Numbers t[2];
  Integers offsets;
  Zone zones[kSize / kWidth];
  /// A bit for each point that only the portable kernel can make.
  std::uint64_t strays;

  void locate(const PointRun& run) {
    run_ = &run, strays = 0, has_exact_ = false;
    const CoordinateSource& source = problem_.source;
    if (source.kind == source.kMatrix) {
      source.is_projective ? multiply<true>() : multiply<false>();
    } else if (source.is_stored() && source.field.dtype == kFloat32) {
      split_floats();
    } else {
      for (int p = 0; p < run.count; p += kWidth) split_exact(p);
    }
    sort();
  }

  /// For the vector of points from `p` on.
  HWY_NOINLINE void fold(int p, BorderTaps& taps) {
    const WarpBasis& basis = problem_.basis;
    const auto is_far = hn::Or(is_far_on(0, p), is_far_on(1, p));
    taps.filled = find_filled(p);
    const auto is_lost = hn::And(is_far, taps.filled == each_int(0));
    strays |= bits_of(hn::RebindMask(kFloats, is_lost)) << p;
    for (int a = 0; a < 2; ++a) {
      const Folding& folding = problem_.axes[a].folding;
      const Floats first = hn::ConvertTo(
          kFloats, hn::IfThenZeroElse(is_far, cells_[a][p] + each_int(axes_[a].lead)));
      const Floats last = each(float(folding.length() - 1)), period = each(float(folding.period()));
      const Floats turn = each(float(folding.period() - (basis.boundary == Boundary::kReflect)));
      for (int k = 0; k < basis.taps; ++k) {
        const Floats index = first + each(float(k));
        Floats folded = hn::Clamp(index, each(0), last);
        taps.fills[a][k] = hn::VecFromMask(kInts, hn::RebindMask(kInts, folded != index)) &
                           each_int(basis.boundary == Boundary::kConstant ? -1 : 0);
        if (folding.period() > 0) {
          folded = hn::NegMulAdd(period, hn::Floor(index / period), index);
          folded = hn::IfThenElse(folded > last, turn - folded, folded);
        }
        taps.offsets[a][k] = hn::NearestInt(folded) * each_int(int(problem_.axes[a].stride));
      }
    }
  }

 private:
  static constexpr hn::Repartition<double, decltype(kFloats)> kDoubles{};
  static constexpr int kHalf = kWidth / 2;
  using Doubles = hn::Vec<decltype(kDoubles)>;

  HWY_INLINE static Doubles each_double(double x) { return hn::Set(kDoubles, x); }
  /// Nearest rounds to the closest sample, and leaves ties to the exact coordinates.
  HWY_INLINE double half() const { return problem_.basis.taps == 1 ? 0.5 : 0; }

  /// The halves of a vector of coordinates have had `kFixedPoint` added.
  HWY_INLINE void split_fixed(int a, int p, Doubles lower, Doubles upper) {
    const hn::RebindToUnsigned<decltype(kFloats)> words;
    const auto low = hn::BitCast(words, lower), high = hn::BitCast(words, upper);
    cells_[a].store(
        p, hn::BitCast(kInts, hn::ConcatOdd(words, high, low) - hn::Set(words, kCellBias)));
    const Floats fraction =
        hn::BitCast(kFloats, hn::ShiftRight<9>(hn::ConcatEven(words, high, low)));
    t[a].store(p, hn::Or(fraction, each(1)) - each(1));
  }

  template <bool IsProjective>
  HWY_INLINE void multiply() {
    const CoordinateSource& source = problem_.source;
    const auto* const rows = source.matrix_of(run_->first.batch);
    Doubles starts[3], rates[3], biases[2];
    for (int a = 0; a < 2 + IsProjective; ++a) {
      const double bias = a < 2 ? kFixedPoint + half() - problem_.axes[a].scale64.origin : 0;
      if (a < 2) biases[a] = each_double(bias);
      starts[a] =
          each_double(source.at_index(rows[a], run_->first.of, 2) + (IsProjective ? 0 : bias));
      rates[a] = each_double(rows[a][3]);
    }
    Doubles x = hn::Iota(kDoubles, 0) + each_double(run_->first.of[2] + source.first_point[2]);
    for (int p = 0, count = run_->count; p < count; p += kWidth) {
      Doubles fixed[2][2];
      KNOTWORK_UNROLL_ALL
      for (int side = 0; side < 2; ++side, x += each_double(kHalf)) {
        KNOTWORK_UNROLL_ALL
        for (int a = 0; a < 2; ++a) fixed[a][side] = hn::MulAdd(x, rates[a], starts[a]);
        if constexpr (IsProjective) {
          const Doubles inverse = each_double(1) / hn::MulAdd(x, rates[2], starts[2]);
          KNOTWORK_UNROLL_ALL
          for (int a = 0; a < 2; ++a)
            fixed[a][side] = hn::MulAdd(fixed[a][side], inverse, biases[a]);
        }
      }
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < 2; ++a) split_fixed(a, p, fixed[a][0], fixed[a][1]);
    }
  }

  HWY_INLINE void split_floats() {
    const Floats lead = each(float(half()));
    for (int a = 0, count = run_->count; a < 2; ++a) {
      t[a].store((count - 1) / kWidth * kWidth, each(0));
      read_coordinates(problem_, *run_, a, t[a].of);
      for (int p = 0; p < count; p += kWidth) {
        const Floats given = t[a][p] + lead;
        const Floats x = hn::IfThenElse(hn::Abs(given) < each(kFarCell), given, each(kFarCell));
        const Floats cell = hn::Floor(x);
        // Adding this leaves the integer in the low bits. A conversion would also test for
        // overflow.
        const Floats bias = each(0x1.8p23F);
        cells_[a].store(p, hn::BitCast(kInts, cell + bias) - hn::BitCast(kInts, bias));
        t[a].store(p, each(1) - (each(1) - (x - cell)));  // `complementable`
      }
    }
  }

  HWY_INLINE void read_exact() {
    for (int a = 0; a < 2 && !has_exact_; ++a) {
      std::fill_n(exact_[a] + (run_->count - 1) / kWidth * kWidth, kWidth, 0);
      read_coordinates(problem_, *run_, a, exact_[a]);
    }
    has_exact_ = true;
  }

  HWY_NOINLINE void split_exact(int p) {
    read_exact();
    const WarpBasis& basis = problem_.basis;
    for (int a = 0; a < 2; ++a) {
      Doubles sides[2];
      for (int side = 0; side < 2; ++side) {
        Doubles x = hn::Load(kDoubles, exact_[a] + p + side * kHalf);
        if (basis.taps == 1) {
          const Doubles cell = hn::Floor(x);  // as in `WarpBasis::nearest`
          x = basis.like_torch
                  ? hn::Round(x)
                  : cell + hn::IfThenElseZero(x - cell >= each_double(basis.rounds_up_from),
                                              each_double(1));
        }
        sides[side] = x + each_double(kFixedPoint);
      }
      split_fixed(a, p, sides[0], sides[1]);
    }
  }

  HWY_INLINE hn::Mask<decltype(kInts)> is_beyond(int a, int p, int first, int last) const {
    return hn::Or(cells_[a][p]<each_int(first), cells_[a][p]> each_int(last));
  }
  HWY_INLINE hn::Mask<decltype(kInts)> is_far_on(int a, int p) const {
    return is_beyond(a, p, 1 - kFarCell, kFarCell - 2);
  }

  HWY_INLINE void sort() {
    const FrameAxis rows = axes_[0], columns = axes_[1];
    const int down = int(problem_.axes[0].stride), across = int(problem_.axes[1].stride);
    const bool may_tie = problem_.basis.taps == 1 && !has_exact_;
    const Ints lead = each_int(rows.lead * down + columns.lead * across),
               last_offset = each_int(last_offset_);
    for (int p = 0, count = run_->count; p < count; p += kWidth) {
      if (may_tie && !hn::AllFalse(kFloats, t[0][p] * t[1][p] == each(0))) split_exact(p);
      const Ints offset = cells_[0][p] * each_int(down) + cells_[1][p] * each_int(across) + lead;
      offsets.store(p, offset);
      const auto is_outside = hn::Or(
          hn::Or(is_beyond(0, p, rows.first_inside, rows.first_inside + rows.inside_count - 1),
                 is_beyond(1, p, columns.first_inside,
                           columns.first_inside + columns.inside_count - 1)),
          offset > last_offset);
      zones[p / kWidth] = hn::AllFalse(kInts, is_outside) ? kInside
                          : is_all_filled(p)              ? kFilled
                                                          : kMixed;
    }
  }

  HWY_INLINE bool is_all_filled(int p) const {
    const auto is_unread = hn::Or(is_beyond(0, p, axes_[0].first_read, axes_[0].last_read),
                                  is_beyond(1, p, axes_[1].first_read, axes_[1].last_read));
    return hn::AllTrue(
        kInts, fills_at_once() ? is_unread
                               : hn::AndNot(hn::Or(is_far_on(0, p), is_far_on(1, p)), is_unread));
  }

  HWY_INLINE bool fills_at_once() const {
    return problem_.basis.boundary == Boundary::kFill ||
           problem_.basis.boundary == Boundary::kPixelFill;
  }

  /// Judges the edges that fill at once, by the exact coordinates.
  HWY_INLINE Ints find_filled(int p) {
    if (!fills_at_once()) return each_int(0);
    read_exact();
    const bool by_pixels = problem_.basis.boundary == Boundary::kPixelFill;
    Ints halves[2];
    for (int side = 0; side < 2; ++side) {
      const auto is_on = [&](int a) HWY_ATTR {
        const Doubles x = hn::Load(kDoubles, exact_[a] + p + side * kHalf) +
                          each_double(by_pixels ? problem_.basis.slack : 0);
        const auto last = double(problem_.axes[a].folding.length() - 1);
        return by_pixels ? hn::And(x >= each_double(-0.5), x < each_double(last + 0.5))
                         : hn::And(x >= each_double(0), x <= each_double(last));
      };
      halves[side] = hn::BitCast(kInts, hn::VecFromMask(kDoubles, hn::And(is_on(0), is_on(1))));
    }
    return hn::Not(hn::ConcatEven(kInts, halves[1], halves[0]));
  }

  const WarpProblem& problem_;
  FrameAxis axes_[2];
  int last_offset_;
  const PointRun* run_ = nullptr;
  Integers cells_[2];
  bool has_exact_ = false;
  alignas(64) double exact_[2][kSize];
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
