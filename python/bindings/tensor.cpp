#include "tensor.h"

#include <nanobind/ndarray.h>

#include "api/queue.h"
#include "core/huge_pages.h"

namespace knotwork::python {

namespace {

/// DLPack's `DLPackExchangeAPI`, which starts this way in every version 1.x.
struct ExchangeTable {
  std::uint32_t major, minor;
  const void* unused[4];
  int (*view_of)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(int device_type, std::int32_t device, void** stream);
};

/// Never released.
struct Hooks {
  nb::handle torch, type, parameter_type, kind, empty_on_cpu, empty_on_gpu;
  nb::handle is_grad_enabled, requires_grad, is_neg;
  /// The globals of `torch.autograd.forward_ad`, and the one that is negative unless it is in use.
  nb::handle forward_ad, current_level;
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

/// Whether any tensor might carry a tangent.
bool is_in_forward_mode() {
  PyObject* const level = PyDict_GetItem(hooks.forward_ad.ptr(), hooks.current_level.ptr());
  return !level || PyLong_AsLong(level) >= 0;
}

/// Whether its memory holds its numbers. A complex one may be lazily conjugated, and wrappers have
/// no data.
bool view_memory(nb::handle argument, Operand& operand) {
  const nb::handle type = argument.type();
  return (type.is(hooks.type) || type.is(hooks.parameter_type)) && !is_in_forward_mode() &&
         exchange(argument, operand) && operand.view.data && !operand.view.dtype.is_complex() &&
         argument.attr(hooks.is_neg)().is(Py_False);
}

bool is_recorded(nb::handle tensor) {
  return nb::getattr(tensor, hooks.requires_grad).is(Py_True) &&
         hooks.is_grad_enabled().is(Py_True);
}

/// What an operator on these tensors needs: "nothing", "autograd" or the "dispatcher".
const char* needs_of(const nb::tuple& tensors) {
  Operand operand;
  if (!std::all_of(tensors.begin(), tensors.end(),
                   [&](nb::handle tensor) { return view_memory(tensor, operand); })) {
    return "dispatcher";
  }
  return std::any_of(tensors.begin(), tensors.end(), is_recorded) ? "autograd" : "nothing";
}

void install(nb::object torch, nb::object kind, nb::handle capsule, nb::object empty_on_cpu,
             nb::object empty_on_gpu) {
  const auto* table =
      static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (!table) throw nb::python_error();
  if (table->major != 1) return;
  hooks.type = nb::getattr(torch, "Tensor").release();
  hooks.parameter_type = nb::getattr(torch.attr("nn"), "Parameter").release();
  hooks.is_grad_enabled = nb::getattr(torch, "is_grad_enabled").release();
  hooks.forward_ad = nb::getattr(torch.attr("autograd").attr("forward_ad"), "__dict__").release();
  hooks.current_level = PyUnicode_InternFromString("_current_level");
  hooks.torch = torch.release();
  hooks.kind = kind.release();
  hooks.empty_on_cpu = empty_on_cpu.release();
  hooks.empty_on_gpu = empty_on_gpu.release();
  hooks.requires_grad = PyUnicode_InternFromString("requires_grad");
  hooks.is_neg = PyUnicode_InternFromString("is_neg");
  hooks.table = table;
}

}  // namespace

bool is_tensor_kind(nb::handle kind) { return hooks.table && kind.is(hooks.kind); }

bool view_tensor(nb::handle argument, Operand& operand) {
  return view_memory(argument, operand) && !is_recorded(argument);
}

bool allocate_tensor(nb::handle kind, const MutableArrayView& layout, Operand& result) {
  const bool on_gpu = layout.device.is_cuda();
  if (!is_tensor_kind(kind) || !is_number(layout.dtype) ||
      (on_gpu && layout.device != current_cuda_device()))
    return false;
  nb::handle& dtype = hooks.dtypes[layout.dtype.kind][layout.dtype.bytes];
  if (!dtype) dtype = nb::getattr(hooks.torch, layout.dtype.name().c_str()).release();
  const nb::object tensor = (on_gpu ? hooks.empty_on_gpu : hooks.empty_on_cpu)(
      to_tuple(layout.shape), to_tuple(layout.strides), dtype);
  if (!exchange(tensor, result)) return false;
  // NumPy does the same. In small pages, most of a large call's time would be faults.
  if (!on_gpu) prefer_huge_pages(result.view.data, layout.size() * layout.dtype.bytes);
  return true;
}

void bind_tensor(nb::module_& module) {
  module.def("install_tensor_hooks", install);
  module.def("needs_of_tensors", needs_of);
}

}  // namespace knotwork::python
