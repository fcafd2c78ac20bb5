#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

struct CopyElement : CopyProblem {
  __device__ void operator()(std::int64_t index) const { copy_run(index, 1); }
};

}  // namespace

void run(const CopyProblem& problem, Stream stream) {
  for_each(problem.loops.size, CopyElement{problem}, stream);
}

}  // namespace knotwork::cuda
