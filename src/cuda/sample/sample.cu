#include "core/sample/point.h"
#include "cuda/backend.h"
#include "cuda/sample/sample.cuh"

namespace knotwork::cuda {

namespace {

template <typename Sampler>
struct SamplePortably : SampleProblem {
  __device__ void operator()(std::int64_t index) const {
    const SampleItem item(*this, channels, index);
    Sampler(*this, item.point).write(item.channel);
  }
};

void sample_portable(const SampleProblem& problem, Stream stream) {
  dispatch_sampler(problem, [&]<typename Sampler>(Type<Sampler>) {
    for_each(problem.points * problem.channels, SamplePortably<Sampler>{problem}, stream);
  });
}

bool powers_serve(const SampleProblem& problem) {
  return problem.basis == Basis::kPower && problem.dtype == kFloat64 &&
         problem.rank <= kMaxTunedRank;
}

bool is_tuned_linear(const SampleProblem& problem) {
  return problem.is_multilinear() && !(problem.skips_nan && problem.gradient.data);
}

bool is_tuned_spline(const SampleProblem& problem) {
  return is_tuned_linear(problem) || problem.is_spline_of_degree(3);
}

bool planned_serves(const SampleProblem& problem) {
  return problem.planned.order && problem.rank <= kMaxTunedRank && is_tuned_spline(problem);
}

bool pairs_serve(const SampleProblem& problem) {
  return !problem.planned.order && is_tuned_linear(problem) && problem.rank >= 2 &&
         problem.rank <= (problem.gradient.data ? kMaxTunedRank : kMaxPairedRank);
}

bool quads_serve(const SampleProblem& problem) {
  return !problem.planned.order && problem.is_spline_of_degree(3) && problem.rank >= 2 &&
         problem.rank <= kMaxTunedRank;
}

bool pchip_serves(const SampleProblem& problem) {
  return problem.is_pchip() && problem.rank <= kMaxTunedRank;
}

constexpr SampleKernel kKernels[] = {
    {"powers", "a piecewise polynomial of 1 to 4 axes", powers_serve, nullptr, sample_powers},
    {"planned", "a plan for a linear or cubic spline of 1 to 4 axes", planned_serves, nullptr,
     sample_planned},
    {"even", "the values of one table on uniform axes: nearest to 6 of them, linear to 3",
     even_serves, even_pays, sample_even},
    {"unrolled", "a spline of 1 axis, a linear one of up to 3 or a nearest one of up to 6",
     unrolled_serves, unrolled_pays, sample_unrolled},
    {"pairs", "a linear spline of 2 to 6 axes, or its gradient up to 4", pairs_serve, nullptr,
     sample_pairs},
    {"tiles", "a cubic spline of 3 or 4 axes that splits into at most 1024 tiles of shared memory",
     tiles_serve, tiles_pay, sample_tiles},
    {"quads", "a cubic spline of 2 to 4 axes", quads_serve, nullptr, sample_quads},
    {"teams", "the values of a spline of 2 axes and degree 2, 4 or 5, or of 3 and degree 2 or 4",
     teams_serve, nullptr, sample_teams},
    {"nested", "the values of a spline of 2 to 6 axes, up to degree 5, that is not linear",
     nested_serves, nullptr, sample_nested},
    {"pchip", "the values or gradient of a PCHIP table of 1 to 4 axes", pchip_serves, nullptr,
     sample_pchip},
    {"portable", "nothing", [](const SampleProblem&) { return true; }, nullptr, sample_portable},
};

}  // namespace

std::span<const SampleKernel> sample_kernels() { return kKernels; }

}  // namespace knotwork::cuda
