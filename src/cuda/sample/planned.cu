// The "planned" sample kernel. A plan's points are sorted by cell, so neighbouring threads share
// cache lines without any help.
#include "cuda/runtime/memory.h"
#include "cuda/sample/sample.cuh"

namespace knotwork::cuda {

namespace {

template <typename T, int Rank, int Degree>
struct SamplePlanned : RankedProblem<Rank> {
  bool fetches_results;

  SamplePlanned(const SampleProblem& problem, bool fetches)
      : RankedProblem<Rank>(problem), fetches_results(fetches) {}

  /// Scattered writes would each fetch their own sector, so the first threads of a window fetch all
  /// of its results in order.
  __device__ void fetch_results(std::int64_t slot) const {
    constexpr int kPerSector = 32 / sizeof(T);
    const std::int64_t window = this->planned.window, place = slot & (window - 1);
    const std::int64_t point = slot - place + place * kPerSector;
    if (place * kPerSector >= window || point >= this->points) return;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(&this->value.template at<T>(point, 0)));
  }

  __device__ void operator()(std::int64_t index) const {
    SampleItem item(*this, this->groups, index);
    const PlannedPoints& plan = this->planned;
    const std::int64_t slot = std::exchange(item.point, plan.order[item.point]);
    if (fetches_results) fetch_results(slot);
    detail::Stencil<T, Degree> stencils[Rank];
    auto verdict = detail::Verdict::kCompute;
    std::int64_t offset = 0;
#pragma unroll
    for (int a = 0, row = 0; a < Rank; ++a) {
      int cell = plan.cell(a, slot);
      if (a == 0) verdict = PlannedPoints::take_verdict(cell, this->axes[a].grid.cells);
      offset += cell * this->axes[a].cell_stride;
      if (Degree == 1 && this->nearest >> a & 1) {
        stencils[a] = {{{1}}};
      } else {
        plan.read(row, Degree + 1, slot, stencils[a].weights[0]);
        row += PlannedPoints::rows(Degree + 1);
      }
    }
    this->template serve<T>(item, offset, stencils, verdict);
  }
};

void sample_in_place(const SampleProblem& problem, bool fetches, Stream stream) {
  const auto run = [&](const auto& task) { for_each(task.items(), task, stream); };
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    dispatch_int<1, 2, 3, 4>(problem.rank, [&]<int Rank>(Int<Rank>) {
      problem.is_multilinear() ? run(SamplePlanned<T, Rank, 1>(problem, fetches))
                               : run(SamplePlanned<T, Rank, 3>(problem, fetches));
    });
  });
}

/// Moves results from a point-major array to their own places. A CUDA warp takes 8 points by 4
/// channels at a time, and so reads and writes whole sectors.
template <typename T>
struct Spread {
  static constexpr int kPoints = 8, kChannels = kWarpSize / kPoints;

  const T* results;
  SampleOutput out;
  std::int64_t first, points;
  int channels;

  std::int64_t items() const { return ceil_div(points, kPoints) * kWarpSize; }

  __device__ void operator()(std::int64_t index) const {
    const std::int64_t i = index / kWarpSize * kPoints + index % kPoints;
    if (i >= points) return;
#pragma unroll 4
    for (int c = index / kPoints % kChannels; c < channels; c += kChannels) {
      out.at<T>(first + i, c) = __ldg(results + i * channels + c);
    }
  }
};

/// Scattering a whole sector costs what scattering one number does. So where a point's results lie
/// apart, a few of them at a time go side by side in scratch memory first.
void sample_through_scratch(const SampleProblem& problem, std::int64_t width, Stream stream) {
  const std::int64_t window = std::min(problem.planned.window, problem.points);
  const auto scratch = allocate_scratch(window * width * problem.dtype.bytes, stream);
  for (std::int64_t first = 0; first < problem.points; first += window) {
    for (std::int64_t channel = 0; channel < problem.channels; channel += width) {
      SampleProblem part =
          problem.some_channels(channel, std::min(width, problem.channels - channel));
      const SampleOutput out = part.value;
      part.planned = problem.planned.from(first);
      part.points = std::min(window, problem.points - first);
      part.channels_lead = false;
      part.value = {advance(scratch.get(), problem.dtype, -first * part.channels), part.channels, 1,
                    0};
      sample_in_place(part, false, stream);
      dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
        const Spread<T> spread{static_cast<const T*>(scratch.get()), out, first, part.points,
                               int(part.channels)};
        for_each(spread.items(), spread, stream);
      });
    }
  }
}

}  // namespace

void sample_planned(const SampleProblem& problem, Stream stream) {
  constexpr std::int64_t kManyPoints = 1 << 17;
  const std::int64_t width = 128 / problem.dtype.bytes;
  if (problem.channels >= 4 && problem.value.channel_stride != 1 && problem.points >= kManyPoints) {
    sample_through_scratch(problem, std::min(width, problem.channels), stream);
  } else {
    sample_in_place(problem, problem.channels == 1 && problem.value.point_stride == 1, stream);
  }
}

}  // namespace knotwork::cuda
