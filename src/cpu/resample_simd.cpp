// The tuned CPU resample kernel, which works tile by tile through buffers that stay in the cache.
// Highway compiles this file once per target.
#include <bit>
#include <utility>

#include "core/dispatch.h"
#include "core/views.h"
#include "cpu/backend.h"
#include "cpu/resample.h"
#include "cpu/simd_targets.h"
#include "cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/resample_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#undef KNOTWORK_HAS_VECTORS
#define KNOTWORK_HAS_VECTORS ((HWY_TARGET & (HWY_AVX3 | HWY_AVX2 | HWY_NEON)) != 0)
#if KNOTWORK_HAS_VECTORS
#include "cpu/blend-inl.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

#if KNOTWORK_HAS_VECTORS

inline int knob(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text ? std::atoi(text) : fallback;
}

/// Calls `visit(Type<T>)` with the type that Highway has for a tuned dtype.
template <typename Real, typename Visit>
Blend<Real> blend_for(DType dtype, Visit visit) {
  if (dtype.bytes == 1) return visit(Type<std::uint8_t>{});
  if constexpr (std::is_same_v<Real, float>) {
    if (dtype == kFloat16) return visit(Type<hwy::float16_t>{});
    if (dtype == kBFloat16) return visit(Type<hwy::bfloat16_t>{});
    if (dtype.kind == DType::kUInt) return visit(Type<std::uint16_t>{});
    if (dtype.kind == DType::kInt) return visit(Type<std::int16_t>{});
  }
  return visit(Type<Real>{});
}

/// The outputs that one task makes: rows of one plane, a range of columns, and one of channels.
struct Tile {
  const void* input;
  void* output;
  int top, bottom, left, right, channels;
  /// The input columns that it reads.
  int first, count;
};

template <typename Real>
class TileBlender {
 public:
  explicit TileBlender(const ResampleProblem& problem)
      : problem_(problem),
        rows_(problem.rows),
        columns_(problem.columns),
        is_sideways_(problem.channels < 16),
        across_first_(problem.rows.interior.slope < 1 && problem.rows.interior.width <= 48),
        band_(is_sideways_ ? kBand<Real> : 1) {
    choose_functions();
    choose_tiles();
  }

  void run() const {
    const ResampleAxis &rows = problem_.rows, &columns = problem_.columns;
    const double operations = double(height_) * width_ * depth_ *
                              (rows.interior.width * std::max(1.0, columns.interior.slope) + columns.interior.width) / 8;
    const std::int64_t tiles = problem_.planes.size * down_ * across_ * deep_;
    parallel_for(tiles, grain_for(operations), [&](std::int64_t begin, std::int64_t end) {
      const std::int64_t ring = across_first_ ? ring_rows_ : band_;
      const std::int64_t pitches = input_pitch_ + output_pitch_;
      const std::shared_ptr<void> memory =
          allocate((band_ * (input_pitch_ + pitches) + ring * output_pitch_) * sizeof(Real));
      Buffers buffers{static_cast<Real*>(memory.get())};
      buffers.sideways = buffers.upright + band_ * input_pitch_;
      buffers.blended = buffers.sideways + band_ * input_pitch_;
      buffers.ring = buffers.blended + band_ * output_pitch_;
      for (std::int64_t index = begin; index < end; ++index) {
        across_first_ ? across_then_down(tile(index), buffers) : down_then_across(tile(index), buffers);
      }
    });
  }

 private:
  /// A band of rows at the input's width, the same on its side, that at the output's width, and
  /// upright rows at the output's width.
  struct Buffers {
    Real *upright, *sideways, *blended, *ring;
  };

  void choose_functions() {
    read_ = blend_for<Real>(problem_.input_dtype, []<typename T>(Type<T>) { return blend<T, Real, Real>; });
    write_ = blend_for<Real>(problem_.output_dtype, []<typename T>(Type<T>) { return blend<Real, Real, T>; });
    if constexpr (std::is_same_v<Real, float>) {
      const int taps = problem_.rows.interior.width;
      if (problem_.input_dtype.bytes == 1 && problem_.output_dtype.bytes == 1 && !across_first_ &&
          taps > 1 && taps <= ByteBlend::kMostTaps) {
        read_ = ByteBlend::run;
      }
    }
    dispatch_int<1, 2, 3, 4>(int(problem_.channels), [&]<int Channels>(Int<Channels>) {
      sideways_blend_ = blend_short<Real, Channels * kBand<Real>>;
    });
  }

