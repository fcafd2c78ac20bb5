// The "frames" warp kernel, for images of up to four channels, in float32.
#if defined(KNOTWORK_CPU_FRAMES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_FRAMES_INL_H
#undef KNOTWORK_CPU_FRAMES_INL_H
#else
#define KNOTWORK_CPU_FRAMES_INL_H
#endif

#include "cpu/vectorized.h"
#include "cpu/warp/frame_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
inline bool has_frames() { return false; }
inline void run_frames(const WarpProblem& /*problem*/) {}
#else
inline bool has_frames() { return true; }

/// Nearest copies pixels, of samples that have the size of `T`.
template <typename T, int Channels>
void copy_run(FrameRun& run, const void* samples, const void* fill, void* pixels) {
  const T* const image = static_cast<const T*>(samples);
  const auto copy = [to = static_cast<T*>(pixels)](std::int64_t p, const void* from,
                                                   int count = Channels) {
    std::memcpy(to + p * Channels, from, count * sizeof(T));
  };
  for (std::int64_t first = 0, count = run.count; first < count; first += kWidth) {
    const FramePoints::Zone zone = run.points.zones[first / kWidth];
    const std::int64_t end = std::min(first + kWidth, count);
    if (zone == FramePoints::kInside && end == first + kWidth) {
      // Four samples move faster than three. A point that is inside is never last in its row.
#pragma GCC unroll 16
      for (int lane = 0; lane < kWidth; ++lane)
        copy(first + lane, image + run.points.offsets.of[first + lane],
             Channels == 3 && lane + 1 < kWidth ? 4 : Channels);
    } else if (zone == FramePoints::kFilled) {
      for (std::int64_t p = first; p < end; ++p) copy(p, fill);
    } else if (zone == FramePoints::kInside) {
      for (std::int64_t p = first; p < end; ++p) copy(p, image + run.points.offsets.of[p]);
    } else {
      BorderTaps taps;
      run.points.fold(int(first), taps);
      alignas(64) int offsets[kWidth], is_fill[kWidth];
      hn::Store(taps.offsets[0][0] + taps.offsets[1][0], kInts, offsets);
      hn::Store(taps.filled | taps.fills[0][0] | taps.fills[1][0], kInts, is_fill);
      for (int lane = 0; lane < end - first; ++lane)
        copy(first + lane, is_fill[lane] ? fill : image + offsets[lane]);
    }
  }
}

class FrameWarp {
 public:
  explicit FrameWarp(const WarpProblem& problem)
      : problem_(problem),
        channels_(pixel_channels(problem)),
        pixel_bytes_(channels_ * problem.input.dtype.bytes),
        run_(problem, last_offset(problem.basis.taps)) {
    run_.last_block = last_offset(0);
    const bool has_dense_pixels = problem.points[2].output_stride == channels_ &&
                                  (channels_ == 1 || problem.output.channel_stride == 1);
    dispatch_int<1, 3, 4>(channels_, [&]<int Channels>(Int<Channels>) {
      visit_frame_dtype(problem.input.dtype, [&]<typename T>(Type<T>) {
        copy_ = copy_run<T, Channels>;
        const int taps = problem.basis.taps;
        sum_ = taps == 2   ? sum_run<T, Channels, 2>
               : taps == 4 ? sum_run<T, Channels, 4>
                           : sum_run<T, Channels, 0>;
      });
      visit_frame_dtype(problem.output.dtype, [&]<typename U>(Type<U>) {
        if (has_dense_pixels && problem.output.dtype == dtype_of<U>())
          store_ = store_pixels<U, Channels>;
      });
    });
  }

