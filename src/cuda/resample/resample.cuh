#pragma once

#include "core/dispatch.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"
#include "cuda/resample/images.cuh"

// What the tuned resample kernels share.
namespace knotwork::cuda {

inline constexpr const char* kGatherNeeds =
    "a tuned dtype, short sums, evenly spaced planes, and fewer than 2^31 elements";
bool gather_serves(const ResampleProblem& problem);
bool gather_pays(const ResampleProblem& problem);
void resample_gather(const ResampleProblem& problem, Stream stream);

bool pick_serves(const ResampleProblem& problem);
void resample_pick(const ResampleProblem& problem, Stream stream);

bool crowd_serves(const ResampleProblem& problem);
bool crowd_pays(const ResampleProblem& problem);
void resample_crowd(const ResampleProblem& problem, Stream stream);

bool spread_serves(const ResampleProblem& problem);
bool spread_pays(const ResampleProblem& problem);
void resample_spread(const ResampleProblem& problem, Stream stream);

bool march_serves(const ResampleProblem& problem);
TapLayouts march_layouts(const ResampleProblem& problem);
void resample_march(const ResampleProblem& problem, Stream stream);

bool deep_serves(const ResampleProblem& problem);
bool deep_pays(const ResampleProblem& problem);
TapLayouts deep_layouts(const ResampleProblem& problem);
void resample_deep(const ResampleProblem& problem, Stream stream);

bool shrink_serves(const ResampleProblem& problem);
bool shrink_pays(const ResampleProblem& problem);
TapLayouts shrink_layouts(const ResampleProblem& problem);
void resample_shrink(const ResampleProblem& problem, Stream stream);

/// Whether the edge rule does no more than clamp a tap's index to the axis.
inline bool is_held_to_axis(const TapRule& rule) {
  const Wide last = rule.start + (rule.outputs - 1) * rule.step;
  return (rule.edge == Edge::kClamp || rule.edge == Edge::kDrop) && !rule.fills_beyond &&
         rule.start > -rule.unit && last < rule.inputs * rule.unit;
}

/// The adjacent input elements that a thread loads at once.
__host__ __device__ constexpr int run_of(int input_bytes, bool is_double) {
  return is_double ? 2 : input_bytes == 4 ? 4 : 8;
}

/// Kernels are built for the even numbers of taps up to this, and tables are padded to suit.
inline constexpr int kMostTaps = 10;
inline int padded_taps(int taps) { return taps + taps % 2; }

/// How many strips to cut each of `stacks` stacks of rows into, so that they fill the device a
/// whole number of times. A strip is a block, and should have no more than about `tallest` rows.
inline std::int64_t strips_for_whole_waves(std::int64_t stacks, std::int64_t rows, int tallest,
                                           int resident_blocks) {
  const std::int64_t slots = std::int64_t{limits().multiprocessors} * resident_blocks;
  const std::int64_t waves = ceil_div(stacks * rows, slots * tallest);
  return std::clamp<std::int64_t>(waves * slots / stacks, 1, rows);
}

/// Calls `visit.operator()<Input, Real, Taps>()`. `taps` must be among the candidates.
template <int... Candidates, typename Visit>
void dispatch_resample(const ResampleProblem& problem, int taps, Visit visit) {
  dispatch_float(problem.is_double ? kFloat64 : kFloat32, [&]<typename Real>(Type<Real>) {
    visit_tuned<Real>(problem.input_dtype, [&]<typename Input>(Type<Input>) {
      dispatch_int<Candidates...>(
          taps, [&]<int Taps>(Int<Taps>) { visit.template operator()<Input, Real, Taps>(); });
    });
  });
}

}  // namespace knotwork::cuda