  void choose_tiles() {
    const int elements = across_first_ ? knob("CU", 1024) : knob("CD", 2048);
    const TapTable::Interior& columns = problem_.columns.interior;
    const auto least_pixels = std::min(4 * columns.span(1), std::max(problem_.columns.inputs, problem_.columns.outputs));
    depth_ = int(std::min(problem_.channels, std::max<std::int64_t>(elements / least_pixels / 64, 1) * 64));
    deep_ = int(ceil_div(problem_.channels, depth_));
    const auto pixels = int(std::max<std::int64_t>(elements / depth_, 2 * columns.span(1)));
    across_ = int(ceil_div(columns.size(), std::min(pixels, columns.most_within(pixels))));
    width_ = int(ceil_div(columns.size(), across_));
    across_ = int(ceil_div(columns.size(), width_));

    // A tile that starts with a pass across redoes some rows of the one above, so it is taller.
    const std::int64_t rows = problem_.rows.outputs;
    height_ = int(std::min<std::int64_t>(across_first_ ? knob("CH", 512) : kBand<Real>, rows));
    down_ = int(ceil_div(rows, height_));
    ring_rows_ = std::bit_ceil(unsigned(problem_.rows.interior.width + band_ - 1));

    // An odd number of cache lines keeps the rows of a band out of each other's cache sets.
    const auto pitch = [&](std::int64_t count) { return (ceil_div(count * depth_, kBand<Real>) | 1) * kBand<Real>; };
    input_pitch_ = pitch(std::min(columns.span(width_), problem_.columns.inputs));
    output_pitch_ = pitch(width_);
  }

  Tile tile(std::int64_t index) const {
    const auto take = [&](int count) { return int(std::exchange(index, index / count) % count); };
    const int front = take(deep_) * depth_, left = take(across_) * width_, top = take(down_) * height_;
    const int right = std::min<int>(left + width_, int(problem_.columns.outputs));
    const auto [first, count] = samples_of(columns_, left, right);
    const auto plane = problem_.planes.offsets(index);
    return {advance(problem_.input, problem_.input_dtype, plane.of[0] + first * problem_.channels + front),
            advance(problem_.output, problem_.output_dtype, plane.of[1] + left * problem_.channels + front),
            top,
            std::min<int>(top + height_, int(problem_.rows.outputs)),
            left,
            right,
            std::min<int>(depth_, int(problem_.channels) - front),
            first,
            count};
  }

  /// The first sample that some outputs read, and how many they span.
  static std::pair<int, int> samples_of(const SparseTaps<Real>& taps, int begin, int end) {
    int low = INT32_MAX, high = -1;
    for (int j = begin; j < end; ++j) {
      if (taps.starts[j] == taps.starts[j + 1]) continue;
      low = std::min(low, taps.indices[taps.starts[j]]);
      high = std::max(high, taps.indices[taps.starts[j + 1] - 1]);
    }
    return high < 0 ? std::pair(0, 0) : std::pair(low, high + 1 - low);
  }

  /// Calls `visit(offset in an array, offset in a buffer, length)` for each dense run of a row.
  template <typename Visit>
  void for_each_run(const Tile& tile, int pixels, Visit visit) const {
    if (deep_ == 1) return visit(0, 0, pixels * tile.channels);
    for (int x = 0; x < pixels; ++x) visit(x * problem_.channels, x * tile.channels, tile.channels);
  }

  /// Resamples `rows` upright rows across.
  void blend_band(const Tile& tile, const Buffers& buffers, int rows, Real* result) const {
    const int length = tile.count * tile.channels, run = tile.channels * kBand<Real>;
    // Nothing reads the results of the spare lanes, but stray bits there could be slow.
    for (int row = 0; row < kBand<Real>; ++row) {
      Real* line = buffers.upright + row * input_pitch_;
      std::fill(line + (row < rows ? length : 0), line + ceil_div(length, kSquare<Real>) * kSquare<Real>, Real{0});
    }
    turn_sideways(buffers.upright, input_pitch_, length, buffers.sideways);
    sideways_blend_({buffers.sideways, run, tile.first}, columns_, tile.left, tile.right, buffers.blended, run, run);
    turn_upright(buffers.blended, (tile.right - tile.left) * tile.channels, result, output_pitch_);
  }

