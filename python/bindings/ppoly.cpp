#include "knotwork/ppoly.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "api/pieces.h"
#include "call.h"
#include "core/views.h"
#include "owned_array.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

/// The extrapolation rule and PPoly's axis come with each call, since Python code may change them.
template <typename Polynomial>
struct Bound {
  static constexpr const char* kCall = std::is_same_v<Polynomial, PPoly> ? "PPoly" : "NdPPoly";

  Polynomial polynomial;
  Home home;

  /// Runs `make(context)` to get another polynomial with the same home.
  template <typename Make>
  Bound derive(Make make) const {
    Call call(kCall, home);
    return {call.run([&] { return make(call.context()); }), home};
  }

  /// Runs `write(out, context)` to get an array of the value shape.
  template <typename Write>
  nb::object reduce(Write write) const {
    Call call(kCall, home);
    const Operand result = call.allocate(polynomial.value_shape(), polynomial.dtype());
    call.run([&] { write(result.view, call.context()); });
    return call.finish(result);
  }

  /// The coefficients and then the breakpoints, as writable views of the storage.
  nb::list arrays() const {
    const detail::Pieces& pieces = detail::PiecesAccess::of(polynomial);
    nb::list result;
    const auto add = [&](const ArrayView& view) {
      const MutableArrayView writable(const_cast<void*>(view.data), view.dtype, view.shape,
                                      view.strides, view.device);
      result.append(home.kind.attr("wrap")(OwnedArray{pieces.storage, writable}));
    };
    add(pieces.coefficients);
    for (const ArrayView& x : pieces.breakpoints) add(x);
    return result;
  }
};

/// Runs `make(c, x, owner, context)` on the arrays of a constructor.
template <typename Polynomial, typename Make>
Bound<Polynomial> construct(nb::handle c, const nb::tuple& x, Make make) {
  const char* name = Bound<Polynomial>::kCall;
  const Operand coefficients = import_operand(c, name, "c");
  std::vector<Operand> axes;
  nb::list sources;
  sources.append(coefficients.source);
  for (const nb::handle axis : x)
    sources.append(axes.emplace_back(import_operand(axis, name, "x")).source);

  const Home home = Home::of(coefficients, axes);
  Call call(name, home);
  const ArrayView view = call.read(coefficients);
  std::vector<ArrayView> breakpoints;
  breakpoints.reserve(axes.size());
  for (const Operand& axis : axes) breakpoints.push_back(call.read_in_place(axis));
  const auto owner = share(sources);
  return {call.run([&] { return make(view, breakpoints, owner, call.context()); }), home};
}

/// With `borrow`, the arrays are neither checked nor copied.
PPolyOptions options_for(bool borrow, const std::shared_ptr<const void>& owner) {
  return {.copy = !borrow, .check = !borrow, .owner = owner};
}

/// The array itself if a polynomial can borrow it, else a copy that it can. `like` is None for
/// coefficients, and the coefficients for breakpoints.
nb::object make_borrowable(nb::handle array, nb::handle like) {
  const bool is_axis = !like.is_none();
  const Operand operand = import_operand(array, "PPoly", is_axis ? "x" : "c");
  const ArrayView given = operand.view;
  Home home = Home::of(operand, {});
  if (is_axis && !given.device.is_cuda()) home = Home::of(import_operand(like, "PPoly", "c"), {});
  const DType dtype = detail::piece_dtype(given.dtype);
  if (operand.kind && !operand.is_stand_in && given.dtype == dtype && given.device == home.device &&
      (!is_axis || is_dense(given))) {
    return nb::borrow(array);
  }
  Call call("PPoly", home);
  call.read_in_place(operand);
  const Operand result = call.allocate_at_home(given.shape, dtype);
  call.run([&] { copy(given, result.view, call.context()); });
  return call.finish(result);
}

template <typename Polynomial>
nb::class_<Bound<Polynomial>> bind_common(nb::module_& module) {
  using Self = Bound<Polynomial>;
  return nb::class_<Self>(module, Self::kCall)
      .def("arrays", &Self::arrays)
      .def_prop_ro("kind", [](const Self& self) { return self.home.kind; })
      .def_prop_ro("device", [](const Self& self) { return to_index(self.home.device); })
      .def_prop_ro("value_shape",
                   [](const Self& self) { return to_tuple(self.polynomial.value_shape()); });
}

