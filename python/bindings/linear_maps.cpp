// The sizes of a grid's tables, which a graph must know before it runs.
#include "knotwork/linear_maps.h"

#include "grid.h"

namespace knotwork::python {

namespace {

LinearMaps make_maps(const nb::list& axes, const InterpolatorOptions& options, nb::object host_kind,
                     bool is_for_plan) {
  const char* const name = is_for_plan ? "Plan" : "Interpolator";
  const ImportedGrid imported(axes, name);
  Call call(name, Placement{std::move(host_kind), Device::cpu()});
  const Grid& grid = imported.read(call);
  return call.run([&] {
    return LinearMaps(grid, options, KnotRule::kFitted, Device::cpu(), name, call.context());
  });
}

}  // namespace

void bind_linear_maps(nb::module_& module) {
  using Self = LinearMaps;
  nb::class_<Self>(module, "LinearMaps")
      .def_static("make", make_maps)
      .def_prop_ro("node_counts", [](const Self& self) { return to_tuple(self.node_counts()); })
      .def_prop_ro("coefficient_counts",
                   [](const Self& self) { return to_tuple(self.coefficient_counts()); })
      .def_prop_ro("continued_counts",
                   [](const Self& self) { return to_tuple(self.continued_counts()); })
      .def_prop_ro("needs_float64", &Self::needs_float64)
      .def_prop_ro("needs_fit", &Self::needs_fit);
}

}  // namespace knotwork::python
