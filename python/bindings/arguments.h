#pragma once

#include <string_view>

#include "bindings.h"
#include "knotwork/fill.h"
#include "knotwork/points.h"
#include "shutdown.h"

// Arguments that are not arrays. `call` and `what` name them in errors.
namespace knotwork::python {

bool is_sequence(nb::handle given);

template <typename Read>
void iterate(nb::handle iterable, Read read) {
  const nb::object items = nb::steal(call_python(PyObject_GetIter, iterable.ptr()));
  if (!items) throw nb::python_error();
  while (const nb::object item = nb::steal(call_python(PyIter_Next, items.ptr()))) read(item);
  if (PyErr_Occurred()) throw nb::python_error();
}

/// Calls `read` on each item of a sequence, or `repeats` times on anything else.
template <typename Read>
void for_each_item(nb::handle given, int repeats, Read read) {
  if (nb::isinstance<nb::tuple>(given)) {
    for (const nb::handle item : nb::borrow<nb::tuple>(given)) read(item);
  } else if (is_sequence(given)) {
    iterate(given, read);
  } else {
    for (int i = 0; i < repeats && !given.is_none(); ++i) read(given);
  }
}

/// Any whole number, clamped to the range of the type.
std::int64_t to_int64(nb::handle number, const char* call, const char* what);
int to_int(nb::handle number, const char* call, const char* what);

/// Any real number.
double to_double(nb::handle number, const char* call, const char* what);

/// A Python int, which keeps all of 64 bits, or a float or a complex.
Fill to_fill(nb::handle number);
nb::object from_fill(const Fill& fill);
/// For a JIT compiler to link.
nb::dict addresses_of(std::span<const std::pair<std::string, const void*>> functions);

/// Throws for a tensor that is being differentiated, before it is read as a C++ number.
void refuse_gradient(nb::handle number, const char* call, const char* what);

/// Throws for a tensor that has no memory, on which PyTorch's own conversions crash.
void check_memory(nb::handle given, const char* call, const char* what);

/// An order of derivative: None for zeros, an integer, or a sequence of integers.
Orders to_orders(nb::handle nu, int rank, const char* call);

/// One integer, or a sequence of them.
Dims to_dims(nb::handle numbers, const char* call, const char* what);

/// From NumPy's name, or "bfloat16".
DType to_dtype(std::string_view name, const char* call);

}  // namespace knotwork::python
