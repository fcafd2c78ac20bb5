#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>

#include "core/loop_nest.h"

namespace knotwork::cpu {

int thread_count();
void set_thread_count(int count);

/// Calls `work(begin, end)` on pieces that cover [0, count). `grain` items should take some tens of
/// microseconds; a call with fewer than two grains stays on the caller's thread.
template <typename Work>
void parallel_for(std::int64_t count, std::int64_t grain, Work work) {
  const int threads = static_cast<int>(std::min<std::int64_t>(thread_count(), count / grain));
  if (threads <= 1) {
    work(std::int64_t{0}, count);
    return;
  }
  // Several pieces a thread, so that a busy core does not hold up the rest.
  const std::int64_t piece = grain * ceil_div(count, grain * threads * 8);
  std::exception_ptr failure;  // an exception that left a thread would end the process
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (std::int64_t begin = 0; begin < count; begin += piece) {
    try {
      work(begin, std::min(begin + piece, count));
    } catch (...) {
#pragma omp critical(knotwork_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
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
  for (std::int64_t left = row - begin % row; begin < end; left = left > 0 ? left : row) {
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
