#include "core/fitting/routines.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

struct RowProduct : StencilProduct {
  __device__ void operator()(std::int64_t row) const { run<1>(row); }
};

}  // namespace

template <>
void run(const FitRoutine& problem, Stream stream) {
  std::visit([&](const auto& routine) { for_each(routine.items(), routine, stream); }, problem);
}

template <>
void run(const StencilProduct& problem, Stream stream) {
  for_each(problem.items<1>(), RowProduct{problem}, stream);
}

}  // namespace knotwork::cuda
