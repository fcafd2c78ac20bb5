#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <exception>

#include "cpu/float_mode.h"

namespace knotwork::cpu {

namespace {

/// Zero follows OpenMP's limit, which a tool such as threadpoolctl may change at any time.
constinit std::atomic<int> chosen_threads = 0;

// GCC's OpenMP runtime waits forever in a child for pool threads that the fork left behind. So the
// pool is paused before a fork. A hard pause would also tear down LLVM's runtime, while another
// thread may be using it.
[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] { omp_pause_resource_all(omp_pause_soft); }, nullptr, [] { chosen_threads = 1; });

/// Only the caller's thread can poll for an interrupt, so it goes on doing that until the others
/// are done.
void poll_while_busy(const std::atomic<int>& busy) {
  constexpr int kSpinsBeforeSleep = 1 << 12;
  for (std::int64_t spin = 0; busy.load(std::memory_order_relaxed) > 0; ++spin) {
    check_interrupt();
    spin < kSpinsBeforeSleep ? std::this_thread::yield()
                             : std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

}  // namespace

void internal::share_out(std::int64_t count, Grain grain, Task call, void* work) {
  if (count < 2 * grain.items) return call(work, 0, count);
  const std::int64_t grains = count / grain.items;
  const int team = static_cast<int>(std::min<std::int64_t>(thread_count(), grains));
  // Several tasks a thread, so that a busy core does not hold up the rest.
  const std::int64_t task_size =
      grain.items * std::min(ceil_div(grains, team == 1 ? 1 : team * 8), grain.most_in_task);
  std::atomic<std::int64_t> next = 0;
  const auto take_tasks = [&] {
    for (std::int64_t begin;
         (begin = next.fetch_add(task_size, std::memory_order_relaxed)) < count;) {
      check_interrupt();
      call(work, begin, std::min(begin + task_size, count));
    }
  };
  if (team == 1) return take_tasks();

  InterruptWatch* const watch = InterruptWatch::current();
  const FloatMode mode = FloatMode::current();
  std::atomic<int> busy = 0;
  std::exception_ptr failure;  // an exception that left a thread would end the process
  const auto guarded = [&](auto step) {
    try {
      step();
    } catch (const InterruptWatch::Stopped&) {
#pragma omp critical(knotwork_failure)
      if (!failure) failure = std::current_exception();
    } catch (...) {
      next = count;
#pragma omp critical(knotwork_failure)
      failure = std::current_exception();
    }
  };
  // A new worker inherits this thread's float mode for good, and goes on to serve other libraries.
  // So none is started while subnormals are flushed.
  const FloatMode::Scope inherited(mode.without_flushing());
#pragma omp parallel num_threads(team)
  {
    const InterruptWatch::Scope watched(watch);
    const FloatMode::Scope callers(mode);
    ++busy;
    guarded(take_tasks);
    --busy;
    if (watch && omp_get_thread_num() == 0) guarded([&] { poll_while_busy(busy); });
  }
  if (failure) std::rethrow_exception(failure);
}

int thread_count() {
  const int chosen = chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : omp_get_max_threads();
}

void set_thread_count(int count) { chosen_threads = count; }

}  // namespace knotwork::cpu
