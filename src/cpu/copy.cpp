#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

void run(const CopyProblem& problem) {
  const std::int64_t row = problem.loops.extents[0];
  parallel_for(problem.loops.size, grain_for(1), [&](std::int64_t begin, std::int64_t end) {
    while (begin < end) {
      const std::int64_t count = std::min(end - begin, row - begin % row);
      problem.copy_run(begin, count);
      begin += count;
    }
  });
}

}  // namespace knotwork::cpu
