#include "knotwork/runtime.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "call.h"
#include "knotwork/gpu.h"

namespace knotwork::python {

void bind_runtime(nb::module_& module) {
  module.def("version", version);
  module.def("configuration", configuration);
  module.def("cuda_device_count", cuda_device_count);
  module.def("current_cuda_device", [] { return current_cuda_device().index(); });
  module.def("device_of", [](const nb::int_& address) {
    return device_of(PyLong_AsVoidPtr(address.ptr())).index();
  });
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads);
  module.def("kernel_names", [](int device) { return kernel_names(to_device(device)); });
  set_memory_reclaimer([](int device) {
    const HeldGil held_gil;
    call_python(nb::module_::import_("knotwork._arrays").attr("free_idle_memory"), device);
  });
  module.def("kernel_launches", [](int device) {
    const nb::dict launches;
    for (const auto& [engine, name, count] : kernel_records(to_device(device)))
      launches[nb::make_tuple(engine, name)] = count;
    return launches;
  });
  module.def("exchange_strategy", [](const std::string& name) {
    check_strategy("strategy", name);
    return std::exchange(current_strategy(), name);
  });
}

}  // namespace knotwork::python
