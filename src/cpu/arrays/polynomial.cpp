#include "core/arrays/polynomial.h"

#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// Calls `work(first, count)` on short runs of the innermost loop.
template <int Arrays, typename Work>
void in_runs(const LoopNest<Arrays>& loops, int longest, std::int64_t powers, Work work) {
  parallel_for(loops.size, grain_for(double(powers)), [&](std::int64_t begin, std::int64_t end) {
    vectorized([&] { for_each_run(begin, end, loops.extents[0], longest, work); });
  });
}

}  // namespace

template <>
void run(const HornerProblem& problem) {
  constexpr int kRun = 32;
  problem.visit_type([&]<typename T>(Type<T>) {
    if (problem.has_runs_of(kRun / 4)) {
      in_runs(problem.loops, kRun, problem.powers,
              [&](std::int64_t first, int count) { problem.evaluate<T, kRun>(first, count, 1); });
    } else {
      for_each(problem.loops.size, double(problem.powers),
               [&](std::int64_t index) { problem.evaluate<T, 1>(index, 1, 1); });
    }
  });
}

template <>
void run(const PowersProblem& problem) {
  constexpr int kRun = 512;
  visit_inexact(problem.dtype, [&]<typename T>(Type<T>) {
    in_runs(problem.loops, kRun, problem.powers,
            [&](std::int64_t first, int count) { problem.raise<T, kRun>(first, count); });
  });
}

template <>
void run(const CompanionProblem& problem) {
  visit_inexact(problem.dtype, [&]<typename T>(Type<T>) {
    for (std::int64_t row = 0; row < problem.degree; ++row) problem.set_row<T>(row);
  });
}

}  // namespace knotwork::cpu
