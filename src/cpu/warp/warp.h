#pragma once

#include "core/warp/stencil.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

bool rows_serve(const WarpProblem& problem);
void warp_rows(const WarpProblem& problem);
void warp_back_rows(const WarpBackProblem& problem);
void warp_grid(const WarpProblem& problem);
void warp_back_grid(const WarpBackProblem& problem);
bool frames_serve(const WarpProblem& problem);
void warp_frames(const WarpProblem& problem);
void warp_labels(const WarpProblem& problem);
bool nested_serves(const WarpProblem& problem);
void warp_nested(const WarpProblem& problem);
/// Every channel of one point.
void write_portably(const WarpProblem& problem, std::int64_t point);

/// Whether so many channels lie side by side that they should take a lane each.
inline bool has_many_channels(const WarpProblem& problem) {
  constexpr int kManyChannels = 16;
  return problem.input.channel_stride == 1 && problem.channels >= kManyChannels;
}

/// The channels that lie side by side as one pixel, or 1 if each has a plane.
inline int pixel_channels(const WarpProblem& problem) {
  return problem.input.channel_stride == 1
             ? int(std::min<std::int64_t>(problem.channels, INT32_MAX))
             : 1;
}

/// These kernels are large, so on x86 they are built for AVX2 alone.
inline bool has_vectors() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return true;
#endif
}

#ifdef __x86_64__
#define KNOTWORK_WARP_LOOP [[gnu::target("avx2,fma"), gnu::flatten, gnu::noinline]]
#else
#define KNOTWORK_WARP_LOOP [[gnu::flatten, gnu::noinline]]
#endif

/// Up to `kLongest` points that are adjacent on the last axis of a tuned problem.
struct PointRun {
  static constexpr int kLongest = 64;

  PointIndex first;
  int count;
  /// Offsets of the first point in channel 0.
  std::int64_t output, field;

  static std::int64_t per_batch(const WarpProblem& problem) {
    return problem.points[0].extent * problem.points[1].extent *
           ceil_div(problem.points[2].extent, kLongest);
  }

  PointRun(const WarpProblem& problem, const PointIndex& index)
      : first(index),
        count(int(std::min<std::int64_t>(kLongest, problem.points[2].extent - index.of[2]))),
        output(problem.output.offset(index.batch, 0) +
               index.offset(problem, &PointAxis::output_stride)),
        field(problem.source.field.offset(index.batch, 0) +
              index.offset(problem, &PointAxis::field_stride)) {}

  /// `flat` counts runs, and then batches.
  PointRun(const WarpProblem& problem, std::int64_t flat)
      : PointRun(problem, first_of(problem, flat)) {}

  static PointIndex first_of(const WarpProblem& problem, std::int64_t flat) {
    const std::int64_t per_row = ceil_div(problem.points[2].extent, kLongest), row = flat / per_row;
    const std::int64_t height = problem.points[1].extent, depth = problem.points[0].extent;
    return {{int(row / height % depth), int(row % height), int(flat % per_row) * kLongest},
            row / height / depth};
  }

  /// Becomes the run `flat`, which follows this one. Within a row, that needs no division.
  void step_to(const WarpProblem& problem, std::int64_t flat) {
    const PointAxis& along = problem.points[2];
    first.of[2] += count;
    if (first.of[2] == along.extent) return void(*this = PointRun(problem, flat));
    count = int(std::min<std::int64_t>(kLongest, along.extent - first.of[2]));
    output += kLongest * along.output_stride, field += kLongest * along.field_stride;
  }

  /// The first point's place among all, as the portable kernel counts them.
  std::int64_t flat_point(const WarpProblem& problem) const {
    std::int64_t flat = first.batch;
    for (int b = 0; b < kTunedPointRank; ++b) flat = flat * problem.points[b].extent + first.of[b];
    return flat;
  }

  static Grain grain(const WarpProblem& problem) {
    const auto points = double(std::min<std::int64_t>(problem.points[2].extent, kLongest));
    return grain_for(points * (8 + problem.stencil_size() * double(problem.channels)));
  }
};

/// Coordinate `a` of a run's points. As floats, they must be stored as floats.
void read_coordinates(const WarpProblem& problem, const PointRun& run, int a, float* x);
void read_coordinates(const WarpProblem& problem, const PointRun& run, int a, double* x);

/// Writes results to an output of any dtype, `stride` apart.
void store_run(const WarpImages<void>& output, std::int64_t offset, std::int64_t stride,
               const float* values, int count);
void store_run(const WarpImages<void>& output, std::int64_t offset, std::int64_t stride,
               const double* values, int count);

/// A range of offsets within an image, both ends included. By default it is empty.
struct Reach {
  int low = INT32_MAX, high = INT32_MIN;

  static Reach everything() { return {0, INT32_MAX}; }
  bool is_everything() const { return high == INT32_MAX; }
  bool meets(Reach other) const { return other.low <= high && other.high >= low; }
  bool covers(Reach other) const { return other.low >= low && other.high <= high; }
  /// The range must not be empty.
  bool holds(int offset) const { return unsigned(offset - low) <= unsigned(high - low); }
};

/// Adds a run's terms to the sums within `owned`, and returns the range of offsets that the run's
/// taps touch.
using BackwardVisit = Reach (*)(const WarpBackProblem&, const PointRun&, bool writes_slopes,
                                Reach owned);
void share_out_backwards(const WarpBackProblem& problem, BackwardVisit visit);

}  // namespace knotwork::cpu
