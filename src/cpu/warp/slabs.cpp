// Shares out the backward pass of a warp. An element of the sums belongs to one thread, and gets
// its terms in the order of the points, so the bits do not depend on the thread count.
#include <vector>

#include "cpu/warp/warp.h"

namespace knotwork::cpu {

void share_out_backwards(const WarpBackProblem& problem, BackwardVisit visit_run) {
  const auto visit = [&](std::int64_t flat, bool writes_slopes, Reach owned) {
    check_interrupt(flat);
    return visit_run(problem, PointRun(problem, flat), writes_slopes, owned);
  };
  const std::int64_t runs = PointRun::per_batch(problem), all_runs = problem.batches * runs;
  const Grain grain = PointRun::grain(problem);
  const std::int64_t threads = std::min<std::int64_t>(thread_count(), all_runs / grain.items);
  if (problem.wants_sums && problem.batches >= threads) {
    const Grain images{ceil_div(grain.items, runs)};
    parallel_for(problem.batches, images, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t flat = begin * runs; flat < end * runs; ++flat)
        visit(flat, problem.wants_slopes, Reach::everything());
    });
    return;
  }
  // With fewer images than threads, each is cut into slabs. A first pass finds which slabs each run
  // touches.
  std::vector<Reach> reaches(all_runs);
  parallel_for(all_runs, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t flat = begin; flat < end; ++flat)
      reaches[flat] = visit(flat, problem.wants_slopes, {});
  });
  if (!problem.wants_sums) return;
  std::int64_t span = 1;
  for (int a = 0; a < problem.rank; ++a)
    span += (problem.axes[a].folding.length() - 1) * problem.axes[a].stride;
  const std::int64_t slabs =
      std::min(ceil_div(2 * threads, problem.batches), span);  // none is empty
  parallel_for(problem.batches * slabs, Grain{1}, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t batch = task / slabs, slab = task % slabs;
      const Reach own{int(span * slab / slabs), int(span * (slab + 1) / slabs) - 1};
      for (std::int64_t flat = batch * runs; flat < (batch + 1) * runs; ++flat) {
        if (own.meets(reaches[flat])) visit(flat, false, own);
      }
    }
  });
}

}  // namespace knotwork::cpu
