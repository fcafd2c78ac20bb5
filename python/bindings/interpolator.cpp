#include "knotwork/interpolator.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/views.h"
#include "grid.h"
#include "knotwork/jit.h"
#include "knotwork/runtime.h"
#include "knotwork/smoothing.h"
#include "knotwork/table_file.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

constexpr const char* kInterpolator = "Interpolator";

struct BoundInterpolator {
  Interpolator spline;
  Placement placement;
  DType result_dtype;
  bool borrows = false;

  /// The size to give `Call::run`. On many axes each result reads so many coefficients that even a
  /// few are worth releasing the GIL for.
  std::int64_t work_for(const Operand& result) const {
    return spline.rank() > 4 ? INT64_MAX : result.view.size();
  }

  nb::object evaluate(nb::handle argument, nb::handle nu, nb::handle out) const {
    Call call(kInterpolator, placement);
    const Points points = call.read_points(argument);
    const Orders orders = to_orders(nu, spline.rank(), kInterpolator);
    const Operand result = call.output(out, spline.result_shape(points), result_dtype);
    call.run(work_for(result),
             [&] { spline.derivative_at(points, orders, result.view, call.context()); });
    return call.finish(result);
  }

  nb::tuple value_and_gradient(nb::handle argument) const {
    Call call(kInterpolator, placement);
    const Points points = call.read_points(argument);
    Dims shape = spline.result_shape(points);
    const Operand value = call.allocate(shape, result_dtype);
    shape.push_back(spline.rank());
    const Operand gradient = call.allocate(shape, result_dtype);
    call.run(work_for(value),
             [&] { spline.value_and_gradient(points, value.view, gradient.view, call.context()); });
    return nb::make_tuple(call.finish(value), call.finish(gradient));
  }

  nb::object hessian(nb::handle argument) const {
    Call call(kInterpolator, placement);
    const Points points = call.read_points(argument);
    const Operand result = call.allocate(
        concat(spline.result_shape(points), {spline.rank(), spline.rank()}), result_dtype);
    call.run(work_for(result), [&] { spline.hessian(points, result.view, call.context()); });
    return call.finish(result);
  }

  nb::object on_grid(const nb::list& axes, nb::handle nu, nb::handle out) const {
    Call call(kInterpolator, placement);
    const auto targets = read_targets(call, axes, "an axis of on_grid");
    const Orders orders = to_orders(nu, spline.rank(), kInterpolator);
    for (const nb::handle axis : axes) call.note_parameter(axis);
    const Operand result = call.output(out, spline.on_grid_shape(targets), result_dtype);
    call.run([&] { spline.derivative_on_grid(targets, orders, result.view, call.context()); });
    return call.finish(result);
  }

  nb::object integrate(const nb::list& bounds) const {
    Call call(kInterpolator, placement);
    const auto limits = read_targets(call, bounds, "bounds");
    const bool keeps_axes =
        std::ranges::find(limits, false, &std::optional<ArrayView>::has_value) != limits.end();
    const DType dtype = keeps_axes || !result_dtype.is_inexact()
                            ? working_dtype(spline.coefficient_dtype())
                            : result_dtype;
    const Operand result = call.allocate_as_own(spline.integral_shape(limits), dtype);
    call.run([&] { spline.integrate(limits, result.view, call.context()); });
    return call.finish(result);
  }

  nb::object solve(const nb::tuple& coordinates, int axis, bool needs_float64) const {
    Call call(kInterpolator, placement);
    const Points points = call.read_points(coordinates);
    const Operand result =
        call.allocate(spline.result_shape(points),
                      needs_float64 ? kFloat64 : real_dtype(working_dtype(result_dtype)));
    call.run([&] { spline.solve(axis, points, result.view, call.context()); });
    return call.finish(result);
  }

  BoundInterpolator with_values(nb::handle argument) const {
    Call call(kInterpolator, placement.of_copy());
    const Operand operand = import_for_one_read(argument, kInterpolator, "values");
    const ArrayView values = call.read(operand);
    const Interpolator fitted =
        call.run([&] { return spline.with_values(values, call.context()); });
    return {fitted,
            {operand.kind ? operand.kind : placement.kind, placement.device},
            result_dtype_for(values.dtype, fitted.dtype())};
  }

  BoundInterpolator to(nb::object kind, int device) const {
    const Placement target{std::move(kind), to_device(device)};
    check_usable(kInterpolator, target.device);
    placement.check_loans(kInterpolator);
    Call call(kInterpolator, placement.device.is_cuda() ? placement.of_copy() : target);
    return {call.run([&] { return spline.to(target.device, call.context()); }), target,
            result_dtype};
  }

  nb::object stored(const nb::object& kind) const {
    placement.check_loans(kInterpolator);
    Call call(kInterpolator, {kind, placement.device});
    const Operand result = call.allocate(spline.stored_shape(), spline.coefficient_dtype());
    call.run([&] { spline.copy_stored(result.view, call.context()); });
    return call.finish(result);
  }

  nb::object coefficients() const {
    Call call(kInterpolator, placement);
    const Operand result = call.allocate(spline.coefficient_shape(), spline.coefficient_dtype());
    call.run([&] { spline.copy_coefficients(result.view, call.context()); });
    return call.finish(result);
  }

