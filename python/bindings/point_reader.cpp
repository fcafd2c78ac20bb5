#include <nanobind/stl/string.h>

#include "call.h"
#include "knotwork/jit.h"

namespace knotwork::python {

void bind_point_reader(nb::module_& module) {
  nb::class_<PointReader>(module, "PointReader")
      .def_prop_ro(
          "address",
          [](const PointReader& self) { return reinterpret_cast<std::intptr_t>(self.address()); })
      .def_prop_ro("dtype", [](const PointReader& self) { return self.dtype().name(); })
      .def_prop_ro("field_shape",
                   [](const PointReader& self) { return to_tuple(self.field_shape()); })
      .def("epoch", &PointReader::epoch)
      .def_static("entry_points", [] { return addresses_of(PointReader::entry_points()); });
}

}  // namespace knotwork::python
