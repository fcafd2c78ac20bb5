#include "core/dispatch.h"
#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

void run(const SweepProblem& problem) {
  // One line is a chain of dependent steps. Several side by side keep the core busy.
  constexpr int kBundle = 8;
  const int width = problem.lines() == 1 ? 1 : kBundle;
  const std::int64_t bundles = ceil_div(problem.lines(), width);
  const std::int64_t grain = grain_for(2.0 * width * std::min(problem.rows, problem.segment_rows));
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    dispatch_int<1, kBundle>(width, [&]<int Width>(Int<Width>) {
      parallel_for(bundles * problem.segments(), grain, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t task = begin; task < end; ++task) {
          const std::int64_t line = task % bundles * Width;
          const auto count = std::min<std::int64_t>(Width, problem.lines() - line);
          problem.sweep<T, Width>(task / bundles, line, static_cast<int>(count));
        }
      });
    });
  });
}

}  // namespace knotwork::cpu
