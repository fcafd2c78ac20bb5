// The library's own memory, on its way to an array library.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "call.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

template <typename... Framework>
nb::ndarray<Framework...> as_ndarray(const Array& array) {
  const MutableArrayView& view = array.view();
  const std::vector<std::size_t> shape(view.shape.begin(), view.shape.end());
  return {view.data,
          shape.size(),
          shape.data(),
          nb::find(array),
          view.strides.begin(),
          {view.dtype.kind, static_cast<std::uint8_t>(8 * view.dtype.bytes), 1},
          view.device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value,
          view.device.index()};
}

/// Readies the array for the consumer's stream, and returns its address.
std::uintptr_t lend(const Array& array, nb::handle stream) {
  return reinterpret_cast<std::uintptr_t>(array.lend({to_stream(stream)}).data);
}

/// A copy of any array, of the given kind and on the given device.
nb::object move(nb::handle array, nb::object kind, int device, const char* name, const char* what) {
  const Operand source = import_operand(array, name, what);
  Call call(name, {std::move(kind), to_device(device)});
  const ArrayView view = call.read_in_place(source);
  const Operand result = call.allocate_as_own(view.shape, view.dtype);
  call.run(view.size(), [&] { copy(view, result.view, call.context()); });
  return call.finish(result);
}

/// The kind and the device of an object that is made from these arrays.
nb::tuple placement_of(const nb::tuple& arrays, const char* call, const char* what) {
  std::vector<Operand> operands;
  for (const nb::handle array : arrays) operands.push_back(import_operand(array, call, what));
  const Placement placement = Placement::among(operands);
  return nb::make_tuple(placement.kind, to_index(placement.device));
}

}  // namespace

void bind_owned_array(nb::module_& module) {
  nb::class_<Array>(module, "OwnedArray")
      .def_prop_ro("shape", [](const Array& self) { return to_tuple(self.view().shape); })
      .def_prop_ro("strides", [](const Array& self) { return to_tuple(self.view().strides); })
      .def_prop_ro("dtype", [](const Array& self) { return self.view().dtype.name(); })
      .def_prop_ro("device", [](const Array& self) { return to_index(self.view().device); })
      .def("lend", lend)
      .def("capsule", as_ndarray<>, nb::rv_policy::reference)
      .def("numpy", as_ndarray<nb::numpy>, nb::rv_policy::reference);
  module.def("move", move, "array"_a.none(), "kind"_a, "device"_a, "call"_a = "knotwork",
             "what"_a = "the array");
  module.def("placement_of", placement_of);
  module.def("install_array_hooks", [](nb::object describe, nb::object numpy_kind) {
    const nb::object numpy = nb::module_::import_("numpy"), dtype = numpy.attr("dtype");
    array_hooks = {describe.release(),         nb::getattr(numpy, "ndarray").release(),
                   numpy_kind.release(),       nb::getattr(numpy, "empty").release(),
                   dtype("float32").release(), dtype("float64").release()};
  });
}

}  // namespace knotwork::python
