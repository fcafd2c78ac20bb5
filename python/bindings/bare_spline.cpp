#include "api/bare_spline.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "api/checks.h"
#include "call.h"
#include "core/views.h"

namespace knotwork::python {

namespace {

/// A grid as interpolation.py spells it: each axis is a tuple (low, high, count), or an array.
class HostGrid {
 public:
  HostGrid(Call& call, const char* name, nb::handle axes) {
    if (!nb::isinstance<nb::tuple>(axes)) check_memory(axes, name, "the grid");
    if (!is_sequence(axes)) {
      fail<DTypeError>(name, "the grid must be a tuple of axes, but is ", nb::repr(axes).c_str());
    }
    grid.reserve(nb::len(axes));
    for_each_item(axes, 0, [&](nb::handle axis) {
      if (nb::isinstance<nb::tuple>(axis) && nb::len(axis) == 3) {
        const auto fields = nb::borrow<nb::tuple>(axis);
        grid.emplace_back(Uniform{to_double(fields[0], name, "a grid axis"),
                                  to_double(fields[1], name, "a grid axis"),
                                  to_int64(fields[2], name, "the count of (low, high, count)")});
        return;
      }
      ArrayView nodes = call.read_in_place(call.import(axis, "a grid axis"));
      if (nodes.device.is_cuda()) {
        check_axis(name, "a grid axis", nodes, nodes.device);
        nodes = fetched_.emplace_back(to_vector(nodes, call.context()));
      }
      grid.emplace_back(nodes);
    });
  }

  Grid grid;

 private:
  std::vector<std::vector<double>> fetched_;
};

/// Makes each of a tuple's 1-d arrays run along an axis of its own.
Points crossed(const Points& lines) {
  Points::Arrays arrays = detail::PointsAccess::arrays(lines);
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
                    int degree, int outside, const std::optional<std::vector<Slopes>>& slopes,
                    nb::handle out, bool is_outer) {
  const Operand table =
      import_operand(array, name, degree == 1 ? "the values" : "the coefficients");
  Call call(name, table.kind || nb::isinstance<nb::tuple>(argument)
                      ? Home::of(table, {})
                      : Home::of(import_operand(argument, name, "points"), {}));
  const ArrayView coefficients = call.read(table);
  const HostGrid host(call, name, axes);
  const BareSpline spline{host.grid, coefficients, degree, Outside(outside)};
  spline.check(name);
  const Points points = is_outer ? crossed(call.read_points(argument)) : call.read_points(argument);

  Dims shape =
      spline.result_shape(Query(name, points, int(host.grid.size()), call.device(), false));
  if (slopes) shape.push_back(std::ssize(*slopes));
  const auto write = [&](const MutableArrayView& target) {
    static constexpr Slopes kValue[] = {0};
    call.run(target.size(), [&] {
      spline.evaluate(Queue(name, call.device(), call.context()), points,
                      slopes ? std::span(*slopes) : std::span<const Slopes>(kValue),
                      slopes ? target : with_unit_axis(target, target.rank()));
    });
  };
  if (shape.empty() && out.is_none() && !call.device().is_cuda() &&
      !coefficients.dtype.is_complex()) {
    double value = 0;
    write({&value, Dims{}});
    return nb::float_(value);
  }
  const Operand result = call.output(out, shape, spline.result_dtype());
  if (!out.is_none())
    check_output(name, "out", result.view, shape, spline.result_dtype(), call.device());
  write(result.view);
  return call.finish(result);
}

nb::object fit(const char* name, nb::handle axes, nb::handle array, nb::handle out) {
  const Operand operand = import_operand(array, name, "the values");
  Call call(name, Home::of(operand, {}));
  const ArrayView values = call.read(operand);
  const HostGrid host(call, name, axes);
  const Dims shape = natural_cubic_shape(name, host.grid, values);
  const DType dtype = widened(values.dtype);
  const Operand result = call.output(out, shape, dtype);
  check_output(name, "out", result.view, shape, dtype, call.device());
  call.run(values.size(), [&] {
    fit_natural_cubic(Queue(name, call.device(), call.context()), host.grid, values, result.view);
  });
  return call.finish(result);
}

/// Waits for the GPU.
void check_finite(nb::handle array, const char* name, const char* what) {
  const Operand operand = import_operand(array, name, what);
  Call call(name, Home::of(operand, {}));
  const ArrayView numbers = call.read(operand);
  if (const auto stray = find_non_finite(numbers, call.context()))
    fail(name, what, " must be finite, but hold ", stray->value, " at ", stray->index);
}

}  // namespace

void bind_bare_spline(nb::module_& module) {
  const auto given = nb::arg();
  const auto any = nb::arg().none();
  module.def("evaluate_bare", evaluate, given, any, any, any, given, given, any, any, given);
  module.def("fit_bare", fit, given, any, any, any);
  module.def("check_finite", check_finite, any, given, given);
  module.def("bare_entry_points", [] {
    nb::dict addresses;
    for (const auto& [name, address] : bare_entry_points())
      addresses[name.c_str()] = reinterpret_cast<std::uintptr_t>(address);
    return addresses;
  });
}

}  // namespace knotwork::python
