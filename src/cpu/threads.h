#pragma once

#include <algorithm>
#include <cstdint>

#include "core/interrupt.h"
#include "core/loop_nest.h"

namespace knotwork::cpu {

int thread_count();
void set_thread_count(int count);

namespace internal {

using Piecework = void (*)(void* work, std::int64_t begin, std::int64_t end);
void share_out(std::int64_t count, std::int64_t grain, Piecework call, void* work);

}  // namespace internal

/// Calls `work(begin, end)` on pieces that cover [0, count). `grain` items should take some tens of
/// microseconds; a call with fewer than two grains stays on the caller's thread.
template <typename Work>
void parallel_for(std::int64_t count, std::int64_t grain, Work work) {
  const auto call = [](void* erased, std::int64_t begin, std::int64_t end) {
    (*static_cast<Work*>(erased))(begin, end);
  };
  internal::share_out(count, grain, call, &work);
}

/// The grain for items that each cost about `operations` multiply-adds.
inline std::int64_t grain_for(double operations) {
  constexpr double kOperationsPerGrain = 1 << 16;
  return static_cast<std::int64_t>(std::max(1.0, kOperationsPerGrain / std::max(1.0, operations)));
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
