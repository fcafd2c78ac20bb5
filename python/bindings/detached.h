#pragma once

#include <nanobind/nanobind.h>

#include "core/interrupt.h"
#include "cpu/float_mode.h"
#include "shutdown.h"

namespace knotwork::python {

/// Holds the GIL, on a thread that may lack it.
class Attached {
 public:
  Attached() : state_(call_python(PyGILState_Ensure)) {}
  Attached(const Attached&) = delete;
  Attached& operator=(const Attached&) = delete;
  ~Attached() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// While this lives, other Python threads run, and so do signal handlers such as Ctrl-C's.
class Detached {
 public:
  Detached() : watched_(PyThread_get_thread_ident() == main_thread ? &watch_ : nullptr) {}
  Detached(const Detached&) = delete;
  Detached& operator=(const Detached&) = delete;
  ~Detached() { call_python(PyEval_RestoreThread, thread_); }

  /// The only one that Python handles signals on.
  static inline unsigned long main_thread = 0;

 private:
  static void handle_signals() {
    const cpu::FloatMode::Scope usual(cpu::FloatMode::current().without_flushing());
    const Attached attached;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  }

  Watch watch_{handle_signals};
  Watch::Scope watched_;
  PyThreadState* thread_ = PyEval_SaveThread();
};

}  // namespace knotwork::python
