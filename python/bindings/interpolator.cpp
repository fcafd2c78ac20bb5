#include "knotwork/interpolator.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "call.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

constexpr const char* kCall = "Interpolator";

/// Halves are interpolated in float32, but their results are halves again.
DType result_dtype_for(DType given, const Interpolator& spline) {
  return given == kFloat16 || given == kBFloat16 ? given : spline.dtype();
}

struct BoundInterpolator {
  Interpolator spline;
  Home home;
  DType result_dtype;

  nb::object evaluate(nb::handle argument, nb::handle nu, nb::handle out) const {
    Call call(kCall, home);
    const Points points = call.read_points(argument);
    const Orders orders = to_orders(nu, spline.rank(), kCall);
    const Operand result = call.output(out, spline.result_shape(points), result_dtype);
    call.run(result.view.size(),
             [&] { spline.derivative_at(points, orders, result.view, call.context()); });
    return call.finish(result);
  }

  nb::tuple value_and_gradient(nb::handle argument) const {
    Call call(kCall, home);
    const Points points = call.read_points(argument);
    Dims shape = spline.result_shape(points);
    const Operand value = call.allocate(shape, result_dtype);
    shape.push_back(spline.rank());
    const Operand gradient = call.allocate(shape, result_dtype);
    call.run(value.view.size(),
             [&] { spline.value_and_gradient(points, value.view, gradient.view, call.context()); });
    return nb::make_tuple(call.finish(value), call.finish(gradient));
  }

  BoundInterpolator with_values(nb::handle argument) const {
    Call call(kCall, home);
    const Operand operand = call.import(argument, "values");
    const ArrayView values = call.read(operand);
    const Interpolator fitted =
        call.run([&] { return spline.with_values(values, call.context()); });
    return {fitted,
            {operand.kind ? operand.kind : home.kind, home.device},
            result_dtype_for(values.dtype, fitted)};
  }

  BoundInterpolator to(nb::object kind, int device) const {
    const Home target{std::move(kind), to_device(device)};
    check_usable(kCall, target.device);
    Call call(kCall, home.device.is_cuda() ? home : target);
    return {call.run([&] { return spline.to(target.device, call.context()); }), target,
            result_dtype};
  }

  nb::object coefficients() const {
    Call call(kCall, home);
    const Operand result = call.allocate(spline.coefficient_shape(), spline.dtype());
    call.run([&] { spline.copy_coefficients(result.view, call.context()); });
    return call.finish(result);
  }
};

/// An axis is an array, or a tuple (first, last, count).
BoundInterpolator make(const nb::list& axes, nb::handle argument, bool is_fitted,
                       std::vector<Method> method, std::vector<Ends> ends,
                       std::vector<Outside> outside, double fill, nb::handle axis, bool copy,
                       bool check) {
  const Operand data = import_operand(argument, kCall, is_fitted ? "coefficients" : "values");
  Grid grid;
  std::vector<Operand> arrays;
  for (const nb::handle given : axes) {
    if (nb::isinstance<nb::tuple>(given)) {
      const auto [first, last, count] = nb::cast<std::tuple<double, double, std::int64_t>>(given);
      grid.emplace_back(Uniform{first, last, count});
    } else {
      grid.emplace_back(
          ArrayView(arrays.emplace_back(import_operand(given, kCall, "a grid axis")).view));
    }
  }
  const Home home = Home::of(data, arrays);
  Call call(kCall, home);
  const ArrayView view = call.read(data);
  for (const Operand& array : arrays) call.read_in_place(array);

  const bool borrows = !copy && data.kind;
  const InterpolatorOptions options{PerAxis(std::move(method)),
                                    PerAxis(std::move(ends)),
                                    PerAxis(std::move(outside)),
                                    fill,
                                    to_int(axis, kCall, "axis"),
                                    !borrows,
                                    check,
                                    borrows ? share(data.source) : nullptr};
  const Interpolator spline = call.run([&] {
    return is_fitted ? Interpolator::from_coefficients(grid, view, options, call.context())
                     : Interpolator(grid, view, options, call.context());
  });
  return {spline, home, result_dtype_for(view.dtype, spline)};
}

}  // namespace

void bind_interpolator(nb::module_& module) {
  nb::enum_<Method>(module, "Method")
      .value("linear", Method::kLinear)
      .value("cubic", Method::kCubic)
      .value("quintic", Method::kQuintic);
  nb::enum_<Ends>(module, "Ends")
      .value("not-a-knot", Ends::kNotAKnot)
      .value("natural", Ends::kNatural);
  nb::enum_<Outside>(module, "Outside")
      .value("fill", Outside::kFill)
      .value("clamp", Outside::kClamp)
      .value("linear", Outside::kLinear)
      .value("extend", Outside::kExtend)
      .value("error", Outside::kError);

  using Self = BoundInterpolator;
  nb::class_<Self>(module, "Interpolator")
      .def_static("make", make, "axes"_a, "data"_a.none(), "is_fitted"_a, "method"_a, "ends"_a,
                  "outside"_a, "fill"_a, "axis"_a, "copy"_a, "check"_a)
      .def("evaluate", &Self::evaluate, "points"_a.none(), "nu"_a.none(), "out"_a.none())
      .def("value_and_gradient", &Self::value_and_gradient, "points"_a.none())
      .def("with_values", &Self::with_values, "values"_a.none())
      .def("to", &Self::to)
      .def("coefficients", &Self::coefficients)
      .def_prop_ro("kind", [](const Self& self) { return self.home.kind; })
      .def_prop_ro("device", [](const Self& self) { return to_index(self.home.device); })
      .def_prop_rw(
          "result_dtype", [](const Self& self) { return self.result_dtype.name(); },
          [](Self& self, const std::string& name) {
            for (const DType half : {kFloat16, kBFloat16}) {
              if (half.name() == name) self.result_dtype = half;
            }
          });
}

}  // namespace knotwork::python
