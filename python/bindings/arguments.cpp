#include "arguments.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "core/error.h"
#include "core/numbers.h"
#include "operand.h"

namespace knotwork::python {

namespace {

bool is_integer(nb::handle number) {
  if (nb::steal(call_python(PyNumber_Index, number.ptr()))) return true;
  PyErr_Clear();
  return false;
}

bool may_be_tensor(nb::handle given) {
  return !PyLong_Check(given.ptr()) && !PyFloat_Check(given.ptr()) &&
         call_python(PyObject_HasAttrString, given.ptr(), "requires_grad");
}

}  // namespace

bool is_sequence(nb::handle given) {
  if (!PySequence_Check(given.ptr())) return false;
  if (call_python(PyObject_Size, given.ptr()) >= 0) return true;
  PyErr_Clear();  // a 0-d array
  return false;
}

std::int64_t to_int64(nb::handle number, const char* call, const char* what) {
  check_memory(number, call, what);
  const bool is_whole_float =
      PyFloat_Check(number.ptr()) && std::fmod(PyFloat_AS_DOUBLE(number.ptr()), 1) == 0;
  const nb::object integer = is_whole_float ? nb::int_(number) : nb::borrow(number);
  const Py_ssize_t value = call_python(PyNumber_AsSsize_t, integer.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    fail<DTypeError>(call, what, " takes integers, not ", nb::repr(number).c_str());
  }
  return value;
}

int to_int(nb::handle number, const char* call, const char* what) {
  return static_cast<int>(
      std::clamp<std::int64_t>(to_int64(number, call, what), -INT_MAX, INT_MAX));
}

double to_double(nb::handle number, const char* call, const char* what) {
  refuse_gradient(number, call, what);
  const double value = call_python(PyFloat_AsDouble, number.ptr());
  if (value == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    fail<DTypeError>(call, what, " takes real numbers, not ", nb::repr(number).c_str());
  }
  return value;
}

void refuse_gradient(nb::handle number, const char* call, const char* what) {
  if (may_be_tensor(number)) import_operand(number, call, what);
}

void check_memory(nb::handle given, const char* call, const char* what) {
  if (may_be_tensor(given))
    call_python(nb::module_::import_("knotwork._arrays").attr("check_memory"), given, call, what);
}

Fill to_fill(nb::handle number) {
  if (std::int64_t whole = 0; nb::try_cast(number, whole, false)) return whole;
  if (std::uint64_t whole = 0; nb::try_cast(number, whole, false)) return whole;
  const Py_complex parts = PyComplex_AsCComplex(number.ptr());
  if (PyErr_Occurred()) throw nb::python_error();
  return {parts.real, parts.imag};
}

nb::object from_fill(const Fill& fill) {
  if (fill.residue() != 0) return nb::int_(nb::float_(fill.real())) + nb::int_(fill.residue());
  return nb::steal(PyComplex_FromDoubles(fill.real(), fill.imag()));
}

nb::dict addresses_of(std::span<const std::pair<std::string, const void*>> functions) {
  nb::dict addresses;
  for (const auto& [name, address] : functions)
    addresses[name.c_str()] = reinterpret_cast<std::uintptr_t>(address);
  return addresses;
}

Orders to_orders(nb::handle nu, int rank, const char* call) {
  if (nu.is_none()) return Orders::filled(rank, 0);
  Orders orders;
  const auto add = [&](nb::handle order) {
    check_memory(order, call, "nu");
    // Refuse even a whole float: it is more likely the `y` of `f(x, y)`, meant as `f((x, y))`.
    if (!is_integer(order)) {
      fail<DTypeError>(call, "nu takes integers, not ", nb::repr(order).c_str(),
                       "; coordinates go in one tuple, as in f((xs, ys))");
    }
    orders.push_back(to_int(order, call, "nu"));
  };
  if (call_python(PyObject_Size, nu.ptr()) < 0) {
    PyErr_Clear();
    add(nu);
  } else {
    iterate(nu, add);
  }
  return orders;
}

Dims to_dims(nb::handle numbers, const char* call, const char* what) {
  Dims dims;
  for_each_item(numbers, 1, [&](nb::handle item) { dims.push_back(to_int64(item, call, what)); });
  return dims;
}

DType to_dtype(std::string_view name, const char* call) {
  for (const auto kind :
       {DType::kFloat, DType::kComplex, DType::kInt, DType::kUInt, DType::kBool, DType::kBFloat}) {
    for (const std::uint8_t bytes : {8, 4, 2, 1, 16}) {
      if (const DType dtype{kind, bytes}; is_number(dtype) && dtype.name() == name) return dtype;
    }
  }
  fail<DTypeError>(call, "cannot compute in dtype ", name);
}

}  // namespace knotwork::python