  void write(const PointRun& run) {
    FramePoints& points = run_.points;
    points.locate(run);
    run_.count = run.count;
    if (problem_.basis.taps > 2) weigh();
    for (std::int64_t channel = 0; channel < problem_.channels; channel += channels_) {
      const auto* const image =
          static_cast<const std::byte*>(advance(problem_.input.data, problem_.input.dtype,
                                                problem_.input.offset(run.first.batch, channel)));
      const std::int64_t target = run.output + channel * problem_.output.channel_stride;
      void* const pixels = advance(problem_.output.data, problem_.output.dtype, target);
      read_fills(run.first.batch, channel);
      prefetch_below(image, run, pixels);
      if (problem_.basis.taps == 1) {
        copy_(run_, image, fill_pixel_, pixels);
        continue;
      }
      sum_(run_, image);
      if (store_) store_(run_, pixels);
      for (int c = 0; c < channels_ && !store_; ++c) {
        store_run(problem_.output, target + c * problem_.output.channel_stride,
                  problem_.points[2].output_stride, run_.results[c].of, run.count);
      }
    }
    for (auto left = points.strays & ~std::uint64_t{0} >> (kSize - run.count); left != 0;
         left &= left - 1)
      write_portably(problem_, run.flat_point(problem_) + std::countr_zero(left));
  }

 private:
  /// Nearest moves bits, so there only the size counts.
  template <typename Visit>
  static void visit_frame_dtype(DType dtype, Visit visit) {
    dtype.bytes == 1   ? visit(Type<std::uint8_t>{})
    : dtype.bytes == 2 ? visit(Type<std::uint16_t>{})
                       : visit(Type<float>{});
  }

  /// The last at which a stencil of this many taps can start, with no block read past the image.
  int last_offset(int taps) const {
    if (problem_.basis.taps == 1) return INT32_MAX;
    const std::int64_t down = std::max<std::int64_t>(problem_.axes[0].stride, 0);
    const std::int64_t end = (problem_.axes[0].folding.length() - std::max(taps, 1)) * down +
                             (problem_.axes[1].folding.length() - taps) * channels_;
    return int(end - kBlockBytes / problem_.input.dtype.bytes);
  }

  void read_fills(std::int64_t batch, std::int64_t channel) {
    const std::int64_t source = problem_.fills.offset(batch, channel);
    if (std::exchange(fill_source_, source) == source) return;
    for (int c = 0; c < channels_; ++c) {
      run_.fills[c] = float(problem_.fill_of(batch, channel + c));
      store_warped(fill_pixel_, problem_.input.dtype, c, problem_.fill_of(batch, channel + c));
    }
  }

  HWY_INLINE void weigh_cubic(bool is_keys) {
    constexpr int kTaps = 4;
    WarpBasis basis = problem_.basis;
    basis.is_keys = is_keys;
    for (int a = 0; a < 2; ++a) {
      for (int p = 0; p < kSize; ++p) {
        float own[kTaps];
        basis.weigh(kTaps, 0, run_.points.t[a].of[p], own);
        KNOTWORK_UNROLL_ALL
        for (int k = 0; k < kTaps; ++k) run_.weights[a][k].of[p] = own[k];
      }
    }
  }

  HWY_INLINE void weigh_lanczos() {
    const int taps = problem_.basis.taps;
    for (int a = 0; a < 2; ++a) {
      Numbers totals = {};
      const Numbers t = run_.points.t[a];
      for (int k = 0; k < taps; ++k) {
        for (int p = 0; p < kSize; ++p)
          totals.of[p] += run_.weights[a][k].of[p] =
              lanczos_weight<float>(taps / 2, k + 1 - taps / 2, t.of[p]);
      }
      for (int p = 0; p < kSize; p += kWidth) {
        const Floats scale = each(problem_.basis.damping) / totals[p];
        for (int k = 0; k < taps; ++k) run_.weights[a][k].store(p, run_.weights[a][k][p] * scale);
      }
    }
  }

  HWY_INLINE void weigh() {
    const WarpBasis& basis = problem_.basis;
    if (basis.is_lanczos) return weigh_lanczos();
    basis.is_keys ? weigh_cubic(true) : weigh_cubic(false);
  }