  TableFile file() const {
    Call call("save", placement);
    TableFile own = call.run([&] { return TableFile::of(spline, call.context()); });
    own.dtype = result_dtype;
    return own;
  }

  /// Compiled code has no half precision.
  DType point_dtype() const {
    return result_dtype.is_inexact() ? working_dtype(result_dtype) : result_dtype;
  }

  PointReader reader() const {
    placement.check_loans(kInterpolator);
    return {spline, point_dtype()};
  }

  /// Its bytes, and then what makes up its type.
  nb::tuple view() const {
    Call call(kInterpolator, placement);
    const auto [bytes, degrees, field_shape] =
        call.run([&] { return ViewBytes(spline, point_dtype(), call.context()); });
    return nb::make_tuple(nb::bytes(bytes.data(), bytes.size()), point_dtype().name(),
                          to_tuple(Dims(degrees)), to_tuple(field_shape));
  }
};

/// From coefficients on these `knots`, or else from values.
BoundInterpolator make_interpolator(const nb::list& axes, nb::handle argument,
                                    std::optional<KnotRule> knots, InterpolatorOptions options,
                                    bool copy) {
  const char* what = knots ? "coefficients" : "values";
  const Operand data = import_operand(argument, kInterpolator, what);
  const ImportedGrid imported(axes, kInterpolator);
  Placement placement = Placement::of(data, imported.arrays);
  Call call(kInterpolator, placement);
  const ArrayView view = call.read(data);
  const Grid& grid = imported.read(call);
  options.copy = copy || !data.kind;
  if (!options.copy) options.owner = share(data.source);
  const Interpolator spline = call.run([&] {
    return knots ? Interpolator::from_stored(grid, view, *knots, options, call.context())
                 : Interpolator(grid, view, options, call.context());
  });
  const bool is_borrowed = options.owner.use_count() > 1;
  if (is_borrowed) placement.borrow(argument, data, what);
  return {spline, placement, result_dtype_for(view.dtype, spline.dtype()), is_borrowed};
}

/// Returns the smoothing too.
std::pair<BoundInterpolator, std::vector<double>> fit_interpolator(
    const nb::list& axes, nb::handle sites, nb::handle argument, nb::handle weights,
    std::optional<std::vector<double>> smooth, const InterpolatorOptions& given) {
  constexpr const char* kFit = "fit";
  const Operand data = import_operand(argument, kFit, "values");
  const ImportedGrid imported(axes, kFit);
  const Placement placement = Placement::of(data, imported.arrays);
  Call call(kFit, placement);
  const ArrayView values = call.read(data);
  const Points points = call.read_points(sites);
  const Grid& grid = imported.read(call);
  SmoothingOptions options{
      .method = given.method, .period = given.period, .outside = given.outside, .fill = given.fill};
  if (smooth) options.smooth.emplace(*smooth);
  if (!weights.is_none()) options.weights = call.read(weights, "weights");
  const SmoothFit found =
      call.run([&] { return fit(grid, points, values, options, call.context()); });
  return {{found.spline, placement, result_dtype_for(values.dtype, found.spline.dtype())},
          found.smooth};
}

}  // namespace

void bind_interpolator(nb::module_& module) {
  using Self = BoundInterpolator;
  nb::class_<Self>(module, "Interpolator")
      .def_static("make", make_interpolator, "axes"_a, "data"_a.none(), "knots"_a.none(),
                  "options"_a, "copy"_a)
      .def_static("fit", fit_interpolator, "axes"_a, "points"_a.none(), "values"_a.none(),
                  "weights"_a.none(), "smooth"_a.none(), "options"_a)
      .def("evaluate", &Self::evaluate, "points"_a.none(), "nu"_a.none(), "out"_a.none())
      .def("value_and_gradient", &Self::value_and_gradient, "points"_a.none())
      .def("hessian", &Self::hessian, "points"_a.none())
      .def("on_grid", &Self::on_grid, "axes"_a, "nu"_a.none(), "out"_a.none())
      .def("integrate", &Self::integrate)
      .def("solve", &Self::solve)
      .def("with_values", &Self::with_values, "values"_a.none())
      .def("to", &Self::to)
      .def("coefficients", &Self::coefficients)
      .def("file", &Self::file)
      .def("reader", &Self::reader)
      .def("view", &Self::view)
      .def("stored", &Self::stored)
      .def_prop_ro("knots", [](const Self& self) { return self.spline.knot_rule(); })
      .def_prop_ro("kind", [](const Self& self) { return self.placement.kind; })
      .def_prop_ro("device", [](const Self& self) { return to_index(self.placement.device); })
      .def_prop_ro("borrows_tensor", [](const Self& self) { return !self.placement.loans.empty(); })
      .def_ro("borrows", &Self::borrows)
      .def("keep_kind", [](Self& self) { self.placement.keeps_kind = true; })
      .def_prop_rw(
          "result_dtype", [](const Self& self) { return self.result_dtype.name(); },
          [](Self& self, const std::string& name) {
            self.result_dtype = to_dtype(name, kInterpolator);
          });
}

}  // namespace knotwork::python
