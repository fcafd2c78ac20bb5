// Reductions with a few elements to a result, such as the channels of pixels. Forming teams would
// take longer than reading them, so a thread makes several results alone.
#include "cuda/arrays/reduce.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kResults = 4;

template <typename Monoid>
__global__ void __launch_bounds__(kThreads)
    reduce_short(const __grid_constant__ ReduceProblem problem, const Monoid monoid) {
  using Value = typename Monoid::Value;
  const std::int64_t first = std::int64_t{blockIdx.x} * kThreads * kResults + threadIdx.x;
  const std::int64_t last = problem.kept.size - 1;
  LoopNest<2>::Offsets places[kResults];
  typename Monoid::State states[kResults];
#pragma unroll
  for (int k = 0; k < kResults; ++k)
    places[k] = offsets(problem.kept, min(first + k * kThreads, last)),
    states[k] = monoid.identity();

  const auto fold = [&]<typename T>(Type<T>) {
    const auto step = problem.reduced.strides[0];
    const T* from = static_cast<const T*>(problem.input);
    std::int64_t index = 0;
#pragma unroll 1
    for (int left = int(problem.reduced.size); left > 0;
         --left, from += step.of[0], index += step.of[1]) {
#pragma unroll
      for (int k = 0; k < kResults; ++k)
        states[k] =
            monoid.combine(states[k], monoid.lift(cast<Value>(from[places[k].of[0]]), index));
    }
  };
  if constexpr (kCasts<Monoid>) {
    visit_stored<Value>(problem.input_dtype, fold);
  } else {
    fold(Type<Value>{});
  }
  visit_stored<typename Monoid::Result>(problem.output_dtype, [&]<typename T>(Type<T>) {
#pragma unroll
    for (int k = 0; k < kResults; ++k) {
      if (first + k * kThreads <= last)
        static_cast<T*>(problem.output)[places[k].of[1]] = cast<T>(monoid.finish(states[k]));
    }
  });
}

}  // namespace

bool has_short_runs(const ReduceProblem& problem) {
  // Runs longer than a sector would leave the L1 cache before they had been read.
  constexpr int kLongest = 24, kSectorBytes = 32;
  return problem.monoid != ReduceProblem::kNonzeroBounds && problem.reduced.levels == 1 &&
         problem.reduced.size <= std::min(kLongest, kSectorBytes / problem.input_dtype.bytes);
}

void reduce_short_runs(const ReduceProblem& problem, Stream stream) {
  const auto blocks = unsigned(ceil_div(problem.kept.size, kThreads * kResults));
  problem.visit_monoid([&]<typename Monoid>(Monoid monoid) {
    if constexpr (!std::is_same_v<typename Monoid::Result, Bounds>)
      launch(reduce_short<Monoid>, {blocks}, stream, problem, monoid);
  });
}

}  // namespace knotwork::cuda
