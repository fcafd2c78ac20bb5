// The tuned CPU resample kernels. The main one, "blend", works tile by tile through a few rows of
// buffers. Highway compiles this file once per target.
#include <cstring>
#include <utility>
#include <vector>

#include "core/dispatch.h"
#include "core/views.h"
#include "cpu/resample/blend_tiles.h"
#include "cpu/resample/resample.h"
#include "cpu/simd_targets.h"
#include "cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/resample/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#undef KNOTWORK_HAS_VECTORS
#define KNOTWORK_HAS_VECTORS ((HWY_TARGET & (HWY_AVX3 | HWY_AVX2 | HWY_NEON)) != 0)
#if KNOTWORK_HAS_VECTORS
#include "cpu/resample/byte_blend-inl.h"
#include "cpu/resample/byte_shrink-inl.h"
#include "cpu/resample/byte_spread-inl.h"
#include "cpu/resample/once-inl.h"
#include "cpu/resample/stack-inl.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

#if KNOTWORK_HAS_VECTORS

/// Makes one thread's tiles.
template <typename Real>
class TileBlender {
 public:
  TileBlender(const ResampleProblem& problem, const BlendTiles& tiles,
              std::span<const ByteSpread> spreads, std::span<const ByteShrink> shrinks)
      : problem_(problem),
        tiles_(tiles),
        spreads_(spreads),
        shrinks_(shrinks),
        rows_(problem.rows),
        columns_(problem.columns),
        first_(Finish::of_first_stage(problem)),
        last_(Finish::of_last_stage(problem)) {
    read_ = blend_from<Real>(problem.input_dtype);
    write_ = blend_into<Real>(problem.output_dtype);
    if constexpr (std::is_same_v<Real, float>) {
      const int taps = problem.rows.interior.width;
      if (problem.input_dtype.bytes == 1 && problem.output_dtype.bytes == 1 &&
          !tiles.across_first && taps > 1 && taps <= ByteBlend::kMostTaps) {
        read_ = ByteBlend::run;
      }
    }
    dispatch_int<1, 2, 3, 4>(int(problem.channels), [&]<int Channels>(Int<Channels>) {
      blend_transposed_ = blend_short<Real, Channels * kBand<Real>>;
    });

    const std::int64_t band =
        tiles.band * (tiles.input_pitch + tiles.segment_input_pitch + tiles.segment_output_pitch);
    row_major_ = static_cast<Real*>(
        thread_buffer((band + tiles.ring * tiles.output_pitch + kBand<Real>)*sizeof(Real)));
    transposed_ = row_major_ + tiles.band * tiles.input_pitch;
    blended_ = transposed_ + tiles.band * tiles.segment_input_pitch;
    ring_ = blended_ + tiles.band * tiles.segment_output_pitch;
  }

  void make(std::int64_t tile) {
    const auto take = [&](int count) { return int(std::exchange(tile, tile / count) % count); };
    const int front = take(tiles_.channel_tiles) * tiles_.depth,
              left = take(tiles_.across) * tiles_.width;
    const int top = take(tiles_.down) * tiles_.height;
    if (left != tile_.begin || tile_.size() == 0) choose_columns(left);
    depth_ = std::min(tiles_.depth, int(problem_.channels) - front);
    const auto plane = problem_.planes.offsets(tile);
    input_ = advance(problem_.input, problem_.input_dtype,
                     plane.of[0] + tile_.first * problem_.channels + front);
    output_ = advance(problem_.output, problem_.output_dtype,
                      plane.of[1] + left * problem_.channels + front);
    const int bottom = std::min(top + tiles_.height, int(problem_.rows.outputs));
    tiles_.across_first ? across_then_down(top, bottom) : down_then_across(top, bottom);
  }

 private:
  void choose_columns(int left) {
    tile_ =
        Stretch::of(columns_, left, std::min(left + tiles_.width, int(problem_.columns.outputs)));
    segments_.clear();
    for (int x = left; tiles_.is_transposed && x < tile_.end; x += tiles_.segment) {
      Stretch& segment =
          segments_.emplace_back(Stretch::of(columns_, x, std::min(x + tiles_.segment, tile_.end)));
      if (segment.count == 0) segment.first = tile_.first;
    }
  }

