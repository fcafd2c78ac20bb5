#include "cuda/backend.h"
#include "cuda/launch.cuh"
#include "cuda/runtime/memory.h"

namespace knotwork::cuda {

namespace {

struct SearchElement : SearchProblem {
  unsigned long long* first;

  __device__ void operator()(std::int64_t index) const {
    if (is_outside(load_real(data, dtype, loops.offsets(index).of[0]))) {
      atomicMin(first, static_cast<unsigned long long>(index));
    }
  }
};

}  // namespace

std::int64_t run(const SearchProblem& problem, Stream stream) {
  std::int64_t first = -1;  // as an unsigned number, greater than any index
  const auto scratch = allocate_scratch(sizeof(first), stream);
  transfer(scratch.get(), &first, sizeof(first), stream);
  for_each(problem.loops.size,
           SearchElement{problem, static_cast<unsigned long long*>(scratch.get())}, stream);
  transfer(&first, scratch.get(), sizeof(first), stream);
  synchronize(stream);
  return first;
}

}  // namespace knotwork::cuda
