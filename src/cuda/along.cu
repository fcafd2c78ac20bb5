// `interp_along` on the GPU.
#include "core/interpolator/along.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

/// Where columns lie side by side, so do their threads, and each takes several results in turn.
template <typename T, typename Node>
struct AlongResults : AlongProblem {
  static constexpr int kResultsPerThread = 4;

  __host__ __device__ bool runs_across() const { return strides[kOut] != 1; }
  std::int64_t items() const {
    return columns.size * (runs_across() ? ceil_div(length, kResultsPerThread) : length);
  }

  __device__ void operator()(std::int64_t index) const {
    const std::int64_t inner = runs_across() ? columns.size : length;
    const std::int64_t slow = index / inner, fast = index - slow * inner;
    const AlongColumn<Node> column(*this, runs_across() ? fast : slow);
    const std::int64_t begin = runs_across() ? slow * kResultsPerThread : fast;
    const std::int64_t end = std::min(begin + (runs_across() ? kResultsPerThread : 1), length);
#pragma unroll 1
    for (std::int64_t j = begin; j < end; ++j) write_result<T>(column, j);
  }
};

}  // namespace

template <>
void run(const AlongProblem& problem, Stream stream) {
  dispatch_along(problem, [&]<typename T, typename Node>(Type<T>, Type<Node>) {
    const AlongResults<T, Node> task{problem};
    for_each(task.items(), task, stream);
  });
}

}  // namespace knotwork::cuda