  const void* input_at(std::int64_t offset) const {
    return advance(input_, problem_.input_dtype, offset);
  }
  void* output_at(std::int64_t offset) const {
    return advance(output_, problem_.output_dtype, offset);
  }

  /// Calls `visit(offset in an array, offset in a buffer, length)` for each dense run of a row.
  template <typename Visit>
  void for_each_run(int pixels, Visit visit) const {
    if (tiles_.channel_tiles == 1) return visit(0, 0, pixels * depth_);
    for (int x = 0; x < pixels; ++x) visit(x * problem_.channels, x * depth_, depth_);
  }

  /// Resamples the first `rows` rows of `row_major_` across, by transposing a segment at a time.
  void blend_band(int rows, Real* result) const {
    // Nothing uses the results of the other rows, but leftover bits there could be subnormal
    // numbers, which are slow.
    for (int row = rows; row < kBand<Real>; ++row) {
      std::fill_n(row_major_ + row * tiles_.input_pitch, tile_.count * depth_, Real{0});
    }
    const int run = depth_ * kBand<Real>;
    for (const Stretch& segment : segments_) {
      transpose_band(row_major_ + (segment.first - tile_.first) * depth_, tiles_.input_pitch,
                     segment.count * depth_, transposed_);
      blend_transposed_(
          {.data = transposed_, .stride = run, .origin = segment.first, .finish = first_}, columns_,
          segment.begin, segment.end, blended_, run, run);
      transpose_back(blended_, segment.size() * depth_,
                     result + (segment.begin - tile_.begin) * depth_, tiles_.output_pitch);
    }
  }

  /// Loads reach past the end of a row, so rows are copied unless a whole one follows them.
  template <typename Shuffles>
  void spread_band(std::span<const Shuffles> by_column, int top, int rows, Real* result) const {
    if constexpr (std::is_same_v<Real, float>) {
      const Shuffles& spread = by_column[tile_.begin / tiles_.width];
      const std::int64_t stride = problem_.rows.input_stride,
                         line = tiles_.input_pitch * sizeof(Real);
      const auto* const input = static_cast<const std::uint8_t*>(input_at(top * stride));
      if (top + kSpreadRows < problem_.rows.inputs && spread.reach() <= stride + spread.length())
        return spread.run(input, stride, result, tiles_.output_pitch);
      auto* const lines = reinterpret_cast<std::uint8_t*>(row_major_);
      for (int row = 0; row < rows; ++row)
        std::memcpy(lines + row * line, input + row * stride, spread.length());
      spread.run(lines, line, result, tiles_.output_pitch);
    }
  }

  void down_then_across(int top, int bottom) const {
    const std::int64_t output_stride = problem_.rows.output_stride;
    const auto fresh = int(std::min(std::ceil(problem_.rows.interior.slope), 64.0));
    for (int y = top; y < bottom; y += tiles_.band) {
      const int rows = std::min(tiles_.band, bottom - y);
      for_each_run(tile_.count, [&](std::int64_t from, int to, int length) {
        read_({.data = input_at(from),
               .stride = problem_.rows.input_stride,
               .fresh = fresh,
               .finish = first_},
              rows_, y, y + rows, row_major_ + to, tiles_.input_pitch, length);
      });
      if (tiles_.is_transposed) {
        blend_band(rows, ring_);
        write_({.data = ring_, .stride = tiles_.output_pitch, .finish = last_}, identity<Real>(), 0,
               rows, output_at(y * output_stride), output_stride, tile_.size() * depth_);
      } else {
        write_({.data = row_major_, .stride = depth_, .origin = tile_.first, .finish = last_},
               columns_, tile_.begin, tile_.end, output_at(y * output_stride), problem_.channels,
               depth_);
      }
    }
  }

