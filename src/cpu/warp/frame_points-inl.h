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
    const bool are_inside = problem_.basis.taps == 1 ? locate_all<true>() : locate_all<false>();
    if (are_inside) return void(std::ranges::fill(zones, kInside));
    for (int p = 0; p < run.count; p += kWidth) sort(p);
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
          kFloats, hn::IfThenZeroElse(
                       is_far, cells_[a][p] + each_int(axes_[a].first_inside + axes_[a].lead)));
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
  /// Below this offset in its cell, nearest may have met a tie.
  static constexpr float kTied = 0x1p-21F;
  /// Cells are counted from one that is near 0, so a far one is at least this far.
  static constexpr int kNearCells = kFarCell - 2 * kSize;
  using Doubles = hn::Vec<decltype(kDoubles)>;

  HWY_INLINE static Doubles each_double(double x) { return hn::Set(kDoubles, x); }

  /// The cells of a vector of points, and their offsets in those.
  struct Cells {
    Ints of[2];
    Floats t[2];

    /// The even and the odd points have had `kFixedPoint` added, less the first cell that is
    /// inside.
    HWY_INLINE void split_fixed(int a, Doubles evens, Doubles odds) {
      const hn::Repartition<std::uint64_t, decltype(kFloats)> pairs;
      const hn::RebindToUnsigned<decltype(kFloats)> words;
      const auto low = hn::OddEven(hn::BitCast(words, hn::ShiftLeft<32>(hn::BitCast(pairs, odds))),
                                   hn::BitCast(words, evens));
      const auto high =
          hn::OddEven(hn::BitCast(words, odds),
                      hn::BitCast(words, hn::ShiftRight<32>(hn::BitCast(pairs, evens))));
      of[a] = hn::BitCast(kInts, high - hn::Set(words, kCellBias));
      t[a] = hn::Or(hn::BitCast(kFloats, hn::ShiftRight<9>(low)), each(1)) - each(1);
    }
  };

  /// Nearest rounds to the closest sample here, and leaves ties to the exact coordinates. Returns
  /// whether every point is inside, and none is a tie.
  template <bool IsNearest>
  HWY_INLINE bool locate_all() {
    const CoordinateSource& source = problem_.source;
    if (source.kind == source.kMatrix)
      return source.is_projective ? multiply<IsNearest, true>() : multiply<IsNearest, false>();
    if (source.is_stored() && source.field.dtype == kFloat32) return split_floats<IsNearest>();
    read_exact();
    return store_all<false>([&](int p) HWY_ATTR { return split_exact(p); });
  }

  /// `cells_at(p)` gives each vector of points in turn.
  template <bool MayTie, typename CellsAt>
  HWY_INLINE bool store_all(CellsAt cells_at) {
    const hn::RebindToUnsigned<decltype(kInts)> words;
    const Steps steps = offset_steps();
    auto row = hn::Zero(words), column = row;
    Ints furthest = each_int(INT32_MIN);
    Floats closest = each(1);
    for (int p = 0, count = run_->count; p < count; p += kWidth) {
      const Cells cells = cells_at(p);
      furthest = hn::Max(furthest, store(p, cells, steps));
      row = hn::Max(row, hn::BitCast(words, cells.of[0])),
      column = hn::Max(column, hn::BitCast(words, cells.of[1]));
      if constexpr (MayTie) closest = hn::Min(closest, hn::Min(cells.t[0], cells.t[1]));
    }
    const auto are_below = [&](auto cells, int a) HWY_ATTR {
      return hn::AllTrue(words, cells < hn::Set(words, axes_[a].inside_count));
    };
    return are_below(row, 0) && are_below(column, 1) &&
           hn::AllFalse(kInts, furthest > each_int(last_offset_)) &&
           hn::AllFalse(kFloats, closest < each(kTied));
  }

  struct Steps {
    Ints down, across, first;
  };

  HWY_INLINE Steps offset_steps() const {
    const int down = int(problem_.axes[0].stride), across = int(problem_.axes[1].stride);
    return {each_int(down), each_int(across),
            each_int((axes_[0].first_inside + axes_[0].lead) * down +
                     (axes_[1].first_inside + axes_[1].lead) * across)};
  }

  /// Returns the offsets.
  HWY_INLINE Ints store(int p, const Cells& cells, const Steps& steps) {
    const Ints offset = cells.of[0] * steps.down + cells.of[1] * steps.across + steps.first;
    offsets.store(p, offset);
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < 2; ++a) cells_[a].store(p, cells.of[a]), t[a].store(p, cells.t[a]);
    return offset;
  }

  template <bool IsNearest, bool IsProjective>
  HWY_INLINE bool multiply() {
    const CoordinateSource& source = problem_.source;
    const auto* const rows = source.matrix_of(run_->first.batch);
    Doubles starts[3], rates[3], biases[2];
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < 2 + IsProjective; ++a) {
      const double bias = a < 2 ? kFixedPoint + 0.5 * IsNearest - problem_.axes[a].scale64.origin -
                                      axes_[a].first_inside
                                : 0;
      if (a < 2) biases[a] = each_double(bias);
      starts[a] =
          each_double(source.at_index(rows[a], run_->first.of, 2) + (IsProjective ? 0 : bias));
      rates[a] = each_double(rows[a][3]);
    }
    Doubles evens = hn::Iota(kDoubles, 0) * each_double(2) +
                    each_double(run_->first.of[2] + source.first_point[2]);
    return store_all<IsNearest>([&](int /*p*/) HWY_ATTR {
      const Doubles odds = evens + each_double(1);
      const auto row = [&](int a, Doubles x)
                           HWY_ATTR { return hn::MulAdd(x, rates[a], starts[a]); };
      Doubles fixed[2][2] = {{row(0, evens), row(0, odds)}, {row(1, evens), row(1, odds)}};
      if constexpr (IsProjective) {
        const Doubles inverses[] = {each_double(1) / row(2, evens), each_double(1) / row(2, odds)};
        KNOTWORK_UNROLL_ALL
        for (int i = 0; i < 4; ++i)
          fixed[i / 2][i % 2] = hn::MulAdd(fixed[i / 2][i % 2], inverses[i % 2], biases[i / 2]);
      }
      evens += each_double(kWidth);
      Cells cells;
      cells.split_fixed(0, fixed[0][0], fixed[0][1]),
          cells.split_fixed(1, fixed[1][0], fixed[1][1]);
      return cells;
    });
  }

  template <bool IsNearest>
  HWY_INLINE bool split_floats() {
    const auto split = [&, firsts = std::array{axes_[0].first_inside, axes_[1].first_inside}](
                           Floats y, Floats x) HWY_ATTR {
      // Adding this leaves a cell in the low bits, or else a number that is far from any.
      const Floats bias = each(0x1.8p23F);
      Cells cells;
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < 2; ++a) {
        const Floats given = a == 0 ? y : x, own = IsNearest ? given + each(0.5F) : given,
                     cell = hn::Floor(own);
        cells.of[a] =
            hn::BitCast(kInts, cell + bias) - (hn::BitCast(kInts, bias) + each_int(firsts[a]));
        cells.t[a] =
            IsNearest ? own - cell : each(1) - (each(1) - (own - cell));  // `complementable`
      }
      return cells;
    };
    const CoordinateSource& source = problem_.source;
    const bool has_plain_pairs =
        source.kind == source.kIndices && problem_.points[2].field_stride == 2 &&
        std::abs(source.field.channel_stride) == 1 && problem_.axes[0].scale32.origin == 0 &&
        problem_.axes[1].scale32.origin == 0;
    if (has_plain_pairs && run_->count % kWidth == 0) {
      const bool is_swapped = source.field.channel_stride < 0;
      const float* const pairs =
          static_cast<const float*>(source.field.data) + run_->field - is_swapped;
      return store_all<IsNearest>([&](int p) HWY_ATTR {
        Floats first, second;
        hn::LoadInterleaved2(kFloats, pairs + 2 * p, first, second);
        return is_swapped ? split(second, first) : split(first, second);
      });
    }
    for (int a = 0; a < 2; ++a) {
      t[a].store((run_->count - 1) / kWidth * kWidth, each(0));
      read_coordinates(problem_, *run_, a, t[a].of);
    }
    return store_all<IsNearest>([&](int p) HWY_ATTR { return split(t[0][p], t[1][p]); });
  }

  HWY_INLINE void read_exact() {
    for (int a = 0; a < 2 && !has_exact_; ++a) {
      std::fill_n(exact_[a] + (run_->count - 1) / kWidth * kWidth, kWidth, 0);
      read_coordinates(problem_, *run_, a, exact_[a]);
    }
    has_exact_ = true;
  }

  HWY_INLINE Cells split_exact(int p) const {
    const WarpBasis& basis = problem_.basis;
    Cells cells;
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < 2; ++a) {
      const auto fixed = [&](Doubles x) HWY_ATTR {
        if (basis.taps == 1) {
          const Doubles cell = hn::Floor(x);  // as in `WarpBasis::nearest`
          x = basis.like_torch
                  ? hn::Round(x)
                  : cell + hn::IfThenElseZero(x - cell >= each_double(basis.rounds_up_from),
                                              each_double(1));
        }
        return x + each_double(kFixedPoint - axes_[a].first_inside);
      };
      Doubles evens, odds;
      hn::LoadInterleaved2(kDoubles, exact_[a] + p, evens, odds);
      cells.split_fixed(a, fixed(evens), fixed(odds));
    }
    return cells;
  }

  HWY_INLINE hn::Mask<decltype(kInts)> is_beyond(int a, int p, int first, int last) const {
    return hn::Or(cells_[a][p]<each_int(first - axes_[a].first_inside), cells_[a][p]> each_int(
        last - axes_[a].first_inside));
  }
  HWY_INLINE hn::Mask<decltype(kInts)> is_far_on(int a, int p) const {
    return is_beyond(a, p, -kNearCells, kNearCells);
  }

  HWY_INLINE void sort(int p) {
    if (is_all_filled(p)) return void(zones[p / kWidth] = kFilled);
    if (problem_.basis.taps == 1 &&
        !hn::AllFalse(kFloats, hn::Min(t[0][p], t[1][p]) < each(kTied))) {
      read_exact();
      store(p, split_exact(p), offset_steps());
    }
    const auto is_outside = [&](int a) HWY_ATTR {
      return is_beyond(a, p, axes_[a].first_inside,
                       axes_[a].first_inside + axes_[a].inside_count - 1);
    };
    const auto is_mixed =
        hn::Or(hn::Or(is_outside(0), is_outside(1)), offsets[p] > each_int(last_offset_));
    zones[p / kWidth] = hn::AllFalse(kInts, is_mixed) ? kInside : kMixed;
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
  /// Counted from the first that is inside.
  Integers cells_[2];
  bool has_exact_ = false;
  alignas(64) double exact_[2][kSize];
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
