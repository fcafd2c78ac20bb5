#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <exception>

namespace knotwork::cpu {

namespace {

/// Made at its first use, since a user's global object may be fitted before this file's are made.
std::atomic<int>& threads() {
  static std::atomic<int> count{omp_get_max_threads()};
  return count;
}

// The default is OpenMP's at load time, before another library can change that.
[[maybe_unused]] const int kThreadsAtLoad = threads();

// GCC's OpenMP runtime waits forever in a child for pool threads that the fork left behind.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, [] { threads() = 1; });

/// Keeps a watched caller's thread polling until the others are done.
void wait_watchfully(const std::atomic<int>& busy) {
  constexpr int kEagerTurns = 1 << 12;
  for (std::int64_t turn = 0; busy.load(std::memory_order_relaxed) > 0; ++turn) {
    check_interrupt();
    turn < kEagerTurns ? std::this_thread::yield()
                       : std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

}  // namespace

void internal::share_out(std::int64_t count, Grain grain, Piecework call, void* work) {
  if (count < 2 * grain.items) return call(work, 0, count);
  const std::int64_t grains = count / grain.items;
  const int team = static_cast<int>(std::min<std::int64_t>(thread_count(), grains));
  // Several pieces a thread, so that a busy core does not hold up the rest.
  const std::int64_t piece =
      grain.items * std::min(ceil_div(grains, team == 1 ? 1 : team * 8), grain.most_in_piece);
  std::atomic<std::int64_t> next = 0;
  const auto take_pieces = [&] {
    for (std::int64_t begin; (begin = next.fetch_add(piece, std::memory_order_relaxed)) < count;) {
      check_interrupt();
      call(work, begin, std::min(begin + piece, count));
    }
  };
  if (team == 1) return take_pieces();

  Watch* const watch = Watch::current();
  std::atomic<int> busy = 0;
  std::exception_ptr failure;  // an exception that left a thread would end the process
  const auto guarded = [&](auto step) {
    try {
      step();
    } catch (const Watch::Stopped&) {
#pragma omp critical(knotwork_failure)
      if (!failure) failure = std::current_exception();
    } catch (...) {
      next = count;
#pragma omp critical(knotwork_failure)
      failure = std::current_exception();
    }
  };
#pragma omp parallel num_threads(team)
  {
    const Watch::Scope watched(watch);
    ++busy;
    guarded(take_pieces);
    --busy;
    if (watch && omp_get_thread_num() == 0) guarded([&] { wait_watchfully(busy); });
  }
  if (failure) std::rethrow_exception(failure);
}

int thread_count() { return threads().load(std::memory_order_relaxed); }

void set_thread_count(int count) { threads() = count; }

}  // namespace knotwork::cpu