  void across_then_down(int top, int bottom) const {
    const Stretch all = Stretch::of(rows_, top, bottom);
    const int mask = tiles_.ring - 1;
    // On a Xeon, prefetching the output takes a tenth off a large enlargement.
    constexpr std::int64_t kCachedBytes = 1 << 20;
    const bool is_cold = !is_amd() && problem_.size() * problem_.output_dtype.bytes > kCachedBytes;
    // The ring gets the output's misalignment, so that aligned stores have aligned loads.
    const auto address = reinterpret_cast<std::uintptr_t>(output_);
    Real* const ring = ring_ + address / problem_.output_dtype.bytes % kBand<Real>;
    const auto is_ready = [&](int y, int made) {
      const int end = rows_.starts[y + 1];
      return rows_.starts[y] == end || rows_.indices[end - 1] < all.first + made;
    };
    for (int y = top, made = 0, next = top; y < bottom; y = next) {
      for (; !is_ready(y, made); made += tiles_.band) {
        const void* input = input_at((all.first + made) * problem_.rows.input_stride);
        Real* result = ring + (made & mask) * tiles_.output_pitch;
        const int rows = std::min(tiles_.band, all.count - made);
        if (tiles_.shrinks_steeply) {
          spread_band(shrinks_, all.first + made, rows, result);
        } else if (tiles_.uses_shuffles) {
          spread_band(spreads_, all.first + made, rows, result);
        } else if (tiles_.is_transposed) {
          read_({input, problem_.rows.input_stride}, identity<Real>(), 0, rows, row_major_,
                tiles_.input_pitch, tile_.count * depth_);
          blend_band(rows, result);
        } else {
          read_(
              {.data = input, .stride = problem_.channels, .origin = tile_.first, .finish = first_},
              columns_, tile_.begin, tile_.end, result, depth_, depth_);
        }
      }
      while (next < bottom && is_ready(next, made)) ++next;
      for_each_run(tile_.size(), [&](std::int64_t to, int from, int length) {
        const std::int64_t stride = problem_.rows.output_stride;
        write_({ring + from, tiles_.output_pitch, all.first, mask, 0, is_cold, last_}, rows_, y,
               next, output_at(y * stride + to), stride, length);
      });
    }
  }

  const ResampleProblem& problem_;
  const BlendTiles& tiles_;
  /// One for each column of tiles, if the pass across uses shuffles.
  std::span<const ByteSpread> spreads_;
  std::span<const ByteShrink> shrinks_;
  SparseTaps<Real> rows_, columns_;
  Finish first_, last_;
  Blend<Real> read_, write_, blend_transposed_ = blend<Real, Real, Real>;
  /// A band of rows at the input's width; a segment of it, transposed; that segment at the output's
  /// width; and rows at the output's width, transposed back.
  Real *row_major_, *transposed_, *blended_, *ring_;

  /// The current tile: its columns, their segments, its channels, and its corner in each array.
  Stretch tile_{};
  std::vector<Stretch> segments_;
  int depth_ = 0;
  const void* input_ = nullptr;
  void* output_ = nullptr;
};

void run_blend(const ResampleProblem& problem) {
  const BlendTiles tiles(problem);
  const std::int64_t count = problem.planes.size * tiles.down * tiles.across * tiles.channel_tiles;
  std::vector<ByteSpread> spreads;
  std::vector<ByteShrink> shrinks;
  for (int left = 0; tiles.uses_shuffles && left < problem.columns.outputs; left += tiles.width) {
    const SparseTaps<float> taps(problem.columns);
    const int right = std::min(left + tiles.width, int(problem.columns.outputs));
    const Stretch tile = Stretch::of(taps, left, right);
    if (tiles.shrinks_steeply) {
      shrinks.emplace_back(taps, tile, tiles.depth);
    } else {
      spreads.emplace_back(taps, tile, tiles.depth, problem.columns.interior.slope <= 1);
    }
  }
  dispatch_float(problem.is_double ? kFloat64 : kFloat32, [&]<typename Real>(Type<Real>) {
    parallel_for(count, grain_for(tiles.operations), [&](std::int64_t begin, std::int64_t end) {
      TileBlender<Real> blender(problem, tiles, spreads, shrinks);
      for (std::int64_t tile = begin; tile < end; ++tile) blender.make(tile);
    });
  });
}

