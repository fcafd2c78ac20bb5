#include "core/interrupt.h"

#include <utility>

namespace knotwork {

namespace {

thread_local InterruptWatch* current_watch = nullptr;

}  // namespace

void InterruptWatch::check() {
  // Polls are spaced out, since Python's takes the GIL, for which it may wait 5 ms.
  constexpr std::chrono::milliseconds kInterval{100};
  if (is_stopped_.load(std::memory_order_relaxed)) throw Stopped{};
  if (std::this_thread::get_id() != owner_) return;
  const Clock::time_point now = Clock::now();
  if (now < due_) return;
  if (std::exchange(due_, now + kInterval) == Clock::time_point{}) return;
  const Scope unwatched(nullptr);  // a signal handler may make calls of its own
  try {
    poll_();
  } catch (...) {
    is_stopped_ = true;
    throw;
  }
}

InterruptWatch* InterruptWatch::current() { return current_watch; }

InterruptWatch::Scope::Scope(InterruptWatch* watch)
    : previous_(std::exchange(current_watch, watch)) {}
InterruptWatch::Scope::~Scope() { current_watch = previous_; }

void check_interrupt() {
  if (current_watch) current_watch->check();
}

}  // namespace knotwork
