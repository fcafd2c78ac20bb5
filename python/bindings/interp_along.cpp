#include "knotwork/interp_along.h"

#include <nanobind/stl/vector.h>

#include "grid.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

constexpr const char* kInterpAlong = "interp_along";

nb::object interpolate(nb::handle x_new, nb::handle x, nb::handle values,
                       const AlongOptions& options) {
  const Operand operands[] = {import_operand(values, kInterpAlong, "values"),
                              import_operand(x, kInterpAlong, "x"),
                              import_operand(x_new, kInterpAlong, "x_new")};
  Call call(kInterpAlong, Placement::among(operands));
  const auto read = [&](const Operand& operand) {
    return operand.kind || operand.view.rank() > 1 ? call.read(operand)
                                                   : call.read_in_place(operand);
  };
  const ArrayView table = read(operands[0]), nodes = read(operands[1]), targets = read(operands[2]);
  const Operand result =
      call.allocate(interp_along_shape(targets.shape, nodes.shape, table.shape, options.axis),
                    result_dtype_for(table.dtype, working_dtype(table.dtype)));
  call.run(nodes.size() + result.view.size(),
           [&] { interp_along(targets, nodes, table, result.view, options, call.context()); });
  return call.finish(result);
}

}  // namespace

void bind_interp_along(nb::module_& module) {
  module.def("interp_along", interpolate, "x_new"_a.none(), "x"_a.none(), "values"_a.none(),
             "options"_a);
  using Shape = const std::vector<std::int64_t>&;
  module.def("interp_along_shape", [](Shape x_new, Shape x, Shape values, int axis) {
    const Dims shape = interp_along_shape(x_new, x, values, axis);
    return std::vector(shape.begin(), shape.end());
  });
}

}  // namespace knotwork::python
