#include "core/interpolator/nonlinear_inverse.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

template <>
void run(const RunningExtremes& problem, Stream stream) {
  for_each(problem.items(), problem, stream);
}

template <>
void run(const InverseProblem& problem, Stream stream) {
  dispatch_inverse<1>(problem, [&](const auto& task) { for_each(task.items(), task, stream); });
}

}  // namespace knotwork::cuda
