#include "operand.h"

#include <nanobind/ndarray.h>

#include <optional>

#include "core/error.h"
#include "core/numbers.h"
#include "gil.h"
#include "knotwork/array.h"

namespace knotwork::python {

namespace {

/// The kind of a native element, by its code in the `struct` module.
std::optional<DType::Kind> kind_of_format(std::string_view format) {
  if (format == "d" || format == "f" || format == "e") return DType::kFloat;
  if (format == "Zd" || format == "Zf") return DType::kComplex;
  if (format == "?") return DType::kBool;
  if (format.size() != 1) return std::nullopt;
  if (std::string_view("bhilq").find(format) != std::string_view::npos) return DType::kInt;
  if (std::string_view("BHILQ").find(format) != std::string_view::npos) return DType::kUInt;
  return std::nullopt;
}

/// Fails on what kernels cannot read in place: other dtypes and byte orders, and odd alignment.
bool view_numpy(nb::handle array, Access access, MutableArrayView& view) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer,
                         access == Access::kWrite ? PyBUF_RECORDS : PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  const auto kind = kind_of_format(buffer.format);
  bool usable = kind && buffer.ndim <= kMaxArrayRank;
  if (kind && usable) {
    view = {};
    view.data = buffer.buf;
    view.dtype = {*kind, static_cast<std::uint8_t>(buffer.itemsize)};
    for (int a = 0; a < buffer.ndim; ++a) {
      view.shape.push_back(buffer.shape[a]);
      view.strides.push_back(buffer.strides[a] / buffer.itemsize);
      usable &= view.strides[a] * buffer.itemsize == buffer.strides[a];
    }
  }
  PyBuffer_Release(&buffer);
  return usable;
}

/// Whether an integer fits int64 and might not fit float64, as a timestamp does.
bool needs_int64(nb::handle integer) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  return overflow == 0 && std::abs(static_cast<double>(value)) >= 0x1p53;
}

/// A short, flat list of floats, such as one point, as the bytes of a float64 array. Else null.
nb::object pack_floats(nb::handle list) {
  const Py_ssize_t count = PyList_GET_SIZE(list.ptr());
  if (count > kMaxGridRank) return {};
  double numbers[kMaxGridRank];
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyObject* item = PyList_GET_ITEM(list.ptr(), i);
    if (!PyFloat_Check(item)) return {};
    numbers[i] = PyFloat_AS_DOUBLE(item);
  }
  return nb::bytes(numbers, count * sizeof(double));
}

/// From (array, address, shape, strides in bytes, DLPack type code, item size, device).
MutableArrayView view_fields(const nb::tuple& fields, const char* call, const char* what) {
  MutableArrayView view;
  view.data = PyLong_AsVoidPtr(fields[1].ptr());
  view.dtype = {DType::Kind(nb::cast<int>(fields[4])), nb::cast<std::uint8_t>(fields[5])};
  view.device = to_device(nb::cast<int>(fields[6]));
  const auto shape = nb::cast<nb::tuple>(fields[2]), strides = nb::cast<nb::tuple>(fields[3]);
  for (std::size_t a = 0; a < shape.size(); ++a) {
    view.shape.push_back(PyLong_AsLongLong(shape[a].ptr()));
    const std::int64_t bytes = PyLong_AsLongLong(strides[a].ptr());
    if (bytes % view.dtype.bytes != 0 && view.shape.back() > 1) {
      fail(call, what, " must have strides of whole elements on a GPU, but has ",
           nb::repr(strides).c_str());
    }
    view.strides.push_back(bytes / view.dtype.bytes);
  }
  return view;
}

/// Reads a DLPack capsule without consuming it, so that the capsule keeps the memory alive.
MutableArrayView view_capsule(nb::handle capsule) {
  const void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (!tensor) throw nb::python_error();
  return *static_cast<const nb::dlpack::dltensor*>(tensor);
}

}  // namespace

Operand import_operand(nb::handle argument, const char* call, const char* what, Access access) {
  Operand operand;
  operand.source = nb::borrow(argument);
  if (argument.type().is(array_hooks.ndarray) && view_numpy(argument, access, operand.view)) {
    operand.kind = nb::borrow(array_hooks.numpy_kind);
    return operand;
  }
  if (access == Access::kRead && (PyFloat_Check(argument.ptr()) ||
                                  (PyLong_CheckExact(argument.ptr()) && !needs_int64(argument)))) {
    if (!PyFloat_Check(argument.ptr())) operand.source = nb::float_(argument);
    operand.view = {&reinterpret_cast<PyFloatObject*>(operand.source.ptr())->ob_fval, {}};
    return operand;
  }

  if (access == Access::kRead && PyList_CheckExact(argument.ptr())) {
    if (nb::object packed = pack_floats(argument)) {
      operand.view = {reinterpret_cast<double*>(PyBytes_AS_STRING(packed.ptr())),
                      {PyList_GET_SIZE(argument.ptr())}};
      operand.source = std::move(packed);
      return operand;
    }
  }

  const auto described = nb::borrow<nb::tuple>(
      call_python(array_hooks.describe, argument, access == Access::kWrite, call, what));
  if (!described[0].is_none()) operand.kind = described[0];
  operand.source = described[1];
  operand.stream = to_stream(described[2]);
  if (nb::isinstance<nb::tuple>(operand.source)) {
    operand.view = view_fields(nb::borrow<nb::tuple>(operand.source), call, what);
  } else if (nb::isinstance<nb::capsule>(operand.source)) {
    operand.view = view_capsule(operand.source);
  } else if (nb::isinstance<Array>(operand.source)) {
    operand.view = nb::cast<const Array&>(operand.source).view();
  } else if (view_numpy(operand.source, access, operand.view)) {
    operand.is_stand_in = true;
  } else {
    fail(call, what, " must have at most ", kMaxArrayRank, " axes");
  }
  return operand;
}

Operand allocate_numpy(const Dims& shape, DType dtype) {
  const Dims strides = dense_strides(shape);
  nb::object array = call_python(array_hooks.empty, to_tuple(shape),
                                 dtype == kFloat32 ? array_hooks.float32 : array_hooks.float64);
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  void* const data = buffer.buf;
  PyBuffer_Release(&buffer);
  return {nb::borrow(array_hooks.numpy_kind), std::move(array), {data, dtype, shape, strides}};
}

std::shared_ptr<const void> share(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            if (!nb::is_alive()) return;
            const HeldGil held_gil;
            call_python(Py_DecRef, held);
          }};
}

nb::tuple to_tuple(const Dims& dims) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(dims.size()));
  if (!tuple.is_valid()) throw nb::python_error();
  for (int a = 0; a < dims.size(); ++a)
    PyTuple_SET_ITEM(tuple.ptr(), a, nb::int_(dims[a]).release().ptr());
  return tuple;
}

Stream to_stream(nb::handle address) {
  constexpr std::uintptr_t kLegacyDefault = 1;  // another name for the null stream
  const auto value = nb::cast<std::uintptr_t>(address);
  return value == kLegacyDefault
             ? nullptr
             : reinterpret_cast<Stream>(value);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace knotwork::python
