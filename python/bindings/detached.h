#pragma once

#include <nanobind/nanobind.h>

#include "core/interrupt.h"

namespace knotwork::python {

/// While this lives, other Python threads run, and so do signal handlers such as Ctrl-C's.
class Detached {
 public:
  Detached() : watched_(PyThread_get_thread_ident() == main_thread ? &watch_ : nullptr) {}

  /// The only one that Python handles signals on.
  static inline unsigned long main_thread = 0;

 private:
  static void handle_signals() {
    const nanobind::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  }

  Watch watch_{handle_signals};
  Watch::Scope watched_;
  nanobind::gil_scoped_release released_;
};

}  // namespace knotwork::python
