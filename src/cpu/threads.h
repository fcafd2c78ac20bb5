#pragma once

#include <algorithm>
#include <cstdint>

#include "core/interrupt.h"
#include "core/loop_nest.h"

namespace knotwork::cpu {

int thread_count();
void set_thread_count(int count);

/// The unit in which work is shared out, which should take some tens of microseconds.
struct Grain {
  static constexpr std::int64_t kMostInTask = 32;

  std::int64_t items;
  /// The most grains in a task, which is what a thread takes at once. Interrupts are checked
  /// between tasks, so slow grains get fewer.
  std::int64_t most_in_task = kMostInTask;
};

/// The grain for items that each cost about `operations` multiply-adds, in whole blocks.
inline Grain grain_for(double operations, int block = 1) {
  constexpr double kOperationsPerGrain = 1 << 16;
  const double blocks = kOperationsPerGrain / std::max(1.0, operations * block);
  if (blocks >= 1) return {block * std::int64_t(blocks)};
  return {block, std::int64_t(std::max(1.0, blocks * Grain::kMostInTask))};
}

namespace internal {

using Task = void (*)(void* work, std::int64_t begin, std::int64_t end);
void share_out(std::int64_t count, Grain grain, Task call, void* work);

}  // namespace internal

/// Calls `work(begin, end)` on ranges that cover [0, count). A call with fewer than two grains
/// stays on the caller's thread.
template <typename Work>
void parallel_for(std::int64_t count, Grain grain, Work work) {
  const auto call = [](void* erased, std::int64_t begin, std::int64_t end) {
    (*static_cast<Work*>(erased))(begin, end);
  };
  internal::share_out(count, grain, call, &work);
}

/// Calls `visit(first, count)` on runs that cover [begin, end), each within one row of `row` items
/// and at most `longest` long.
template <typename Visit>
void for_each_run(std::int64_t begin, std::int64_t end, std::int64_t row, int longest,
                  Visit visit) {
  std::int64_t runs = 0;
  for (std::int64_t left = row - begin % row; begin < end; left = left > 0 ? left : row) {
    check_interrupt(runs++);
    const int count = static_cast<int>(std::min<std::int64_t>({end - begin, left, longest}));
    visit(begin, count);
    begin += count;
    left -= count;
  }
}

/// Calls `element(index)`, which costs about `operations`, for each index in [0, count).
template <typename Element>
void for_each(std::int64_t count, double operations, const Element& element) {
  parallel_for(count, grain_for(operations), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) element(index);
  });
}

}  // namespace knotwork::cpu
