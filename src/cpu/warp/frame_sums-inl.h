// The weighted sums of the "frames" warp kernel. Each point's row of taps is loaded whole, and
// transposed so that a point has a lane.
#if defined(KNOTWORK_CPU_FRAME_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_FRAME_SUMS_INL_H
#undef KNOTWORK_CPU_FRAME_SUMS_INL_H
#else
#define KNOTWORK_CPU_FRAME_SUMS_INL_H
#endif

#include <utility>

#include "cpu/warp/frame_points-inl.h"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

inline constexpr int kBlockBytes = 16, kMostPixelChannels = 4;

/// `Count` adjacent samples for each of a vector of points. It reads whole blocks of 16 bytes.
template <typename T, int Count>
class TapRow {
 public:
  HWY_INLINE TapRow(const T* image, const int* offsets) {
    KNOTWORK_UNROLL_ALL
    for (int block = 0; block < kBlocks; ++block) {
      const hn::Repartition<std::uint64_t, decltype(kInts)> pairs;
      const T* const from = image + block * (kBlockBytes / sizeof(T));
      Ints own[4];
      KNOTWORK_UNROLL_ALL
      for (int i = 0; i < 4; ++i) own[i] = load(kInts, from, offsets + i);
      KNOTWORK_UNROLL_ALL
      for (int half = 0; half < 2; ++half) {
        const auto mix = [&](Ints a, Ints b) HWY_ATTR {
          return hn::BitCast(pairs, half == 0 ? hn::InterleaveLower(kInts, a, b)
                                              : hn::InterleaveUpper(kInts, a, b));
        };
        const auto first = mix(own[0], own[1]), second = mix(own[2], own[3]);
        words_[4 * block + 2 * half] =
            hn::BitCast(kInts, hn::InterleaveLower(pairs, first, second));
        words_[4 * block + 2 * half + 1] =
            hn::BitCast(kInts, hn::InterleaveUpper(pairs, first, second));
      }
    }
  }

  HWY_INLINE Floats operator[](int i) const {
    constexpr int kPerWord = 4 / sizeof(T), kBits = 8 * sizeof(T);
    const Ints word = words_[i / kPerWord];
    if constexpr (kPerWord == 1) {
      return hn::BitCast(kFloats, word);
    } else {
      const hn::RebindToUnsigned<decltype(kInts)> words;
      const Ints low =
          hn::BitCast(kInts, hn::ShiftRightSame(hn::BitCast(words, word), i % kPerWord * kBits));
      return hn::ConvertTo(kFloats,
                           i % kPerWord == kPerWord - 1 ? low : low & each_int((1 << kBits) - 1));
    }
  }

 private:
  static constexpr int kBlocks = (Count * sizeof(T) + kBlockBytes - 1) / kBlockBytes;

  /// A block for every fourth point.
  template <typename D>
  HWY_INLINE static hn::Vec<D> load(D whole, const T* image, const int* offsets) {
    if constexpr (hn::MaxLanes(D()) == 4) {
      const hn::Repartition<T, D> samples;
      return hn::BitCast(whole, hn::LoadU(samples, image + offsets[0]));
    } else {
      const hn::Half<D> half;
      return hn::Combine(whole, load(half, image, offsets + hn::MaxLanes(half)),
                         load(half, image, offsets));
    }
  }

  Ints words_[4 * kBlocks];
};

/// What the sums of a run read and write.
struct FrameRun {
  FrameRun(const WarpProblem& warp, int last_offset) : problem(warp), points(warp, last_offset) {}

  const WarpProblem& problem;
  FramePoints points;
  Numbers weights[2][kMaxWarpTaps], results[kMostPixelChannels];
  /// Of the channels of the pixels at hand.
  float fills[kMostPixelChannels];
  /// The last offset in an image from which a whole block can be read.
  int last_block = 0;
  int count = 0;
};

/// Any vector of points, a tap at a time. Its sums have the order of `sum_inside`'s, and so their
/// bits.
template <typename T, int Channels>
HWY_NOINLINE void sum_border(FrameRun& run, const T* image, int p) {
  const WarpProblem& problem = run.problem;
  const int taps = problem.basis.taps;
  BorderTaps folded;
  run.points.fold(p, folded);
  const auto mask = [](Ints ones) HWY_ATTR { return hn::MaskFromVec(hn::BitCast(kFloats, ones)); };
  Floats totals[Channels];
  std::ranges::fill(totals, each(-0.0F));
  for (int i = 0; i < taps; ++i) {
    Floats sums[Channels];
    std::ranges::fill(sums, each(-0.0F));
    const Floats down = run.weights[0][i][p];
    for (int j = 0; j < taps; ++j) {
      alignas(64) int offsets[kWidth];
      const Ints offset = folded.offsets[0][i] + folded.offsets[1][j];
      hn::Store(offset, kInts, offsets);
      T copies[kWidth * Channels + kBlockBytes];
      const bool is_at_end = !hn::AllFalse(kInts, offset > each_int(run.last_block));
      if (is_at_end) std::ranges::fill(copies, T{});
      for (int lane = 0; lane < kWidth && is_at_end; ++lane)
        std::copy_n(image + std::exchange(offsets[lane], lane * Channels), Channels,
                    copies + lane * Channels);
      const TapRow<T, Channels> pixel(is_at_end ? copies : image, offsets);
      const Floats across = run.weights[1][j][p];
      const auto is_fill = mask(folded.fills[0][i] | folded.fills[1][j]);
      // A linear tap of weight zero must not spread a NaN, and nor may the fill value.
      const auto is_zero = hn::Or(across == each(0), down == each(0));
      const auto is_skipped = taps == 2 ? is_zero : hn::And(is_zero, is_fill);
      KNOTWORK_UNROLL_ALL
      for (int c = 0; c < Channels; ++c) {
        const Floats sample =
            hn::IfThenElse(is_fill, each(float(run.fills[c] * problem.damping)), pixel[c]);
        sums[c] = hn::MulAdd(across, hn::IfThenElse(is_skipped, each(-0.0F), sample), sums[c]);
      }
    }
    KNOTWORK_UNROLL_ALL
    for (int c = 0; c < Channels; ++c) totals[c] = hn::MulAdd(down, sums[c], totals[c]);
  }
  for (int c = 0; c < Channels; ++c) {
    const Floats value = totals[c] * each(float(problem.gain));
    // The overflow may be only that of a partial sum, or of a rounding error.
    if (taps > 2)
      run.points.strays |= bits_of(hn::AndNot(mask(folded.filled), hn::IsInf(value))) << p;
    run.results[c].store(p, hn::IfThenElse(mask(folded.filled), each(run.fills[c]), value));
  }
}

