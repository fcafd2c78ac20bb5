#include "cpu/sample.h"

#include "core/dispatch.h"
#include "core/sample_point.h"
#include "cpu/backend.h"

namespace knotwork::cpu {

namespace {

void sample_portable(const SampleProblem& problem) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    parallel_for(problem.points, sample_grain(problem), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t point = begin; point < end; ++point) {
        PointSampler<T> sampler(problem, point);
        for (std::int64_t channel = 0; channel < problem.channels; ++channel)
          sampler.write(channel);
      }
    });
  });
}

#ifdef KNOTWORK_HAS_HIGHWAY
bool rows_serves(const SampleProblem& problem) {
  return problem.rank <= kMaxTunedRank && problem.axes[problem.rank - 1].tap_stride == 1 &&
         (problem.is_spline_of_degree(1) || problem.is_spline_of_degree(3));
}

bool gather_serves(const SampleProblem& problem) {
  std::int64_t weights = 0;
  for (int a = 0; a < problem.rank; ++a) {
    const int taps = problem.axes[a].taps;
    if (problem.basis == Basis::kBSpline && taps > kMaxSimdDegree + 1) return false;
    weights += taps;
  }
  return weights <= kMaxWeights;
}
#endif

constexpr SampleKernel kKernels[] = {
#ifdef KNOTWORK_HAS_HIGHWAY
    {"rows", "a linear or cubic spline of 1 to 4 axes whose last axis is dense", rows_serves,
     nullptr, sample_rows},
    {"gather", "at most 72 taps over all axes", gather_serves, nullptr, sample_gather},
#endif
    {"portable", "nothing", [](const SampleProblem&) { return true; }, nullptr, sample_portable},
};

}  // namespace

std::span<const SampleKernel> sample_kernels() { return kKernels; }

#ifndef KNOTWORK_HAS_HIGHWAY
std::string simd_target() { return "NONE: built without Highway, so the CPU kernels are slow"; }
#endif

}  // namespace knotwork::cpu
