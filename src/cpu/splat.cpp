#include "core/splat.h"

#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

/// Adds to the nodes whose index on the first axis is in [low, high).
void splat_slab(const SplatProblem& problem, int low, int high) {
  constexpr int kLookAhead = 16;
  const auto first_slot = [&](int cell) {
    return std::lower_bound(problem.planned.cells, problem.planned.cells + problem.points, cell) -
           problem.planned.cells;
  };
  const int step = problem.steps[0];
  const std::int64_t channels = problem.channels,
                     begin = first_slot(std::max(low - problem.taps[0] + step, 0) / step),
                     end = first_slot(std::min((high - 1) / step + 1, problem.cells[0]));
  const auto cotangent_of = [&](std::int64_t slot) {
    return problem.cotangent + problem.planned.order[slot] * channels;
  };
  for (std::int64_t slot = begin; slot < end; ++slot) {
    __builtin_prefetch(cotangent_of(std::min(slot + kLookAhead, end - 1)));
    const double* const given = cotangent_of(slot);
    problem.for_each_tap(slot, low, high, [&](std::int64_t node, double weight) {
      double* const sums = problem.coefficients + node * channels;
      for (std::int64_t c = 0; c < channels; ++c) sums[c] += weight * given[c];
    });
  }
}

}  // namespace

// A node belongs to one thread, and gets its terms in the same order however the slabs are cut.
void run(const SplatProblem& problem) {
  const int extent = problem.extents[0];
  const double work = double(problem.points) * double(problem.stencil_size() * problem.channels);
  parallel_for(
      extent, std::max<std::int64_t>(grain_for(work / extent), problem.taps[0]),
      [&](std::int64_t low, std::int64_t high) { splat_slab(problem, int(low), int(high)); });
}

void run(const FindCellStarts& routine) { for_each(routine.items(), 32, routine); }
void run(const SumChunks& routine) { for_each(routine.items(), double(routine.chunk), routine); }
void run(const GatherSplat& routine) {
  for_each(routine.items(), 8.0 * double(routine.stencil_size()), routine);
}

}  // namespace knotwork::cpu
