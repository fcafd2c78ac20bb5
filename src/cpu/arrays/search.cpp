#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// Counts without a branch, so that the loop vectorises.
template <typename T, typename Stride>
bool has_outside(const SearchProblem& problem, const T* first, Stride stride, int count) {
  const double low = problem.low, high = problem.high;
  std::int64_t inside = 0;
  for (int i = 0; i < count; ++i) {
    const auto x = static_cast<double>(first[i * stride]);
    inside += (x >= low) & (x <= high);
  }
  return inside < count;
}

}  // namespace

std::int64_t run(const SearchProblem& problem) {
  constexpr int kRun = 2048;
  const LoopNest<1>& loops = problem.loops;
  const std::int64_t stride = loops.strides[0].of[0];
  std::int64_t found = -1;
  if (loops.size == 0) return found;
  visit_real(problem.dtype, [&]<typename T>(Type<T>) {
    for_each_run(0, loops.size, loops.extents[0], kRun, [&](std::int64_t first, int count) {
      if (found >= 0) return;
      const T* const run = static_cast<const T*>(problem.data) + loops.offsets(first).of[0];
      if constexpr (std::is_floating_point_v<T>) {
        const bool is_suspect = vectorized([&] {
          return stride == 1 ? has_outside(problem, run, std::integral_constant<int, 1>{}, count)
                             : has_outside(problem, run, stride, count);
        });
        if (!is_suspect) return;
      }
      for (int i = 0; i < count && found < 0; ++i) {
        if (problem.is_outside(static_cast<double>(run[i * stride]))) found = first + i;
      }
    });
  });
  return found;
}

}  // namespace knotwork::cpu
