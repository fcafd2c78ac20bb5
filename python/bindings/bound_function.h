#pragma once

#include <vector>

#include "call.h"
#include "knotwork/bspline.h"

// What the bindings of piecewise polynomials and of B-splines share.
namespace knotwork::python {

template <typename Function>
inline constexpr const char* kName = nullptr;
template <>
inline constexpr const char* kName<PPoly> = "PPoly";
template <>
inline constexpr const char* kName<NdPPoly> = "NdPPoly";
template <>
inline constexpr const char* kName<BSpline> = "BSpline";
template <>
inline constexpr const char* kName<NdBSpline> = "NdBSpline";

/// A polynomial or B-spline as Python holds it. The extrapolation rule and the axis come with each
/// call, since Python code may change them.
template <typename Function>
struct Bound {
  static constexpr const char* kCall = kName<Function>;

  Function function;
  Placement placement;

  /// Runs `make(context)` to get another function with the same placement.
  template <typename Make>
  Bound derive(Make make) const {
    Call call(kCall, placement);
    return {call.run([&] { return make(call.context()); }), placement.of_copy()};
  }

  /// Runs `write(out, context)` to get an array of the value shape.
  template <typename Write>
  nb::object reduce(Write write) const {
    Call call(kCall, placement);
    const Operand result = call.allocate(function.value_shape(), function.dtype());
    call.run([&] { write(result.view, call.context()); });
    return call.finish(result);
  }

  /// The coefficients and then the breakpoints or knots, as writable views of the storage.
  nb::list arrays() const {
    nb::list wrapped;
    for (const Array& array : function.arrays()) wrapped.append(placement.kind.attr("wrap")(array));
    return wrapped;
  }
};

/// Runs `make(c, axes, owner, context)` on the arrays of a constructor. If the result holds on to
/// `owner`, it has borrowed them.
template <typename Function, typename Make>
Bound<Function> construct(nb::handle c, const nb::tuple& axes, Make make) {
  const char* name = kName<Function>;
  const char* what = std::string_view(name).ends_with("PPoly") ? "x" : "t";
  const Operand coefficients = import_operand(c, name, "c");
  std::vector<Operand> operands;
  nb::list sources;
  sources.append(coefficients.source);
  for (const nb::handle axis : axes)
    sources.append(operands.emplace_back(import_operand(axis, name, what)).source);

  Placement placement = Placement::of(coefficients, operands);
  Call call(name, placement);
  const ArrayView view = call.read(coefficients);
  std::vector<ArrayView> views;
  views.reserve(operands.size());
  for (const Operand& axis : operands) views.push_back(call.read_in_place(axis));
  const auto owner = share(sources);
  Function function = call.run([&] { return make(view, views, owner, call.context()); });
  if (owner.use_count() > 1) {
    placement.borrow(c, coefficients, "c");
    for (std::size_t a = 0; a < operands.size(); ++a) placement.borrow(axes[a], operands[a], what);
  }
  return {std::move(function), placement};
}

/// With `borrow`, the arrays are neither checked nor copied.
inline PPolyOptions options_for(bool borrow, const std::shared_ptr<const void>& owner) {
  return {.copy = !borrow, .check = !borrow, .owner = owner};
}

template <typename Function>
nb::class_<Bound<Function>> bind_common(nb::module_& module) {
  using Self = Bound<Function>;
  return nb::class_<Self>(module, Self::kCall)
      .def("arrays", &Self::arrays)
      .def_prop_ro("kind", [](const Self& self) { return self.placement.kind; })
      .def_prop_ro("device", [](const Self& self) { return to_index(self.placement.device); })
      .def("keep_kind", [](Self& self, bool keeps) { self.placement.keeps_kind = keeps; })
      .def_prop_ro("value_shape",
                   [](const Self& self) { return to_tuple(self.function.value_shape()); });
}

/// Adds the methods that `PPoly` and `BSpline` have in common.
template <typename Function>
nb::class_<Bound<Function>> bind_one_variable(nb::module_& module) {
  using namespace nb::literals;
  using Self = Bound<Function>;
  const auto evaluate = [](const Self& self, nb::handle argument, nb::handle order,
                           Extrapolate rule, nb::handle axis) {
    const int nu = to_int(order, Self::kCall, "nu");
    Call call(Self::kCall, self.placement);
    const Function function =
        self.function.with_extrapolate(rule).with_axis(to_int(axis, Self::kCall, "axis"));
    const ArrayView x = call.read(argument, "x");
    const Operand result = call.allocate(function.result_shape(x), function.dtype());
    call.run(result.view.size(),
             [&] { function.derivative_at(x, nu, result.view, call.context()); });
    return call.finish(result);
  };
  const auto derivative = [](const Self& self, nb::handle order) {
    const int nu = to_int(order, Self::kCall, "nu");
    return self.derive(
        [&](const Context& context) { return self.function.derivative(nu, context); });
  };
  const auto integrate = [](const Self& self, double a, double b, Extrapolate rule) {
    return self.reduce([&](const MutableArrayView& out, const Context& context) {
      self.function.with_extrapolate(rule).integrate(a, b, out, context);
    });
  };
  return bind_common<Function>(module)
      .def_prop_ro("axis", [](const Self& self) { return self.function.axis(); })
      .def("evaluate", evaluate, "x"_a.none(), "nu"_a, "rule"_a, "axis"_a)
      .def("derivative", derivative)
      .def("integrate", integrate);
}

}  // namespace knotwork::python
