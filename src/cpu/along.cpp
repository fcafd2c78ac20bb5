// `interp_along` on the CPU. Neighbouring columns go together, so that they share cache lines.
#include <atomic>

#include "core/interpolator/along_methods.h"
#include "cpu/along_merge.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

constexpr std::int64_t kTileColumns = 16, kTileResults = 2048;

template <typename Column, typename Node>
bool has_disorder(const AlongProblem& problem, const AlongProblem::Offsets& offsets, int begin,
                  int end) {
  if constexpr (!std::is_void_v<Node>) {
    if (problem.strides[AlongProblem::kNodes] == 1) {
      return vectorized([&] {
        return Column(problem, offsets, problem.nodes, offsets.of[AlongProblem::kNodes], 1)
            .has_disorder(begin, end, 1);
      });
    }
  }
  return Column(problem, offsets).has_disorder(begin, end, 1);
}

/// Writes the results in [begin, end) of one column.
template <typename T, typename Node, bool IsPlain>
void serve(const AlongProblem& problem, const AlongProblem::Offsets& offsets, std::int64_t begin,
           std::int64_t end) {
  if constexpr (IsPlain) {
#ifdef KNOTWORK_HAS_HIGHWAY
    const bool are_floats = problem.target_dtype == kFloat32 || problem.target_dtype == kFloat64;
    if (are_floats && end - begin >= kMergedTargets && merge_column(problem, offsets, begin, end))
      return;
#endif
  }
  const ColumnFor<IsPlain, Node> column(problem, offsets);
  for (std::int64_t j = begin; j < end; ++j) write_along<T>(problem, column, offsets, j);
}

}  // namespace

template <>
void run(const AlongProblem& problem) {
  const std::int64_t columns = problem.columns.size,
                     checked = problem.disorder ? problem.node_count : 0;
  const std::int64_t results = problem.task == AlongProblem::kFindDisorder ? 0 : problem.length;
  const std::int64_t down =
      std::max(ceil_div(results, kTileResults), ceil_div(checked, 16 * kTileResults));
  if (down == 0) return;
  // A tile takes an equal share of the results, and of the nodes to check.
  const std::int64_t tile_results = ceil_div(results, down), tile_nodes = ceil_div(checked, down);
  const std::int64_t search = problem.crossing && !problem.extremes ? problem.node_count : 8;
  const auto operations =
      double(std::min(kTileColumns, columns) * (search * tile_results + tile_nodes));
  dispatch_along(problem, [&]<typename T, typename Node, bool IsPlain>(
                              Type<T>, Type<Node>, std::bool_constant<IsPlain>) {
    for_each(ceil_div(columns, kTileColumns) * down, operations, [&](std::int64_t tile) {
      const std::int64_t first = tile / down * kTileColumns, share = tile % down;
      const auto bound = [&](std::int64_t i) {
        return int(std::min(std::max<std::int64_t>(i, 1), checked));
      };
      for (std::int64_t k = first; k < std::min(first + kTileColumns, columns); ++k) {
        const AlongProblem::Offsets offsets = problem.columns.offsets(k);
        if (problem.disorder &&
            has_disorder<ColumnFor<IsPlain, Node>, Node>(
                problem, offsets, bound(share * tile_nodes), bound((share + 1) * tile_nodes))) {
          std::atomic_ref(*problem.disorder).store(true);
        }
        serve<T, Node, IsPlain>(problem, offsets, share * tile_results,
                                std::min((share + 1) * tile_results, results));
      }
    });
  });
}

}  // namespace knotwork::cpu
