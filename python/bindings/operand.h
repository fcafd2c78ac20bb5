#pragma once

#include <memory>

#include "bindings.h"
#include "knotwork/array_view.h"

namespace knotwork::python {

/// A Python argument, seen as an array.
struct Operand {
  /// Its library, as a `knotwork._arrays.Kind`. Null for numbers and lists, which go on any device.
  nb::object kind;
  /// Keeps the memory alive.
  nb::object source;
  MutableArrayView view;
  /// Where its library is queueing work.
  Stream stream = nullptr;
  /// Whether this is an aligned, native NumPy copy of the argument, rather than the argument
  /// itself.
  bool is_stand_in = false;
};

enum class Access : std::uint8_t { kRead, kWrite };

/// `call` and `what` name the argument in errors.
Operand import_operand(nb::handle argument, const char* call, const char* what,
                       Access access = Access::kRead);

/// A new float32 or float64 NumPy array, made without calling `Kind.empty`, which is slower.
Operand allocate_numpy(const Dims& shape, DType dtype);

/// The Python objects that `knotwork._arrays` installs when it is imported. They are never
/// released.
struct ArrayHooks {
  nb::handle describe, ndarray, numpy_kind, empty, float32, float64;
};
inline ArrayHooks array_hooks;

/// Holds a Python object for C++ code that may let go of it on any thread.
std::shared_ptr<const void> share(nb::object object);

nb::tuple to_tuple(const Dims& dims);
/// Python names a device by its CUDA index, or -1 for the host.
inline int to_index(Device device) { return device.is_cuda() ? device.index() : -1; }
inline Device to_device(int index) { return index < 0 ? Device::cpu() : Device::cuda(index); }
Stream to_stream(nb::handle address);

}  // namespace knotwork::python
