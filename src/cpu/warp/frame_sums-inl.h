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

/// Taps are read in blocks of this size.
inline constexpr int kBlockBytes = 16;

inline constexpr int kMostPixelChannels = 4;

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

  /// Linear weights are not stored.
  HWY_INLINE Floats weight(int taps, int a, int k, int p) const {
    return taps != 2 ? weights[a][k][p] : k == 0 ? each(1) - points.t[a][p] : points.t[a][p];
  }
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
    const Floats down = run.weight(taps, 0, i, p);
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
      const Floats across = run.weight(taps, 1, j, p);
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
            hn::MulAdd(run.weight(Taps, 1, first + n / Channels, p), row[n], sums[n % Channels]);
    }
    KNOTWORK_UNROLL_ALL
    for (int c = 0; c < Channels; ++c)
      totals[c] = hn::MulAdd(run.weight(Taps, 0, i, p), sums[c], totals[c]);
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

/// A result as an integer `U`, in the low bits of a lane. The rest are not zeros.
template <typename U>
HWY_INLINE Ints rounded_in_lane(Floats value) {
  // Comparing first also turns NaN into 0. The factor takes a tie away from zero.
  const Floats held =
      hn::Min(hn::IfThenElseZero(value > each(0), value), each(std::numeric_limits<U>::max()));
  return hn::BitCast(kInts, hn::MulAdd(held, each(1 + 0x1p-23F), each(0x1p23F)));
}

/// Stores the first `bytes` bytes of each block one after the other, and what is left of the last.
template <typename D>
HWY_INLINE void store_packed(D whole, hn::Vec<D> blocks, int bytes, std::uint8_t* to) {
  if constexpr (hn::MaxLanes(D()) == kBlockBytes) {
    hn::StoreU(blocks, whole, to);
  } else {
    const hn::Half<D> half;
    store_packed(half, hn::LowerHalf(half, blocks), bytes, to);
    store_packed(half, hn::UpperHalf(half, blocks), bytes,
                 to + hn::MaxLanes(half) / kBlockBytes * bytes);
  }
}

/// Writes a vector of dense pixels, and perhaps a word more.
template <typename U, int Channels>
HWY_INLINE void store_vector(const FrameRun& run, int p, U* to) {
  const hn::Rebind<U, decltype(kFloats)> samples;
  const auto narrowed = [&](int c) HWY_ATTR {
    if constexpr (sizeof(U) == 4) {
      return run.results[c][p];
    } else {
      return hn::DemoteTo(samples, rounded_in_lane<U>(run.results[c][p]) & each_int(UINT16_MAX));
    }
  };
  if constexpr (Channels == 1) {
    hn::StoreU(narrowed(0), samples, to);
  } else if constexpr (sizeof(U) == 1) {
    const hn::Repartition<std::uint8_t, decltype(kInts)> bytes;
    const auto byte = [&](int c) HWY_ATTR {
      return hn::ShiftLeftSame(rounded_in_lane<U>(run.results[c][p]), 8 * c);
    };
    Ints pixels = byte(0) | byte(1) | byte(2);
    if constexpr (Channels == 4) pixels = (pixels & each_int(0xffffff)) | byte(3);
    alignas(16) static constexpr std::uint8_t kThreeOfFour[kBlockBytes] = {0, 1, 2,  4,  5,  6,
                                                                           8, 9, 10, 12, 13, 14};
    const auto all = hn::BitCast(bytes, pixels);
    store_packed(
        bytes, Channels == 4 ? all : hn::TableLookupBytes(all, hn::LoadDup128(bytes, kThreeOfFour)),
        4 * Channels, to);
  } else if constexpr (Channels == 3) {
    hn::StoreInterleaved3(narrowed(0), narrowed(1), narrowed(2), samples, to);
  } else {
    hn::StoreInterleaved4(narrowed(0), narrowed(1), narrowed(2), narrowed(3), samples, to);
  }
}

template <typename U, int Channels>
void store_pixels(const FrameRun& run, void* pixels) {
  constexpr int kOverrun = sizeof(U) == 1 && Channels == 3 ? 2 : 0;
  U* const to = static_cast<U*>(pixels);
  const int count = run.count;
  int p = 0;
  for (; p + kWidth + kOverrun <= count; p += kWidth)
    store_vector<U, Channels>(run, p, to + p * Channels);
  for (; p < count; p += kWidth) {
    U rest[(kWidth + kOverrun) * Channels];
    store_vector<U, Channels>(run, p, rest);
    p + kWidth <= count ? std::copy_n(rest, kWidth * Channels, to + p * Channels)
                        : std::copy_n(rest, (count - p) * Channels, to + p * Channels);
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
