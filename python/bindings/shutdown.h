#pragma once

#include <unistd.h>

#include <exception>
#include <utility>

// Once the interpreter is ending, it stops a daemon thread that asks for the GIL by unwinding its
// stack. Our destructors need the GIL, so we catch the unwinding and block until the process exits,
// as in Python 3.14.
namespace knotwork::python {

[[noreturn]] inline void wait_for_exit() {
  while (true) pause();
}

/// Calls something that may ask for the GIL, as any Python code may.
template <typename Function, typename... Arguments>
auto call_python(const Function& function, Arguments&&... arguments) {
  try {
    return function(std::forward<Arguments>(arguments)...);
  } catch (...) {
    if (!std::current_exception()) wait_for_exit();  // that unwinding is no C++ exception
    throw;
  }
}

}  // namespace knotwork::python
