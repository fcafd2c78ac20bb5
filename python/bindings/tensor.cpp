#include "tensor.h"

#include <nanobind/ndarray.h>

#include "core/huge_pages.h"
#include "core/numbers.h"
#include "knotwork/gpu.h"
#include "shutdown.h"

namespace knotwork::python {

namespace {

/// DLPack's `DLPackExchangeAPI`, which starts this way in every version 1.x.
struct ExchangeTable {
  std::uint32_t major, minor;
  const void* unused[4];
  int (*view_of)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(int device_type, std::int32_t device, void** stream);
};

/// The parts of PyTorch that the fast path calls. They are never released.
struct Hooks {
  nb::handle torch, type, parameter_type, kind, empty_on_cpu, empty_on_gpu;
  nb::handle is_grad_enabled, is_watched;
  /// The names of attributes.
  nb::handle requires_grad, is_neg, storage_offset, untyped_storage, nbytes;
  const ExchangeTable* table = nullptr;
  /// PyTorch's objects for the dtypes met so far, by DLPack code and size.
  nb::handle dtypes[DType::kBool + 1][17];
} hooks;

bool exchange(nb::handle argument, Operand& operand) {
  nb::dlpack::dltensor tensor;
  void* stream = nullptr;
  const auto& [type, index] = tensor.device;
  if (hooks.table->view_of(argument.ptr(), &tensor) != 0 ||
      (type != nb::device::cpu::value &&
       (type != nb::device::cuda::value ||
        hooks.table->current_stream(type, index, &stream) != 0))) {
    PyErr_Clear();
    return false;
  }
  operand.kind = nb::borrow(hooks.kind);
  operand.source = nb::borrow(argument);
  operand.view = tensor;
  operand.stream = static_cast<Stream>(stream);
  return true;
}

/// Whether the storage has every element. It may have been freed or shrunk, and a wrapper's is
/// null.
bool is_stored(nb::handle tensor, const MutableArrayView& view) {
  const auto offset = nb::cast<std::int64_t>(tensor.attr(hooks.storage_offset)());
  if (!view.data || reinterpret_cast<std::intptr_t>(view.data) == offset * view.dtype.bytes)
    return false;
  std::int64_t last = offset;
  for (int a = 0; a < view.rank(); ++a) last += (view.shape[a] - 1) * view.strides[a];
  const nb::object storage = call_python(tensor.attr(hooks.untyped_storage));
  return (last + 1) * view.dtype.bytes <= nb::cast<std::int64_t>(storage.attr(hooks.nbytes)());
}

/// Views a tensor whose memory can be read as it is. Complex ones are left out, since they may be
/// lazily conjugated.
bool view_memory(nb::handle argument, Operand& operand) {
  const nb::handle type = argument.type();
  const MutableArrayView& view = operand.view;
  return hooks.table && (type.is(hooks.type) || type.is(hooks.parameter_type)) &&
         call_python(hooks.is_watched).is(Py_False) && exchange(argument, operand) &&
         is_number(view.dtype) && !view.dtype.is_complex() && is_stored(argument, view) &&
         call_python(argument.attr(hooks.is_neg)).is(Py_False);
}

bool requires_grad(nb::handle tensor) {
  return nb::getattr(tensor, hooks.requires_grad).is(Py_True);
}

/// How much of PyTorch must see a call, from least to most.
enum class Route : std::uint8_t { kDirect, kAutograd, kDispatcher };

/// The one test of whether a call may go round the dispatcher. If so, it views the tensor.
Route route_of(nb::handle argument, Operand& operand) {
  if (!view_memory(argument, operand)) return Route::kDispatcher;
  const bool is_recorded = requires_grad(argument) && hooks.is_grad_enabled().is(Py_True);
  return is_recorded ? Route::kAutograd : Route::kDirect;
}

const char* route_of_all(const nb::tuple& tensors) {
  Operand operand;
  Route route = Route::kDirect;
  for (const nb::handle tensor : tensors) route = std::max(route, route_of(tensor, operand));
  return route == Route::kDirect ? "direct" : route == Route::kAutograd ? "autograd" : "dispatcher";
}

/// The capsule and the allocators are None if this PyTorch lacks them.
void install(nb::object torch, nb::object kind, nb::object is_watched, nb::handle capsule,
             nb::object empty_on_cpu, nb::object empty_on_gpu) {
  hooks.type = nb::getattr(torch, "Tensor").release();
  hooks.parameter_type = nb::getattr(torch.attr("nn"), "Parameter").release();
  hooks.is_grad_enabled = nb::getattr(torch, "is_grad_enabled").release();
  hooks.is_watched = is_watched.release();
  hooks.torch = torch.release();
  hooks.kind = kind.release();
  hooks.empty_on_cpu = empty_on_cpu.release();
  hooks.empty_on_gpu = empty_on_gpu.release();
  hooks.requires_grad = PyUnicode_InternFromString("requires_grad");
  hooks.is_neg = PyUnicode_InternFromString("is_neg");
  hooks.storage_offset = PyUnicode_InternFromString("storage_offset");
  hooks.untyped_storage = PyUnicode_InternFromString("untyped_storage");
  hooks.nbytes = PyUnicode_InternFromString("nbytes");
  if (capsule.is_none()) return;
  const auto* table =
      static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (!table) throw nb::python_error();
  if (table->major == 1) hooks.table = table;
}

}  // namespace

bool is_tensor_kind(nb::handle kind) { return hooks.kind && kind.is(hooks.kind); }

nb::handle kind_of_parameter(nb::handle argument) {
  const bool is_tensor =
      hooks.type &&
      PyObject_TypeCheck(argument.ptr(), reinterpret_cast<PyTypeObject*>(hooks.type.ptr()));
  return is_tensor && requires_grad(argument) ? hooks.kind : nb::handle();
}

bool view_tensor(nb::handle argument, Operand& operand) {
  return route_of(argument, operand) == Route::kDirect;
}

bool allocate_tensor(nb::handle kind, const MutableArrayView& layout, Operand& result) {
  const bool on_gpu = layout.device.is_cuda();
  const nb::handle empty = on_gpu ? hooks.empty_on_gpu : hooks.empty_on_cpu;
  if (!hooks.table || !is_tensor_kind(kind) || empty.is_none() || !is_number(layout.dtype) ||
      (on_gpu && layout.device != current_cuda_device()))
    return false;
  nb::handle& dtype = hooks.dtypes[layout.dtype.kind][layout.dtype.bytes];
  if (!dtype) dtype = nb::getattr(hooks.torch, layout.dtype.name().c_str()).release();
  const nb::object tensor =
      call_python(empty, to_tuple(layout.shape), to_tuple(layout.strides), dtype);
  if (!exchange(tensor, result)) return false;
  // NumPy does the same. In small pages, most of a large call's time would be faults.
  if (!on_gpu) prefer_huge_pages(result.view.data, layout.size() * layout.dtype.bytes);
  return true;
}

void bind_tensor(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("install_tensor_hooks", install, any, any, any, any, any, any);
  module.def("route_of", route_of_all);
}

}  // namespace knotwork::python
