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

/// Nearest copies pixels of `Bytes` bytes. `fill` is one.
template <int Bytes>
void copy_run(FrameRun& run, const std::byte* image, const std::byte* fill, std::byte* to) {
  const std::int64_t size = run.problem.input.dtype.bytes;
  const auto copy = [&](int p, const std::byte* from) { std::memcpy(to + p * Bytes, from, Bytes); };
  for (int first = 0, count = run.count; first < count; first += kWidth) {
    const FramePoints::Zone zone = run.points.zones[first / kWidth];
    const int end = std::min(first + kWidth, count);
    if (zone == FramePoints::kInside && end == first + kWidth) {
#pragma GCC unroll 16
      for (int lane = 0; lane < kWidth; ++lane)
        copy(first + lane, image + run.points.offsets.of[first + lane] * size);
    } else if (zone == FramePoints::kFilled) {
      for (int p = first; p < end; ++p) copy(p, fill);
    } else {
      BorderTaps taps;
      run.points.fold(first, taps);
      alignas(64) int offsets[kWidth], is_fill[kWidth];
      hn::Store(taps.offsets[0][0] + taps.offsets[1][0], kInts, offsets);
      hn::Store(taps.filled | taps.fills[0][0] | taps.fills[1][0], kInts, is_fill);
      for (int lane = 0; lane < end - first; ++lane)
        copy(first + lane, is_fill[lane] ? fill : image + offsets[lane] * size);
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
        copy_ = copy_run<Channels * sizeof(T)>;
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
    if (problem_.basis.taps > 1) weigh();
    for (std::int64_t channel = 0; channel < problem_.channels; channel += channels_) {
      const auto* const image =
          static_cast<const std::byte*>(advance(problem_.input.data, problem_.input.dtype,
                                                problem_.input.offset(run.first.batch, channel)));
      const std::int64_t target = run.output + channel * problem_.output.channel_stride;
      void* const pixels = advance(problem_.output.data, problem_.output.dtype, target);
      read_fills(run.first.batch, channel);
      prefetch_below(image);
      if (problem_.basis.taps == 1) {
        copy_(run_, image, fill_pixel_, static_cast<std::byte*>(pixels));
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

  template <int Taps>
  HWY_INLINE void weigh_as(bool is_keys) {
    WarpBasis basis = problem_.basis;
    basis.is_keys = is_keys;
    for (int a = 0; a < 2; ++a) {
      for (int p = 0; p < kSize; ++p) {
        float own[Taps];
        basis.weigh(Taps, 0, run_.points.t[a].of[p], own);
        KNOTWORK_UNROLL_ALL
        for (int k = 0; k < Taps; ++k) run_.weights[a][k].of[p] = own[k];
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
    if (basis.taps == 4) return basis.is_keys ? weigh_as<4>(true) : weigh_as<4>(false);
    for (int a = 0; a < 2; ++a) {
      for (int p = 0; p < kSize; p += kWidth) {
        run_.weights[a][0].store(p, each(1) - run_.points.t[a][p]);
        run_.weights[a][1].store(p, run_.points.t[a][p]);
      }
    }
  }

  /// Under a rotation, a run crosses a new cache line every few points, in no pattern that the
  /// hardware prefetcher knows. This prefetches what a later row of points is likely to read.
  HWY_INLINE void prefetch_below(const std::byte* image) const {
    const std::int64_t size = problem_.input.dtype.bytes;
    const std::int64_t ahead = (problem_.basis.taps + 1) * problem_.axes[0].stride;
    for (int p = 0; p < run_.count; p += pixel_bytes_ > 4 ? 4 : 8)
      prefetch(image, (run_.points.offsets.of[p] + ahead) * size);
  }

  const WarpProblem& problem_;
  int channels_, pixel_bytes_;
  FrameRun run_;
  void (*copy_)(FrameRun&, const std::byte*, const std::byte*, std::byte*) = nullptr;
  void (*sum_)(FrameRun&, const void*) = nullptr;
  /// Null unless the output has dense pixels of a dtype that it serves.
  void (*store_)(const FrameRun&, void*) = nullptr;
  /// The offset of the fill values at hand among all.
  std::int64_t fill_source_ = INT64_MIN;
  alignas(float) std::byte fill_pixel_[kMostPixelChannels * sizeof(float)];
};

inline void warp_frame_runs(const WarpProblem& problem, std::int64_t begin, std::int64_t end) {
  FrameWarp warp(problem);
  for (PointRun run(problem, begin); begin < end; run.step_to(problem, ++begin)) warp.write(run);
}

inline void run_frames(const WarpProblem& problem) {
  parallel_for(problem.batches * PointRun::per_batch(problem), PointRun::grain(problem),
               [&](std::int64_t begin, std::int64_t end) { warp_frame_runs(problem, begin, end); });
}
#endif

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
