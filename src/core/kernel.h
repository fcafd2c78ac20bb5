#pragma once

namespace knotwork {

/// One way to solve an engine's problems. A backend lists these from most to least preferred.
template <typename Problem, typename... Arguments>
struct Kernel {
  const char* name;
  /// What `serves` asks for, in words.
  const char* needs;
  /// Whether the kernel gives the right answer.
  bool (*serves)(const Problem&);
  /// Whether it is likely to beat those after it. Null means always.
  bool (*pays)(const Problem&);
  void (*run)(const Problem&, Arguments...);
};

}  // namespace knotwork
