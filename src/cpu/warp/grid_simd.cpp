// The "grid" kernel, for the commonest warps in training: PyTorch's linear and nearest on float32
// images, forwards and backwards. Every point is treated alike, with no separate path for the
// border. Highway compiles this file once per target.
#include "cpu/simd_targets.h"
#include "cpu/warp/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/warp/grid_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/warp/grid_linear-inl.h"
#include "cpu/warp/grid_nearest-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

template <typename Run>
void sample_runs(const WarpProblem& problem, std::int64_t begin, std::int64_t end) {
  for (PointRun run(problem, begin); begin < end; run.step_to(problem, ++begin)) {
    Run points(problem, run);
    for (std::int64_t c = 0; c < problem.channels; ++c) {
      const float* const image =
          static_cast<const float*>(problem.input.data) + problem.input.offset(run.first.batch, c);
      float* const to =
          static_cast<float*>(problem.output.data) + run.output + c * problem.output.channel_stride;
      points.sample(image, to, problem.points[2].output_stride);
    }
  }
}

template <typename Run>
Reach visit_backwards(const WarpBackProblem& problem, const PointRun& run, bool writes_slopes,
                      Reach owned) {
  Run points(problem, run);
  const Reach reached = owned.is_everything() ? owned : points.reach();
  Numbers slopes[2] = {}, given;
  for (std::int64_t c = 0; c < problem.channels; ++c) {
    given.read(static_cast<const float*>(problem.output.data) + run.output +
                   c * problem.output.channel_stride,
               problem.points[2].output_stride, run.count);
    if constexpr (!std::is_same_v<Run, NearestRun>) {
      const auto* const images = static_cast<const float*>(problem.input.data);
      if (writes_slopes)
        points.add_slopes(images + problem.input.offset(run.first.batch, c), given, slopes);
    }
    if (!owned.meets(reached)) continue;
    float* const sums =
        static_cast<float*>(problem.sums.data) + problem.sums.offset(run.first.batch, c);
    owned.covers(reached) ? points.scatter(given, sums, [](int) { return true; })
                          : points.scatter(given, sums, [&](int at) { return owned.holds(at); });
  }
  for (int a = 0; a < 2 && writes_slopes; ++a) {
    for (float& slope : slopes[a].of) slope *= problem.unit<float>(a);
    slopes[a].write(static_cast<float*>(problem.slopes.data) +
                        problem.slopes.offset(run.first.batch, a) +
                        run.first.offset(problem, &PointAxis::slope_stride),
                    problem.points[2].slope_stride, run.count);
  }
  return reached;
}

void run_grid(const WarpProblem& problem) {
  const auto sample =
      problem.basis.taps == 1 ? sample_runs<NearestRun> : sample_runs<LinearRun<false>>;
  parallel_for(problem.batches * PointRun::per_batch(problem), PointRun::grain(problem),
               [&](std::int64_t begin, std::int64_t end) { sample(problem, begin, end); });
}

void run_grid_back(const WarpBackProblem& problem) {
  share_out_backwards(problem, problem.basis.taps == 1 ? visit_backwards<NearestRun>
                                                       : visit_backwards<LinearRun<true>>);
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knotwork::cpu {

HWY_EXPORT(run_grid);
HWY_EXPORT(run_grid_back);

void warp_grid(const WarpProblem& problem) { HWY_DYNAMIC_DISPATCH(run_grid)(problem); }
void warp_back_grid(const WarpBackProblem& problem) {
  HWY_DYNAMIC_DISPATCH(run_grid_back)(problem);
}

}  // namespace knotwork::cpu
#endif
