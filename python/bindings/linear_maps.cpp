// Hooks for `knotwork._torch`, which knows the shape of each result, and supplies that or the
// result itself.
#include "knotwork/linear_maps.h"

#include "grid.h"

namespace knotwork::python {

namespace {

struct BoundMaps {
  LinearMaps maps;
  Placement placement;
  const char* name;

  static MutableArrayView written(Call& call, nb::handle out) {
    return call.output(out, {}, {}).view;
  }

  template <auto Map>
  void map(nb::handle argument, nb::handle out) const {
    Call call(name, placement);
    const ArrayView given = call.read(argument, "an array");
    const MutableArrayView result = written(call, out);
    call.run([&] { (maps.*Map)(given, result, call.context()); });
  }

  template <auto Map>
  void map_on_grid(nb::handle argument, const nb::list& axes, nb::handle out) const {
    Call call(name, placement);
    const ArrayView given = call.read(argument, "an array");
    const auto targets = read_targets(call, axes);
    const MutableArrayView result = written(call, out);
    call.run([&] { (maps.*Map)(given, targets, result, call.context()); });
  }

  template <auto Map>
  nb::object map_at_points(nb::handle argument, const nb::tuple& coordinates, nb::handle nu,
                           nb::handle shape) const {
    Call call(name, placement);
    const ArrayView given = call.read(argument, "an array");
    const Points points = call.read_points(coordinates);
    const Orders orders = to_orders(nu, maps.rank(), name);
    const Operand result =
        call.allocate_as_own(to_dims(shape, name, "shape"), working_dtype(given.dtype));
    call.run([&] { (maps.*Map)(given, points, orders, result.view, call.context()); });
    return call.finish(result);
  }

  void value_and_gradient(nb::handle argument, const nb::tuple& coordinates, nb::handle out,
                          nb::handle gradient) const {
    Call call(name, placement);
    const ArrayView coefficients = call.read(argument, "coefficients");
    const Points points = call.read_points(coordinates);
    const MutableArrayView value = written(call, out), slopes = written(call, gradient);
    call.run([&] { maps.value_and_gradient(coefficients, points, value, slopes, call.context()); });
  }
};

BoundMaps make_maps(const nb::list& axes, const InterpolatorOptions& options, KnotRule rule,
                    nb::object kind, int device, bool is_for_plan) {
  const char* const name = is_for_plan ? "Plan" : "Interpolator";
  const ImportedGrid imported(axes, name);
  const Placement placement{std::move(kind), to_device(device)};
  Call call(name, placement);
  const Grid& grid = imported.read(call);
  return {call.run([&] {
            return LinearMaps(grid, options, rule, placement.device, name, call.context());
          }),
          placement, name};
}

}  // namespace

void bind_linear_maps(nb::module_& module) {
  using Self = BoundMaps;
  nb::class_<Self>(module, "LinearMaps")
      .def_static("make", make_maps)
      .def("fit", &Self::map<&LinearMaps::fit>)
      .def("fit_transposed", &Self::map<&LinearMaps::fit_transposed>)
      .def("continue_knots", &Self::map<&LinearMaps::continue_knots>)
      .def("continue_knots_transposed", &Self::map<&LinearMaps::continue_knots_transposed>)
      .def("sample", &Self::map_at_points<&LinearMaps::sample>)
      .def("splat", &Self::map_at_points<&LinearMaps::splat>)
      .def("value_and_gradient", &Self::value_and_gradient)
      .def("on_grid", &Self::map_on_grid<&LinearMaps::on_grid>)
      .def("on_grid_transposed", &Self::map_on_grid<&LinearMaps::on_grid_transposed>)
      .def_prop_ro("node_counts",
                   [](const Self& self) { return to_tuple(self.maps.node_counts()); })
      .def_prop_ro("coefficient_counts",
                   [](const Self& self) { return to_tuple(self.maps.coefficient_counts()); })
      .def_prop_ro("continued_counts",
                   [](const Self& self) { return to_tuple(self.maps.continued_counts()); })
      .def_prop_ro("needs_float64", [](const Self& self) { return self.maps.needs_float64(); })
      .def_prop_ro("needs_fit", [](const Self& self) { return self.maps.needs_fit(); });
}

}  // namespace knotwork::python