void run_stack(const ResampleProblem& problem) {
  dispatch_float(problem.is_double ? kFloat64 : kFloat32, [&]<typename Real>(Type<Real>) {
    const std::int64_t count = ceil_div(problem.planes.size, StackBlender<Real>::kPlanes);
    parallel_for(count, grain_for(16.0 * double(plane_elements(problem))),
                 [&](std::int64_t begin, std::int64_t end) {
                   const StackBlender<Real> blender(problem);
                   for (std::int64_t stack = begin; stack < end; ++stack) blender.make(stack);
                 });
  });
}

void run_once(const ResampleProblem& problem) {
  const double row = double(problem.columns.outputs * problem.channels) *
                     problem.rows.interior.width * problem.columns.interior.width / 8;
  dispatch_float(problem.input_dtype, [&]<typename Real>(Type<Real>) {
    parallel_for(problem.planes.size * problem.rows.outputs, grain_for(row),
                 [&](std::int64_t begin, std::int64_t end) {
                   OnceBlender<Real> blender(problem);
                   blender.make(begin, end);
                 });
  });
}

void run_stretch_row(const PickedRow& row) {
  constexpr hn::ScalableTag<std::int32_t> kWords;
  constexpr hn::ScalableTag<std::uint8_t> kBytes;
  constexpr std::int64_t kWord = 4, kLanes = hn::MaxLanes(kWords);
  const auto* const input = reinterpret_cast<const std::uint8_t*>(row.input);
  auto* const output = reinterpret_cast<std::uint8_t*>(row.output);
  const int* const sources = row.sources;
  const std::int64_t last_load = row.inputs - kLanes, last_store = row.outputs - kLanes;
  for (std::int64_t next = 0; next < last_store + kLanes; next += kLanes) {
    const std::int64_t x = std::min(next, last_store);
    const std::int64_t first = std::min<std::int64_t>(sources[x], last_load);
    if (sources[x + kLanes - 1] - first < kLanes) {
      const auto lanes = hn::LoadU(kWords, sources + x) - hn::Set(kWords, int(first));
      const auto words = hn::BitCast(kWords, hn::LoadU(kBytes, input + first * kWord));
      const auto picked = hn::TableLookupLanes(words, hn::IndicesFromVec(kWords, lanes));
      hn::StoreU(hn::BitCast(kBytes, picked), kBytes, output + x * kWord);
    } else {
      for (std::int64_t k = x; k < x + kLanes; ++k)
        std::memcpy(output + k * kWord, input + sources[k] * kWord, kWord);
    }
  }
}

#else
void run_stretch_row(const PickedRow& /*row*/) {}
void run_once(const ResampleProblem& /*problem*/) {}
void run_blend(const ResampleProblem& /*problem*/) {}
void run_stack(const ResampleProblem& /*problem*/) {}
#endif

bool has_vectors() { return KNOTWORK_HAS_VECTORS; }

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knotwork::cpu {

HWY_EXPORT(run_blend);
HWY_EXPORT(run_stack);
HWY_EXPORT(run_once);
HWY_EXPORT(run_stretch_row);
HWY_EXPORT(has_vectors);

bool has_blend_kernel() { return HWY_DYNAMIC_DISPATCH(has_vectors)(); }
void resample_blend(const ResampleProblem& problem) { HWY_DYNAMIC_DISPATCH(run_blend)(problem); }
void resample_stack(const ResampleProblem& problem) { HWY_DYNAMIC_DISPATCH(run_stack)(problem); }
void resample_once(const ResampleProblem& problem) { HWY_DYNAMIC_DISPATCH(run_once)(problem); }
void stretch_row(const PickedRow& row) { HWY_DYNAMIC_DISPATCH(run_stretch_row)(row); }

}  // namespace knotwork::cpu
#endif
