#include "core/arrays/polynomial.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

template <typename T>
constexpr int kPointsPerThread = sizeof(T) > 8 ? 4 : 8;

/// A block takes a stretch of the innermost loop.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    horner_kernel(const __grid_constant__ HornerProblem problem, unsigned blocks_per_run) {
  constexpr int kPoints = kPointsPerThread<T>;
  const std::int64_t length = problem.loops.extents[0], run = blockIdx.x / blocks_per_run;
  const std::int64_t first =
      std::int64_t{blockIdx.x % blocks_per_run} * kThreads * kPoints + threadIdx.x;
  if (first >= length) return;
  const int count = int(min(ceil_div(length - first, kThreads), std::int64_t{kPoints}));
  problem.evaluate<T, kPoints>(run * length + first, count, kThreads);
}

template <typename T>
struct HornerElement : HornerProblem {
  __device__ void operator()(std::int64_t index) const { evaluate<T, 1>(index, 1, 1); }
};

template <typename T>
struct PowersElement : PowersProblem {
  __device__ void operator()(std::int64_t index) const { raise<T, 1>(index, 1); }
};

template <typename T>
struct CompanionRow : CompanionProblem {
  __device__ void operator()(std::int64_t row) const { set_row<T>(row); }
};

}  // namespace

template <>
void run(const HornerProblem& problem, Stream stream) {
  const LoopNest<3>& loops = problem.loops;
  problem.visit_type([&]<typename T>(Type<T>) {
    if constexpr (!std::is_integral_v<T>) {
      if (problem.has_runs_of(kThreads)) {
        const auto per_run = unsigned(ceil_div(loops.extents[0], kThreads * kPointsPerThread<T>));
        const dim3 blocks(per_run * unsigned(loops.size / loops.extents[0]));
        return launch(horner_kernel<T>, {blocks}, stream, problem, per_run);
      }
    }
    for_each(loops.size, HornerElement<T>{problem}, stream);
  });
}

template <>
void run(const PowersProblem& problem, Stream stream) {
  visit_inexact(problem.dtype, [&]<typename T>(Type<T>) {
    for_each(problem.loops.size, PowersElement<T>{problem}, stream);
  });
}

template <>
void run(const CompanionProblem& problem, Stream stream) {
  visit_inexact(problem.dtype, [&]<typename T>(Type<T>) {
    for_each(problem.degree, CompanionRow<T>{problem}, stream);
  });
}

}  // namespace knotwork::cuda
