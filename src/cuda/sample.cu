#include "core/sample_point.h"
#include "cuda/backend.h"
#include "cuda/sample.cuh"

namespace knotwork::cuda {

namespace {

template <typename T>
struct SamplePortably : SampleProblem {
  __device__ void operator()(std::int64_t index) const {
    const SampleItem item(*this, index);
    PointSampler<T>(*this, item.point).write(item.channel);
  }
};

void sample_portable(const SampleProblem& problem, Stream stream) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    for_each(problem.points * problem.channels, SamplePortably<T>{problem}, stream);
  });
}

bool powers_serve(const SampleProblem& problem) {
  return problem.basis == Basis::kPower && problem.dtype == kFloat64 &&
         problem.rank <= kMaxTunedRank;
}

bool unrolled_serves(const SampleProblem& problem) {
  return (problem.is_spline_of_degree(1) && problem.rank <= kMaxTunedRank) ||
         (problem.is_spline_of_degree(3) && problem.rank == 1);
}

bool quads_serve(const SampleProblem& problem) {
  return problem.is_spline_of_degree(3) && problem.rank >= 2 && problem.rank <= kMaxTunedRank;
}

constexpr SampleKernel kKernels[] = {
    {"powers", "a piecewise polynomial of 1 to 4 axes", powers_serve, nullptr, sample_powers},
    {"unrolled", "a linear spline of 1 to 4 axes, or a cubic one of 1", unrolled_serves, nullptr,
     sample_unrolled},
    {"tiles", "a cubic spline of 3 axes that splits into at most 32 tiles of shared memory",
     tiles_serve, tiles_pay, sample_tiles},
    {"quads", "a cubic spline of 2 to 4 axes", quads_serve, nullptr, sample_quads},
    {"portable", "nothing", [](const SampleProblem&) { return true; }, nullptr, sample_portable},
};

}  // namespace

std::span<const SampleKernel> sample_kernels() { return kKernels; }

}  // namespace knotwork::cuda
