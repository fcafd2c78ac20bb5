#include "knotwork/one_shot.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "call.h"
#include "core/views.h"
#include "knotwork/routines.h"

namespace knotwork::python {

namespace {

/// A grid as interpolation.py spells it: each axis is a tuple (low, high, count), or an array.
Grid read_grid(Call& call, const char* name, nb::handle axes) {
  if (!nb::isinstance<nb::tuple>(axes)) check_memory(axes, name, "the grid");
  if (!is_sequence(axes)) {
    fail<DTypeError>(name, "the grid must be a tuple of axes, but is ", nb::repr(axes).c_str());
  }
  Grid grid;
  grid.reserve(nb::len(axes));
  for_each_item(axes, 0, [&](nb::handle axis) {
    if (nb::isinstance<nb::tuple>(axis) && nb::len(axis) == 3) {
      const auto fields = nb::borrow<nb::tuple>(axis);
      grid.emplace_back(Uniform{to_double(fields[0], name, "a grid axis"),
                                to_double(fields[1], name, "a grid axis"),
                                to_int64(fields[2], name, "the count of (low, high, count)")});
    } else {
      grid.emplace_back(call.read_in_place(call.import(axis, "a grid axis")));
    }
  });
  return grid;
}

/// Makes each of a tuple's 1-d arrays run along an axis of its own.
Points read_crossed(Call& call, nb::handle lines) {
  Points::Arrays arrays;
  iterate(lines, [&](nb::handle line) {
    arrays.push_back(call.read(line, "points"));
    call.note_parameter(line);
  });
  int rank = 0;
  for (int a = arrays.size() - 1; a >= 0; --a) {
    const int own = arrays[a].rank();
    for (int k = 0; k < rank && own > 0; ++k) arrays[a] = with_unit_axis(arrays[a], own);
    rank += own;
  }
  return Points::per_axis(arrays);
}

/// With `slopes`, the result has a last axis for them. One real number on the host is a float.
nb::object evaluate(const char* name, nb::handle axes, nb::handle array, nb::handle argument,
                    OneShotOptions options, const std::optional<std::vector<Slopes>>& slopes,
                    nb::handle out, bool is_outer) {
  options.name = name;
  const Operand table =
      import_operand(array, name, options.degree == 1 ? "the values" : "the coefficients");
  Call call(name, table.kind || nb::isinstance<nb::tuple>(argument)
                      ? Placement::of(table, {})
                      : Placement::of(import_operand(argument, name, "points"), {}));
  const ArrayView coefficients = call.read(table);
  Grid grid = read_grid(call, name, axes);
  const OneShotSpline spline(std::move(grid), coefficients, options, call.context());
  const Points points = is_outer ? read_crossed(call, argument) : call.read_points(argument);

  Dims shape = spline.result_shape(points);
  if (slopes) shape.push_back(std::ssize(*slopes));
  const auto write = [&](const MutableArrayView& target) {
    call.run(target.size(), [&] {
      slopes ? spline.derivatives_at(points, *slopes, target, call.context())
             : spline(points, target, call.context());
    });
  };
  if (shape.empty() && out.is_none() && !call.device().is_cuda() &&
      !coefficients.dtype.is_complex()) {
    double value = 0;
    write({&value, Dims{}});
    return nb::float_(value);
  }
  const Operand result = call.output(out, shape, spline.dtype());
  write(result.view);
  return call.finish(result);
}

nb::object fit(const char* name, nb::handle axes, nb::handle array, nb::handle out) {
  const Operand operand = import_operand(array, name, "the values");
  Call call(name, Placement::of(operand, {}));
  const ArrayView values = call.read(operand);
  const Grid grid = read_grid(call, name, axes);
  const Operand result =
      call.output(out, natural_cubic_shape(grid, values, name), widened(values.dtype));
  call.run(values.size(),
           [&] { fit_natural_cubic(grid, values, result.view, name, call.context()); });
  return call.finish(result);
}

/// Waits for the GPU.
void check_finite(nb::handle array, const char* name, const char* what) {
  const Operand operand = import_operand(array, name, what);
  Call call(name, Placement::of(operand, {}));
  const ArrayView numbers = call.read(operand);
  if (const auto outlier = find_non_finite(numbers, call.context()))
    fail(name, what, " must be finite, but hold ", outlier->value, " at ", outlier->index);
}

std::optional<double> first_outside(nb::handle array, double low, double high, const char* name) {
  const Operand operand = import_operand(array, name, "x");
  Call call(name, Placement::of(operand, {}));
  const ArrayView points = call.read(operand);
  if (points.dtype.is_complex())
    fail<DTypeError>(name, "x must be real, but has dtype ", points.dtype);
  const auto outlier =
      call.run(points.size(), [&] { return find_beyond(points, low, high, call.context()); });
  return outlier ? std::optional(outlier->value) : std::nullopt;
}

}  // namespace

void bind_one_shot(nb::module_& module) {
  const auto given = nb::arg();
  const auto any = nb::arg().none();
  module.def("evaluate_one_shot", evaluate, given, any, any, any, given, any, any, given);
  module.def("fit_one_shot", fit, given, any, any, any);
  module.def("first_outside", first_outside, any, given, given, given);
  module.def("check_finite", check_finite, any, given, given);
  module.def("one_shot_entry_points", [] { return addresses_of(one_shot_entry_points()); });
}

}  // namespace knotwork::python
