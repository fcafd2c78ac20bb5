#pragma once

#include <nanobind/nanobind.h>

#include "core/interrupt.h"
#include "cpu/float_mode.h"
#include "shutdown.h"

namespace knotwork::python {

/// Holds the GIL, on a thread that may lack it.
class HeldGil {
 public:
  HeldGil() : state_(call_python(PyGILState_Ensure)) {}
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// While this lives, other Python threads run, and so do signal handlers such as Ctrl-C's.
class ReleasedGil {
 public:
  ReleasedGil() : watched_(PyThread_get_thread_ident() == main_thread ? &watch_ : nullptr) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { call_python(PyEval_RestoreThread, thread_); }

  /// The only thread that Python handles signals on.
  static inline unsigned long main_thread = 0;

 private:
  static void handle_signals() {
    const cpu::FloatMode::Scope usual(cpu::FloatMode::current().without_flushing());
    const HeldGil held_gil;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  }

  InterruptWatch watch_{handle_signals};
  InterruptWatch::Scope watched_;
  PyThreadState* thread_ = PyEval_SaveThread();
};

}  // namespace knotwork::python
