// Hooks for `knotwork._autograd`, which knows the shape of each result and supplies it.
#include "api/spline_basis.h"

#include "api/change_of_basis.h"
#include "grid.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

struct BoundBasis {
  SplineBasis basis;
  Home home;

  const char* name() const { return basis.space().call.data(); }

  static MutableArrayView written(Call& call, nb::handle out) {
    return call.output(out, {}, {}).view;
  }

  template <auto Map>
  void map(nb::handle argument, nb::handle out) const {
    Call call(name(), home);
    const ArrayView given = call.read(argument, "an array");
    const MutableArrayView result = written(call, out);
    call.run([&] { (basis.*Map)(given, result, call.context()); });
  }

  template <auto Map>
  void map_on_grid(nb::handle argument, const nb::list& axes, nb::handle out) const {
    Call call(name(), home);
    const ArrayView given = call.read(argument, "an array");
    const auto targets = read_targets(call, axes);
    const MutableArrayView result = written(call, out);
    call.run([&] { (basis.*Map)(given, targets, result, call.context()); });
  }

  void sample(nb::handle argument, const nb::tuple& coordinates, nb::handle nu, nb::handle out,
              nb::handle gradient) const {
    Call call(name(), home);
    const ArrayView coefficients = call.read(argument, "coefficients");
    const Points points = call.read_points(coordinates);
    const Orders orders = to_orders(nu, basis.space().rank(), name());
    const MutableArrayView value = written(call, out);
    const MutableArrayView slopes = gradient.is_none() ? value : written(call, gradient);
    const MutableArrayView* const wanted = gradient.is_none() ? nullptr : &slopes;
    call.run([&] { basis.sample(coefficients, points, orders, value, wanted, call.context()); });
  }

  void splat(nb::handle argument, const nb::tuple& coordinates, nb::handle nu,
             nb::handle out) const {
    Call call(name(), home);
    const ArrayView cotangent = call.read(argument, "the cotangent");
    const Points points = call.read_points(coordinates);
    const Orders orders = to_orders(nu, basis.space().rank(), name());
    const MutableArrayView sums = written(call, out);
    call.run([&] { basis.splat(cotangent, points, orders, sums, call.context()); });
  }
};

BoundBasis make_basis(const nb::list& axes, const InterpolatorOptions& options, KnotRule rule,
                      nb::object kind, int device, bool is_for_plan) {
  const char* const name = is_for_plan ? "Plan" : "Interpolator";
  const ImportedGrid imported(axes, name);
  const Home home{std::move(kind), to_device(device)};
  Call call(name, home);
  const Grid& grid = imported.read(call);
  return {
      call.run([&] { return SplineBasis(name, grid, options, rule, home.device, call.context()); }),
      home};
}

}  // namespace

void bind_spline_basis(nb::module_& module) {
  module.def(
      "to_orders",
      [](nb::handle nu, int rank, const char* call) {
        Dims orders;
        for (const int order : to_orders(nu, rank, call)) orders.push_back(order);
        return to_tuple(orders);
      },
      "nu"_a.none(), "rank"_a, "call"_a);
  using Self = BoundBasis;
  nb::class_<Self>(module, "SplineBasis")
      .def_static("make", make_basis)
      .def("fit", &Self::map<&SplineBasis::fit>)
      .def("fit_transposed", &Self::map<&SplineBasis::fit_transposed>)
      .def("continue_knots", &Self::map<&SplineBasis::continue_knots>)
      .def("continue_knots_transposed", &Self::map<&SplineBasis::continue_knots_transposed>)
      .def("sample", &Self::sample, "coefficients"_a, "points"_a, "nu"_a.none(), "out"_a,
           "gradient"_a.none())
      .def("splat", &Self::splat)
      .def("on_grid", &Self::map_on_grid<&SplineBasis::on_grid>)
      .def("on_grid_transposed", &Self::map_on_grid<&SplineBasis::on_grid_transposed>)
      .def_prop_ro(
          "node_counts",
          [](const Self& self) { return to_tuple(self.basis.space().extents(Given::kValues)); })
      .def_prop_ro("needs_float64",
                   [](const Self& self) { return self.basis.space().is_too_fine_for_float32(); })
      .def_prop_ro("needs_fit", [](const Self& self) { return self.basis.space().needs_fit(); })
      .def_prop_ro("continued_extents",
                   [](const Self& self) { return to_tuple(continued_extents(self.basis.space())); })
      .def_prop_ro("extents", [](const Self& self) {
        return to_tuple(self.basis.space().extents(Given::kCoefficients));
      });
}

}  // namespace knotwork::python
