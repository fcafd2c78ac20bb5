#include "cpu/backend.h"

namespace knotwork::cpu {

std::int64_t run(const SearchProblem& problem) {
  return visit_real(problem.dtype, [&]<typename T>(Type<T>) -> std::int64_t {
    const LoopNest<1>& loops = problem.loops;
    const std::int64_t length = loops.extents[0], stride = loops.strides[0].of[0];
    for (std::int64_t first = 0; first < loops.size; first += length) {
      const T* row = static_cast<const T*>(problem.data) + loops.offsets(first).of[0];
      for (std::int64_t i = 0; i < length; ++i) {
        if (problem.is_outside(static_cast<double>(row[i * stride]))) return first + i;
      }
    }
    return -1;
  });
}

}  // namespace knotwork::cpu
