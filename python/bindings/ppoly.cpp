#include "knotwork/ppoly.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bound_function.h"
#include "core/views.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

/// The array itself if a polynomial or a B-spline can borrow it, else a copy that it can. `like` is
/// None for coefficients, and the coefficients for breakpoints or knots.
nb::object make_borrowable(nb::handle array, nb::handle like, const char* name, const char* what) {
  const bool is_axis = !like.is_none();
  const Operand operand = import_operand(array, name, what);
  const ArrayView given = operand.view;
  Placement placement = Placement::of(operand, {});
  if (is_axis && !given.device.is_cuda())
    placement = Placement::of(import_operand(like, name, "c"), {});
  const DType dtype = widened(given.dtype);
  if (operand.kind && !operand.is_stand_in && given.dtype == dtype &&
      given.device == placement.device && (!is_axis || is_dense(given))) {
    return nb::borrow(array);
  }
  Call call(name, placement);
  call.read_in_place(operand);
  const Operand result = call.allocate_as_own(given.shape, dtype);
  call.run([&] { copy(given, result.view, call.context()); });
  return call.finish(result);
}

void bind_nd_ppoly(nb::module_& module) {
  using Self = Bound<NdPPoly>;
  const auto make = [](nb::handle c, const nb::tuple& x, bool borrow) {
    return construct<NdPPoly>(
        c, x, [&](auto& coefficients, auto& breakpoints, auto& owner, auto context) {
          return NdPPoly(coefficients, breakpoints, options_for(borrow, owner), context);
        });
  };
  const auto evaluate = [](const Self& self, nb::handle x, nb::handle nu, Extrapolate rule) {
    Call call(Self::kCall, self.placement);
    const NdPPoly polynomial = self.function.with_extrapolate(rule);
    const Points points = call.read_points(x);
    const Orders orders = to_orders(nu, polynomial.rank(), Self::kCall);
    const Operand result = call.allocate(polynomial.result_shape(points), polynomial.dtype());
    call.run(result.view.size(),
             [&] { polynomial.derivative_at(points, orders, result.view, call.context()); });
    return call.finish(result);
  };
  const auto derivative = [](const Self& self, nb::handle nu, bool anti) {
    const Orders orders = to_orders(nu, 0, Self::kCall);
    return self.derive([&](const Context& context) {
      return anti ? self.function.antiderivative(orders, context)
                  : self.function.derivative(orders, context);
    });
  };
  const auto integrate = [](const Self& self, const std::vector<std::pair<double, double>>& ranges,
                            Extrapolate rule) {
    return self.reduce([&](const MutableArrayView& out, const Context& context) {
      self.function.with_extrapolate(rule).integrate(ranges, out, context);
    });
  };
  const auto integrate_1d = [](const Self& self, double a, double b, nb::handle position,
                               Extrapolate rule) {
    const int axis = to_int(position, Self::kCall, "axis");
    return self.derive([&](const Context& context) {
      return self.function.with_extrapolate(rule).integrate_1d(a, b, axis, context);
    });
  };
  bind_common<NdPPoly>(module)
      .def_prop_ro("rank", [](const Self& self) { return self.function.rank(); })
      .def_static("make", make, "c"_a.none(), "x"_a, "borrow"_a)
      .def("evaluate", evaluate, "x"_a.none(), "nu"_a.none(), "rule"_a)
      .def("derivative", derivative)
      .def("integrate", integrate)
      .def("integrate_1d", integrate_1d);
}

void bind_1d_ppoly(nb::module_& module) {
  using Self = Bound<PPoly>;
  const auto make = [](nb::handle c, const nb::tuple& x, bool borrow, nb::handle position) {
    const int axis = to_int(position, Self::kCall, "axis");
    return construct<PPoly>(c, x, [&](auto& given, auto& breakpoints, auto& owner, auto context) {
      if (given.rank() >= 2 && (axis < 0 || axis > given.rank() - 2)) {
        fail(Self::kCall, "axis must be 0 to ", given.rank() - 2, ", but is ", axis);
      }
      const ArrayView coefficients =
          given.rank() < 2 ? given : rotate_axes(given, 0, axis, axis + 2);
      return PPoly(coefficients, breakpoints[0], options_for(borrow, owner), context);
    });
  };
  const auto from_spline = [](nb::handle t, nb::handle c, nb::handle k) {
    const int degree = to_int(k, Self::kCall, "k");
    return construct<PPoly>(c, nb::make_tuple(t),
                            [&](auto& coefficients, auto& knots, auto&, auto context) {
                              return PPoly::from_spline(knots[0], coefficients, degree, context);
                            });
  };
  const auto from_bernstein = [](nb::handle c, nb::handle x) {
    return construct<PPoly>(
        c, nb::make_tuple(x), [](auto& coefficients, auto& breakpoints, auto&, auto context) {
          return PPoly::from_bernstein_basis(coefficients, breakpoints[0], context);
        });
  };
  const auto extend = [](const Self& self, nb::handle c, nb::handle x) {
    Call call(Self::kCall, self.placement);
    const ArrayView coefficients = call.read(c, "c"),
                    breakpoints = call.read_in_place(call.import(x, "x"));
    return Self{
        call.run([&] { return self.function.extend(coefficients, breakpoints, call.context()); }),
        self.placement.of_copy()};
  };
  const auto solve = [](const Self& self, double y, bool discontinuity, Extrapolate rule) {
    Call call(Self::kCall, self.placement);
    return call.run([&] {
      return self.function.with_extrapolate(rule).solve(y, {discontinuity}, call.context());
    });
  };
  bind_one_variable<PPoly>(module)
      .def_static("make", make, "c"_a.none(), "x"_a, "borrow"_a, "axis"_a = 0)
      .def_static("from_spline", from_spline)
      .def_static("from_bernstein", from_bernstein)
      .def("extend", extend)
      .def("solve", solve);
}

}  // namespace

void bind_ppoly(nb::module_& module) {
  module.def("make_borrowable", make_borrowable, "array"_a.none(), "like"_a.none(), "call"_a,
             "what"_a);
  bind_nd_ppoly(module);
  bind_1d_ppoly(module);
}

}  // namespace knotwork::python
