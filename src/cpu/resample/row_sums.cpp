#include "core/resample/row_sums.h"

#include <vector>

#include "core/dispatch.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

template <>
void run(const RowSums& problem) {
  const std::int64_t height = problem.rows.outputs, width = problem.columns.inputs;
  const Grain grain =
      grain_for(double(width * (problem.rows.interior.width + 1) + problem.columns.outputs));
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    parallel_for(problem.planes.size * height, grain, [&](std::int64_t begin, std::int64_t end) {
      std::vector<T> both(2 * width);
      T* __restrict const sums = both.data();
      T* __restrict const weights = sums + width;
      vectorized([&] {
        for (std::int64_t task = begin; task < end; ++task) {
          const auto plane = problem.planes.offsets(task / height);
          const int row = int(task % height);
          std::ranges::fill(both, 0);
          problem.for_each_tap<T>(problem.rows, row, [&](int i, T weight) {
            const T* const from =
                static_cast<const T*>(problem.input) + plane.of[0] + i * problem.rows.input_stride;
            for (std::int64_t k = 0; k < width; ++k)
              problem.add(from[k], weight, sums[k], weights[k]);
          });
          T* const to =
              static_cast<T*>(problem.output) + plane.of[1] + row * problem.rows.output_stride;
          for (int j = 0; j < problem.columns.outputs; ++j)
            to[j] = problem.across(j, sums, weights);
        }
      });
    });
  });
}

}  // namespace knotwork::cpu
