#include "core/dispatch.h"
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

/// Dense floats, which is what a fit's values nearly always are, several to a thread.
template <typename T>
struct SearchFloats {
  static constexpr int kPerThread = 32 / sizeof(T);

  const T* data;
  std::int64_t size;
  T low, high;
  bool nan_is_outside;
  unsigned long long* first;

  std::int64_t items() const { return ceil_div(size, kThreads * kPerThread) * kThreads; }

  __device__ void operator()(std::int64_t item) const {
    const std::int64_t start = item / kThreads * kThreads * kPerThread + item % kThreads;
    T x[kPerThread];
#pragma unroll
    for (int k = 0; k < kPerThread; ++k) x[k] = __ldg(data + min(start + k * kThreads, size - 1));
#pragma unroll
    for (int k = 0; k < kPerThread; ++k) {
      if (x[k] < low || x[k] > high || (nan_is_outside && x[k] != x[k])) {
        atomicMin(first, static_cast<unsigned long long>(min(start + k * kThreads, size - 1)));
        return;
      }
    }
  }
};

/// The greatest `T` that is at most `x`.
template <typename T>
T rounded_down(double x) {
  return T(x) > x ? std::nextafter(T(x), -std::numeric_limits<T>::infinity()) : T(x);
}

void queue_search(const SearchProblem& problem, unsigned long long* first, Stream stream) {
  const LoopNest<1>& loops = problem.loops;
  const bool is_dense = loops.levels == 1 && loops.strides[0].of[0] == 1;
  if (!is_dense || (problem.dtype != kFloat32 && problem.dtype != kFloat64))
    return for_each(loops.size, SearchElement{problem, first}, stream);
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    const SearchFloats<T> search{static_cast<const T*>(problem.data),
                                 loops.size,
                                 -rounded_down<T>(-problem.low),
                                 rounded_down<T>(problem.high),
                                 problem.nan_is_outside,
                                 first};
    for_each(search.items(), search, stream);
  });
}

}  // namespace

std::int64_t run(const SearchProblem& problem, Stream stream) {
  std::int64_t first = -1;  // as an unsigned number, greater than any index
  const auto scratch = allocate_scratch(sizeof(first), stream);
  check(cudaMemsetAsync(scratch.get(), 0xff, sizeof(first), stream), "fill memory");
  queue_search(problem, static_cast<unsigned long long*>(scratch.get()), stream);
  transfer(&first, scratch.get(), sizeof(first), stream);
  synchronize(stream);
  return first;
}

}  // namespace knotwork::cuda