  /// Under a rotation, a run crosses a new cache line every few points, in no pattern that the
  /// hardware prefetcher knows. This prefetches what a later row of points is likely to read.
  HWY_INLINE void prefetch_below(const std::byte* image, const PointRun& run,
                                 const void* pixels) const {
    constexpr int kRowsAhead = 3;
    const std::int64_t size = problem_.input.dtype.bytes;
    const std::int64_t ahead = (problem_.basis.taps + kRowsAhead) * problem_.axes[0].stride;
    for (int p = 0; p < run_.count; p += pixel_bytes_ > 4 ? 4 : 8) {
      if (run_.points.zones[p / kWidth] != FramePoints::kFilled)
        prefetch(image, (run_.points.offsets.of[p] + ahead) * size);
    }
    const auto prefetch_row = [&](const void* first, std::int64_t item, std::int64_t row,
                                  std::int64_t step) {
      for (std::int64_t byte = 0; step <= 16 && byte < run.count * step * item; byte += 64)
        prefetch(first, kRowsAhead * row * item + byte);
    };
    prefetch_row(pixels, problem_.output.dtype.bytes, problem_.points[1].output_stride,
                 problem_.points[2].output_stride);
    const auto& field = problem_.source.field;
    if (field.data)
      prefetch_row(advance(field.data, field.dtype, run.field), field.dtype.bytes,
                   problem_.points[1].field_stride, problem_.points[2].field_stride);
  }

  const WarpProblem& problem_;
  int channels_, pixel_bytes_;
  FrameRun run_;
  void (*copy_)(FrameRun&, const void*, const void*, void*) = nullptr;
  void (*sum_)(FrameRun&, const void*) = nullptr;
  /// Null unless the output has dense pixels of a dtype that it serves.
  void (*store_)(const FrameRun&, void*) = nullptr;
  /// The offset of the fill values at hand among all.
  std::int64_t fill_source_ = INT64_MIN;
  alignas(float) std::byte fill_pixel_[kMostPixelChannels * sizeof(float)];
};

/// A row of points under a rotation reads more pages than the TLB holds, so they are taken in
/// tiles.
struct FrameTiles {
  static constexpr std::int64_t kRows = 64, kColumns = 8 * kSize;

  std::int64_t across, down, count;

  explicit FrameTiles(const WarpProblem& problem)
      : across(ceil_div(problem.points[2].extent, kColumns)),
        down(ceil_div(problem.points[1].extent, kRows)),
        count(problem.batches * problem.points[0].extent * down * across) {}
};

inline void warp_frame_tiles(const WarpProblem& problem, const FrameTiles& tiles,
                             std::int64_t begin, std::int64_t end) {
  FrameWarp warp(problem);
  const PointAxis &rows = problem.points[1], &columns = problem.points[2];
  for (std::int64_t tile = begin; tile < end; ++tile) {
    const std::int64_t band = tile / tiles.across, layer = band / tiles.down;
    const std::int64_t top = band % tiles.down * FrameTiles::kRows,
                       left = tile % tiles.across * FrameTiles::kColumns;
    PointIndex first{{int(layer % problem.points[0].extent), 0, 0},
                     layer / problem.points[0].extent};
    for (first.of[1] = int(top); first.of[1] < std::min(top + FrameTiles::kRows, rows.extent);
         ++first.of[1]) {
      for (first.of[2] = int(left);
           first.of[2] < std::min(left + FrameTiles::kColumns, columns.extent);) {
        PointRun run(problem, first);
        run.count = std::min(run.count, int(left + FrameTiles::kColumns) - first.of[2]);
        warp.write(run);
        first.of[2] += run.count;
      }
    }
  }
}

inline void run_frames(const WarpProblem& problem) {
  const FrameTiles tiles(problem);
  const double cost = double(problem.batches * problem.point_count()) / double(tiles.count) *
                      (2 + problem.stencil_size() * double(problem.channels) / 4);
  parallel_for(tiles.count, grain_for(cost), [&](std::int64_t begin, std::int64_t end) {
    warp_frame_tiles(problem, tiles, begin, end);
  });
}
#endif

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
