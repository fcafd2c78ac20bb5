#include "cpu/sample/sample.h"

#include "core/dispatch.h"
#include "core/sample/point.h"
#include "cpu/backend.h"

namespace knotwork::cpu {

namespace {

void sample_portable(const SampleProblem& problem) {
  const bool is_slow = stencil_size(problem) > kMaxListedTaps;
  dispatch_sampler(problem, [&]<typename Sampler>(Type<Sampler>) {
    parallel_for(problem.points, sample_grain(problem, 1),
                 [&](std::int64_t begin, std::int64_t end) {
                   for (std::int64_t point = begin; point < end; ++point) {
                     Sampler sampler(problem, point);
                     for (std::int64_t channel = 0; channel < problem.channels; ++channel) {
                       if (is_slow) check_interrupt();
                       sampler.write(channel);
                     }
                   }
                 });
  });
}

#ifdef KNOTWORK_HAS_HIGHWAY
bool rows_serves(const SampleProblem& problem) {
  return problem.rank <= kMaxTunedRank && row_fields(problem) > 0 &&
         row_fields(problem) <= kMostRowFields &&
         (problem.is_spline_of_degree(1) || problem.is_spline_of_degree(3)) && !problem.skips_nan;
}

bool gather_serves(const SampleProblem& problem) {
  // The derivative of a nearest table is zero even at a NaN, which a weight of zero would not give.
  const bool asks_for_values =
      !problem.gradient.data &&
      problem.every_axis([](const SampleAxis& axis) { return axis.order == 0; });
  if (problem.is_nearest() && !asks_for_values) return false;
  std::int64_t weights = 0;
  for (int a = 0; a < problem.rank; ++a) {
    const int taps = problem.axes[a].taps;
    if (problem.basis == Basis::kBSpline && taps > kMaxSimdDegree + 1) return false;
    weights += taps;
  }
  return weights <= kMaxWeights && problem.is_tunable() &&
         !(problem.skips_nan && problem.gradient.data);
}

bool channels_serve(const SampleProblem& problem) {
  return problem.basis == Basis::kBSpline && gather_serves(problem) && problem.derivatives() == 0 &&
         !problem.skips_nan && problem.channel_stride == 1 && problem.value.channel_stride == 1 &&
         stencil_size(problem) <= kMaxListedTaps;
}

bool pchip_serves(const SampleProblem& problem) {
  return problem.is_pchip() && problem.rank <= kMaxTunedRank;
}
#endif

constexpr SampleKernel kKernels[] = {
#ifdef KNOTWORK_HAS_HIGHWAY
    {"channels", "the values of a spline of at most 256 taps, with dense channels last",
     channels_serve, [](const SampleProblem& problem) { return problem.channels > kMostRowFields; },
     sample_channels},
    {"rows",
     "a linear or cubic spline of 1 to 4 axes whose last axis is dense, with up to 7 fields",
     rows_serves, nullptr, sample_rows},
    {"gather", "floats, no PCHIP axis, and at most 72 taps over all axes", gather_serves, nullptr,
     sample_gather},
    {"pchip", "the values or gradient of a PCHIP table of 1 to 4 axes", pchip_serves, nullptr,
     sample_pchip},
#endif
    {"portable", "nothing", [](const SampleProblem&) { return true; }, nullptr, sample_portable},
};

}  // namespace

std::span<const SampleKernel> sample_kernels() { return kKernels; }

#ifndef KNOTWORK_HAS_HIGHWAY
std::string simd_target() { return "NONE: built without Highway, so the CPU kernels are slow"; }
#endif

}  // namespace knotwork::cpu
