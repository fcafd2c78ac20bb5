#pragma once

#include <atomic>
#include <cstdint>

namespace knotwork {

/// One way to solve an engine's problems. A backend lists these from most to least preferred.
template <typename Problem, typename... Arguments>
struct Kernel {
  const char* name;
  /// What `serves` asks for, in words.
  const char* needs;
  /// Whether the kernel supports the problem.
  bool (*serves)(const Problem&);
  /// Whether it is likely to be faster than those after it in the list. Null means always.
  bool (*pays)(const Problem&);
  void (*run)(const Problem&, Arguments...);
  /// Tests read this, to see that they have reached the kernel.
  mutable std::atomic<std::int64_t> launches = 0;

  void launch(const Problem& problem, Arguments... arguments) const {
    launches.fetch_add(1, std::memory_order_relaxed);
    run(problem, arguments...);
  }
};

}  // namespace knotwork