void bind_nd(nb::module_& module) {
  using Self = Bound<NdPPoly>;
  const auto make = [](nb::handle c, const nb::tuple& x, bool borrow) {
    return construct<NdPPoly>(
        c, x, [&](auto& coefficients, auto& breakpoints, auto& owner, auto context) {
          return NdPPoly(coefficients, breakpoints, options_for(borrow, owner), context);
        });
  };
  const auto evaluate = [](const Self& self, nb::handle x, nb::handle nu, Extrapolate rule) {
    Call call(Self::kCall, self.home);
    const NdPPoly polynomial = self.polynomial.with_extrapolate(rule);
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
      return anti ? self.polynomial.antiderivative(orders, context)
                  : self.polynomial.derivative(orders, context);
    });
  };
  const auto integrate = [](const Self& self, const std::vector<std::pair<double, double>>& ranges,
                            Extrapolate rule) {
    return self.reduce([&](const MutableArrayView& out, const Context& context) {
      self.polynomial.with_extrapolate(rule).integrate(ranges, out, context);
    });
  };
  const auto integrate_1d = [](const Self& self, double a, double b, nb::handle position,
                               Extrapolate rule) {
    const int axis = to_int(position, Self::kCall, "axis");
    return self.derive([&](const Context& context) {
      return self.polynomial.with_extrapolate(rule).integrate_1d(a, b, axis, context);
    });
  };
  bind_common<NdPPoly>(module)
      .def_prop_ro("rank", [](const Self& self) { return self.polynomial.rank(); })
      .def_static("make", make, "c"_a.none(), "x"_a, "borrow"_a)
      .def("evaluate", evaluate, "x"_a.none(), "nu"_a.none(), "rule"_a)
      .def("derivative", derivative)
      .def("integrate", integrate)
      .def("integrate_1d", integrate_1d);
}

void bind_1d(nb::module_& module) {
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
  const auto evaluate = [](const Self& self, nb::handle argument, nb::handle order,
                           Extrapolate rule, nb::handle axis) {
    const int nu = to_int(order, Self::kCall, "nu");
    Call call(Self::kCall, self.home);
    const PPoly polynomial =
        self.polynomial.with_extrapolate(rule).with_axis(to_int(axis, Self::kCall, "axis"));
    const ArrayView x = call.read(argument, "x");
    const Operand result = call.allocate(polynomial.result_shape(x), polynomial.dtype());
    call.run(result.view.size(),
             [&] { polynomial.derivative_at(x, nu, result.view, call.context()); });
    return call.finish(result);
  };
  const auto derivative = [](const Self& self, nb::handle order) {
    const int nu = to_int(order, Self::kCall, "nu");
    return self.derive(
        [&](const Context& context) { return self.polynomial.derivative(nu, context); });
  };
  const auto integrate = [](const Self& self, double a, double b, Extrapolate rule) {
    return self.reduce([&](const MutableArrayView& out, const Context& context) {
      self.polynomial.with_extrapolate(rule).integrate(a, b, out, context);
    });
  };
  const auto extend = [](const Self& self, nb::handle c, nb::handle x) {
    Call call(Self::kCall, self.home);
    const ArrayView coefficients = call.read(c, "c"),
                    breakpoints = call.read_in_place(call.import(x, "x"));
    return Self{
        call.run([&] { return self.polynomial.extend(coefficients, breakpoints, call.context()); }),
        self.home};
  };
  const auto solve = [](const Self& self, double y, bool discontinuity, Extrapolate rule) {
    Call call(Self::kCall, self.home);
    return call.run([&] {
      return self.polynomial.with_extrapolate(rule).solve(y, {discontinuity}, call.context());
    });
  };
  bind_common<PPoly>(module)
      .def_static("make", make, "c"_a.none(), "x"_a, "borrow"_a, "axis"_a = 0)
      .def_static("from_spline", from_spline)
      .def_static("from_bernstein", from_bernstein)
      .def("evaluate", evaluate, "x"_a.none(), "nu"_a, "rule"_a, "axis"_a)
      .def("derivative", derivative)
      .def("integrate", integrate)
      .def("extend", extend)
      .def("solve", solve);
}

}  // namespace

void bind_ppoly(nb::module_& module) {
  nb::enum_<Extrapolate>(module, "Extrapolate")
      .value("extend", Extrapolate::kExtend)
      .value("nan", Extrapolate::kNaN)
      .value("periodic", Extrapolate::kPeriodic);
  module.def("make_borrowable", make_borrowable, "array"_a.none(), "like"_a.none());
  bind_nd(module);
  bind_1d(module);
}

}  // namespace knotwork::python
