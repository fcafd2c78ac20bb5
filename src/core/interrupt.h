#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "knotwork/config.h"

// Lets a long call on the CPU be cut short. The bindings use it for Ctrl-C.
namespace knotwork {

/// Watches one call for an interrupt. It calls `poll` now and then, on the thread that made the
/// watch, and `poll` stops the call by throwing.
class InterruptWatch {
 public:
  explicit InterruptWatch(void (*poll)()) : poll_(poll) {}

  /// What the call's other threads throw, once `poll` has thrown.
  struct Stopped {};

  /// Any of the call's threads may call this.
  void check();

  /// The watch on this thread's work, or null.
  static InterruptWatch* current();

  /// Makes a watch current, or none.
  class Scope {
   public:
    explicit Scope(InterruptWatch* watch);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    InterruptWatch* previous_;
  };

 private:
  using Clock = std::chrono::steady_clock;

  void (*poll_)();
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point due_;
  std::atomic<bool> is_stopped_ = false;
};

/// Throws if the call is to stop. Loops should get here well within every tenth of a second.
void check_interrupt();

/// Likewise in code that a GPU runs too, where it does nothing.
KNOTWORK_INLINE void check_interrupt_on_host() {
#ifndef __CUDA_ARCH__
  check_interrupt();
#endif
}

/// The same at every so many steps, for a loop whose steps are brief.
inline void check_interrupt(std::int64_t step) {
  constexpr std::int64_t kMask = (1 << 12) - 1;
  if ((step & kMask) == kMask) [[unlikely]]
    check_interrupt();
}

}  // namespace knotwork
