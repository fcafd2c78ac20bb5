#include "knotwork/interpolator.h"

#include <nanobind/stl/string.h>
#include "core/views.h"
#include "grid.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

constexpr const char* kInterpolator = "Interpolator";

struct BoundInterpolator {
  Interpolator spline;
  Home home;
  DType result_dtype;

  nb::object evaluate(nb::handle argument, nb::handle nu, nb::handle out) const {
    Call call(kInterpolator, home);
    const Points points = call.read_points(argument);
    const Orders orders = to_orders(nu, spline.rank(), kInterpolator);
    const Operand result = call.output(out, spline.result_shape(points), result_dtype);
    call.run(result.view.size(),
             [&] { spline.derivative_at(points, orders, result.view, call.context()); });
    return call.finish(result);
  }

  nb::tuple value_and_gradient(nb::handle argument) const {
    Call call(kInterpolator, home);
    const Points points = call.read_points(argument);
    Dims shape = spline.result_shape(points);
    const Operand value = call.allocate(shape, result_dtype);
    shape.push_back(spline.rank());
    const Operand gradient = call.allocate(shape, result_dtype);
    call.run(value.view.size(),
             [&] { spline.value_and_gradient(points, value.view, gradient.view, call.context()); });
    return nb::make_tuple(call.finish(value), call.finish(gradient));
  }

  nb::object hessian(nb::handle argument) const {
    Call call(kInterpolator, home);
    const Points points = call.read_points(argument);
    const Operand result = call.allocate(
        concat(spline.result_shape(points), {spline.rank(), spline.rank()}), result_dtype);
    call.run(result.view.size(), [&] { spline.hessian(points, result.view, call.context()); });
    return call.finish(result);
  }

  nb::object on_grid(const nb::list& axes, nb::handle out) const {
    Call call(kInterpolator, home);
    const auto targets = read_targets(call, axes);
    const Operand result = call.output(out, spline.on_grid_shape(targets), result_dtype);
    call.run([&] { spline.on_grid(targets, result.view, call.context()); });
    return call.finish(result);
  }

  BoundInterpolator with_values(nb::handle argument) const {
    Call call(kInterpolator, home);
    const Operand operand = call.import(argument, "values");
    const ArrayView values = call.read(operand);
    const Interpolator fitted =
        call.run([&] { return spline.with_values(values, call.context()); });
    return {fitted,
            {operand.kind ? operand.kind : home.kind, home.device},
            result_dtype_for(values.dtype, fitted.dtype())};
  }

  BoundInterpolator to(nb::object kind, int device) const {
    const Home target{std::move(kind), to_device(device)};
    check_usable(kInterpolator, target.device);
    Call call(kInterpolator, home.device.is_cuda() ? home : target);
    return {call.run([&] { return spline.to(target.device, call.context()); }), target,
            result_dtype};
  }

  /// Of the home's kind, if `kind` is None.
  nb::object coefficients(const nb::object& kind) const {
    Call call(kInterpolator, {kind.is_none() ? home.kind : kind, home.device});
    const Operand result = call.allocate(spline.coefficient_shape(), spline.dtype());
    call.run([&] { spline.copy_coefficients(result.view, call.context()); });
    return call.finish(result);
  }
};

BoundInterpolator make_interpolator(const nb::list& axes, nb::handle argument, bool is_fitted,
                                    InterpolatorOptions options, bool copy) {
  const Operand data =
      import_operand(argument, kInterpolator, is_fitted ? "coefficients" : "values");
  const ImportedGrid imported(axes, kInterpolator);
  const Home home = Home::of(data, imported.arrays);
  Call call(kInterpolator, home);
  const ArrayView view = call.read(data);
  const Grid& grid = imported.read(call);
  options.copy = copy || !data.kind;
  if (!options.copy) options.owner = share(data.source);
  const Interpolator spline = call.run([&] {
    return is_fitted ? Interpolator::from_coefficients(grid, view, options, call.context())
                     : Interpolator(grid, view, options, call.context());
  });
  return {spline, home, result_dtype_for(view.dtype, spline.dtype())};
}

}  // namespace

void bind_interpolator(nb::module_& module) {
  using Self = BoundInterpolator;
  nb::class_<Self>(module, "Interpolator")
      .def_static("make", make_interpolator, "axes"_a, "data"_a.none(), "is_fitted"_a, "options"_a,
                  "copy"_a)
      .def("evaluate", &Self::evaluate, "points"_a.none(), "nu"_a.none(), "out"_a.none())
      .def("value_and_gradient", &Self::value_and_gradient, "points"_a.none())
      .def("hessian", &Self::hessian, "points"_a.none())
      .def("on_grid", &Self::on_grid, "axes"_a, "out"_a.none())
      .def("with_values", &Self::with_values, "values"_a.none())
      .def("to", &Self::to)
      .def("coefficients", &Self::coefficients, "kind"_a = nb::none())
      .def_prop_ro("kind", [](const Self& self) { return self.home.kind; })
      .def_prop_ro("device", [](const Self& self) { return to_index(self.home.device); })
      .def_prop_rw(
          "result_dtype", [](const Self& self) { return self.result_dtype.name(); },
          [](Self& self, const std::string& name) {
            self.result_dtype = to_dtype(name, kInterpolator);
          });
}

}  // namespace knotwork::python