  void down_then_across(const Tile& tile, const Buffers& buffers) const {
    const std::int64_t output_stride = problem_.rows.output_stride;
    for (int y = tile.top; y < tile.bottom; y += band_) {
      const int rows = std::min(band_, tile.bottom - y);
      for_each_run(tile, tile.count, [&](std::int64_t from, int to, int length) {
        read_({advance(tile.input, problem_.input_dtype, from), problem_.rows.input_stride}, rows_, y, y + rows,
              buffers.upright + to, input_pitch_, length);
      });
      void* output = advance(tile.output, problem_.output_dtype, y * output_stride);
      if (is_sideways_) {
        blend_band(tile, buffers, rows, buffers.ring);
        write_({buffers.ring, output_pitch_}, identity(), 0, rows, output, output_stride,
               (tile.right - tile.left) * tile.channels);
      } else {
        write_({buffers.upright, tile.channels, tile.first}, columns_, tile.left, tile.right, output,
               problem_.channels, tile.channels);
      }
    }
  }

  void across_then_down(const Tile& tile, const Buffers& buffers) const {
    const auto [origin, count] = samples_of(rows_, tile.top, tile.bottom);
    const int mask = ring_rows_ - 1;
    for (int y = tile.top, made = 0; y < tile.bottom; ++y) {
      const auto [first, taps] = samples_of(rows_, y, y + 1);
      for (; origin + made < first + taps; made += band_) {
        const void* input = advance(tile.input, problem_.input_dtype, (origin + made) * problem_.rows.input_stride);
        Real* result = buffers.ring + (made & mask) * output_pitch_;
        if (is_sideways_) {
          const int rows = std::min(band_, count - made);
          read_({input, problem_.rows.input_stride}, identity(), 0, rows, buffers.upright, input_pitch_,
                tile.count * tile.channels);
          blend_band(tile, buffers, rows, result);
        } else {
          read_({input, problem_.channels, tile.first}, columns_, tile.left, tile.right, result, tile.channels, tile.channels);
        }
      }
      for_each_run(tile, tile.right - tile.left, [&, origin = origin](std::int64_t to, int from, int length) {
        write_({buffers.ring + from, output_pitch_, origin, mask}, rows_, y, y + 1,
               advance(tile.output, problem_.output_dtype, y * problem_.rows.output_stride + to), 0, length);
      });
    }
  }

  /// Taps that only convert the rows of a band.
  static SparseTaps<Real> identity() {
    static constexpr int kCounting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    static constexpr Real kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    return {kCounting, kCounting, kOnes};
  }

  const ResampleProblem& problem_;
  SparseTaps<Real> rows_, columns_;
  /// Whether pixels are too shallow to fill vectors, so that bands are turned to go across.
  bool is_sideways_;
  bool across_first_;
  /// The rows that go across together.
  int band_;
  Blend<Real> read_, write_, sideways_blend_ = blend<Real, Real, Real>;
  /// The size of a tile, and how many there are.
  int height_, width_, depth_, down_, across_, deep_;
  int ring_rows_;
  std::int64_t input_pitch_, output_pitch_;
};

void run_blend(const ResampleProblem& problem) {
  problem.is_double ? TileBlender<double>(problem).run() : TileBlender<float>(problem).run();
}

#else
void run_blend(const ResampleProblem& /*problem*/) {}
#endif

bool has_vectors() { return KNOTWORK_HAS_VECTORS; }

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knotwork::cpu {

HWY_EXPORT(run_blend);
HWY_EXPORT(has_vectors);

bool has_blend_kernel() { return HWY_DYNAMIC_DISPATCH(has_vectors)(); }
void resample_blend(const ResampleProblem& problem) { HWY_DYNAMIC_DISPATCH(run_blend)(problem); }

}  // namespace knotwork::cpu
#endif
