#include "core/dispatch.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

template <typename T>
struct SweepSegment : SweepProblem {
  __device__ void operator()(std::int64_t index) const {
    sweep<T, 1>(index / lines(), index % lines(), 1);
  }
};

}  // namespace

void run(const SweepProblem& problem, Stream stream) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    for_each(problem.lines() * problem.segments(), SweepSegment<T>{problem}, stream);
  });
}

}  // namespace knotwork::cuda