/// Returns false if the points need `sum_border` after all. With `Taps` of 0, they are the
/// problem's.
template <typename T, int Channels, int Taps>
HWY_INLINE bool sum_inside(FrameRun& run, const T* image, int p) {
  constexpr int kTogether = Taps == 0 ? 2 : Taps;
  const int taps = Taps == 0 ? run.problem.basis.taps : Taps;
  const std::int64_t down = run.problem.axes[0].stride;
  Floats totals[Channels];
  std::ranges::fill(totals, each(-0.0F));
#pragma GCC unroll 2
  for (int i = 0; i < taps; ++i) {
    Floats sums[Channels];
    std::ranges::fill(sums, each(-0.0F));
    for (int first = 0; first < taps; first += kTogether) {
      const TapRow<T, kTogether * Channels> row(image + i * down + first * Channels,
                                                run.points.offsets.of + p);
#pragma GCC unroll 16
      for (int n = 0; n < kTogether * Channels; ++n)
        sums[n % Channels] =
            hn::MulAdd(run.weights[1][first + n / Channels][p], row[n], sums[n % Channels]);
    }
    KNOTWORK_UNROLL_ALL
    for (int c = 0; c < Channels; ++c)
      totals[c] = hn::MulAdd(run.weights[0][i][p], sums[c], totals[c]);
  }
  Floats check = each(0);
  KNOTWORK_UNROLL_ALL
  for (int c = 0; c < Channels; ++c) {
    if constexpr (Taps != 2 && sizeof(T) == 4) totals[c] *= each(float(run.problem.gain));
    run.results[c].store(p, totals[c]);
    check = hn::MulAdd(totals[c], each(0), check);
  }
  return sizeof(T) < 4 || hn::AllFalse(kFloats, hn::IsNaN(check));
}

template <typename T, int Channels, int Taps>
void sum_run(FrameRun& run, const void* samples) {
  const T* const image = static_cast<const T*>(samples);
  for (int p = 0; p < run.count; p += kWidth) {
    const FramePoints::Zone zone = run.points.zones[p / kWidth];
    if (zone == FramePoints::kFilled) {
      for (int c = 0; c < Channels; ++c) run.results[c].store(p, each(run.fills[c]));
    } else if (zone == FramePoints::kMixed || !sum_inside<T, Channels, Taps>(run, image, p)) {
      sum_border<T, Channels>(run, image, p);
    }
  }
}

/// Writes a run of dense pixels.
template <typename U, int Channels>
void store_pixels(const FrameRun& run, void* pixels) {
  const hn::Rebind<U, decltype(kFloats)> samples;
  const auto converted = [&](int c, int p) HWY_ATTR {
    if constexpr (sizeof(U) == 4) {
      return run.results[c][p];
    } else {
      // Comparing first also turns NaN into 0.
      const Floats value = run.results[c][p], positive = hn::IfThenElseZero(value > each(0), value);
      const Floats whole =
          hn::Floor(hn::Min(positive, each(std::numeric_limits<U>::max())) + each(0.5F - 0x1p-25F));
      return hn::DemoteTo(samples,
                          hn::BitCast(kInts, hn::Xor(whole + each(0x1p23F), each(0x1p23F))));
    }
  };
  for (int p = 0, count = run.count; p < count; p += kWidth) {
    U rest[kWidth * Channels];
    U* const own = static_cast<U*>(pixels) + p * Channels;
    U* const to = p + kWidth <= count ? own : rest;
    if constexpr (Channels == 1) {
      hn::StoreU(converted(0, p), samples, to);
    } else if constexpr (Channels == 3) {
      hn::StoreInterleaved3(converted(0, p), converted(1, p), converted(2, p), samples, to);
    } else {
      hn::StoreInterleaved4(converted(0, p), converted(1, p), converted(2, p), converted(3, p),
                            samples, to);
    }
    if (to != own) std::copy_n(rest, (count - p) * Channels, own);
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
