#include "bound_function.h"
#include "core/views.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

void bind_nd_bspline(nb::module_& module) {
  using Self = Bound<NdBSpline>;
  const auto make = [](nb::handle c, const nb::tuple& t, bool borrow, nb::handle k) {
    Orders degrees;
    for_each_item(k, static_cast<int>(t.size()),
                  [&](nb::handle degree) { degrees.push_back(to_int(degree, Self::kCall, "k")); });
    return construct<NdBSpline>(
        c, t, [&](auto& coefficients, auto& knots, auto& owner, auto context) {
          return NdBSpline(knots, coefficients, degrees, options_for(borrow, owner), context);
        });
  };
  const auto evaluate = [](const Self& self, nb::handle xi, nb::handle nu, Extrapolate rule) {
    Call call(Self::kCall, self.placement);
    const NdBSpline spline = self.function.with_extrapolate(rule);
    const Points points = call.read(xi, "xi");
    const Orders orders = to_orders(nu, spline.rank(), Self::kCall);
    const Operand result = call.allocate(spline.result_shape(points), spline.dtype());
    call.run(result.view.size(),
             [&] { spline.derivative_at(points, orders, result.view, call.context()); });
    return call.finish(result);
  };
  const auto derivative = [](const Self& self, nb::handle nu) {
    const Orders orders = to_orders(nu, 0, Self::kCall);
    return self.derive(
        [&](const Context& context) { return self.function.derivative(orders, context); });
  };
  bind_common<NdBSpline>(module)
      .def_prop_ro("degrees", [](const Self& self) { return to_tuple(self.function.degrees()); })
      .def_static("make", make, "c"_a.none(), "t"_a, "borrow"_a, "k"_a.none())
      .def("evaluate", evaluate, "xi"_a.none(), "nu"_a.none(), "rule"_a)
      .def("derivative", derivative, "nu"_a.none());
}

void bind_1d_bspline(nb::module_& module) {
  using Self = Bound<BSpline>;
  const auto make = [](nb::handle c, const nb::tuple& t, bool borrow, nb::handle k,
                       nb::handle position) {
    const int degree = to_int(k, Self::kCall, "k"), wanted = to_int(position, Self::kCall, "axis");
    return construct<BSpline>(c, t, [&](auto& given, auto& knots, auto& owner, auto context) {
      const int axis = checked_axis(Self::kCall, wanted, given.rank());
      return BSpline(knots[0], rotate_axes(given, 0, axis, axis + 1), degree,
                     options_for(borrow, owner), context)
          .with_axis(axis);
    });
  };
  const auto basis_element = [](nb::handle t) {
    const Operand operand = import_operand(t, Self::kCall, "t");
    const Placement placement = Placement::of(operand, {});
    Call call(Self::kCall, placement);
    const ArrayView knots = call.read(operand);
    return Self{call.run([&] { return BSpline::basis_element(knots, call.context()); }), placement};
  };
  const auto from_power_basis = [](const Bound<PPoly>& cubic, CubicKnots rule) {
    Call call(Self::kCall, cubic.placement);
    return Self{
        call.run([&] { return BSpline::from_power_basis(cubic.function, rule, call.context()); }),
        cubic.placement.of_copy()};
  };
  const auto insert_knot = [](const Self& self, double x, nb::handle m, Extrapolate rule) {
    const int count = to_int(m, Self::kCall, "m");
    return self.derive([&](const Context& context) {
      return self.function.with_extrapolate(rule).insert_knot(x, count, context);
    });
  };
  bind_one_variable<BSpline>(module)
      .def_prop_ro("degree", [](const Self& self) { return self.function.degree(); })
      .def_static("make", make, "c"_a.none(), "t"_a, "borrow"_a, "k"_a.none(), "axis"_a.none() = 0)
      .def_static("basis_element", basis_element, "t"_a.none())
      .def_static("from_power_basis", from_power_basis)
      .def("insert_knot", insert_knot, "x"_a, "m"_a.none(), "rule"_a);
}

}  // namespace

void bind_bspline(nb::module_& module) {
  bind_nd_bspline(module);
  bind_1d_bspline(module);
}

}  // namespace knotwork::python
