#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>

namespace knotwork::cpu {

namespace {

std::atomic<int> threads{omp_get_max_threads()};

// GCC's OpenMP runtime waits forever in a child for pool threads that the fork left behind.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, [] { threads = 1; });

}  // namespace

int thread_count() { return threads.load(std::memory_order_relaxed); }

void set_thread_count(int count) { threads = count; }

}  // namespace knotwork::cpu
