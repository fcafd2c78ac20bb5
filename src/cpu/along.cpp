// `interp_along` on the CPU. Neighbouring columns go together, so that they share cache lines and
// their searches overlap.
#include "core/interpolator/along.h"

#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

constexpr std::int64_t kTileColumns = 16, kTileResults = 256;

template <typename T, typename Node>
void run_tile(const AlongProblem& problem, std::int64_t first_column, std::int64_t begin) {
  AlongColumn<Node> columns[kTileColumns];
  const std::int64_t count = std::min(kTileColumns, problem.columns.size - first_column);
  for (int k = 0; k < count; ++k) columns[k] = {problem, first_column + k};
  for (std::int64_t j = begin; j < std::min(begin + kTileResults, problem.length); ++j) {
    for (int k = 0; k < count; ++k) write_result<T>(columns[k], j);
  }
}

}  // namespace

template <>
void run(const AlongProblem& problem) {
  const std::int64_t down = ceil_div(problem.length, kTileResults);
  const double results =
      double(std::min(kTileColumns, problem.columns.size) * std::min(kTileResults, problem.length));
  dispatch_along(problem, [&]<typename T, typename Node>(Type<T>, Type<Node>) {
    for_each(ceil_div(problem.columns.size, kTileColumns) * down, 16 * results,
             [&](std::int64_t tile) {
               run_tile<T, Node>(problem, tile / down * kTileColumns, tile % down * kTileResults);
             });
  });
}

}  // namespace knotwork::cpu
