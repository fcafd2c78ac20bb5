#include "knotwork/regrid.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "grid.h"
#include "tensor.h"

namespace knotwork::python {

namespace {

constexpr const char* kRegrid = "Regrid";

Regrid make_regrid(const nb::list& source, const nb::list& target, std::vector<double> period,
                   std::optional<int> latitude, bool total, std::optional<double> skipna,
                   int axis) {
  Call call(kRegrid, Placement::of({}, {}));
  const auto read = [&](const nb::list& axes) {
    Cells cells;
    for (const nb::handle own : axes) cells.push_back(call.read(own, "an axis"));
    return cells;
  };
  const Cells from = read(source), to = read(target);
  return call.run([&] {
    return Regrid(from, to, {PerAxis(std::move(period)), latitude, total, skipna, axis});
  });
}

Dims regridded_shape(const Regrid& regrid, const Dims& shape, bool is_adjoint) {
  return is_adjoint ? regrid.adjoint_shape(shape) : regrid.result_shape(shape);
}

nb::object apply_regrid(const Regrid& regrid, nb::handle argument, bool is_adjoint,
                        nb::handle out) {
  const Operand operand =
      import_for_one_read(argument, kRegrid, is_adjoint ? "the cotangent" : "values");
  Call call(kRegrid, Placement::of(operand, {}));
  const ArrayView given = call.read(operand);
  const Operand result = call.output(out, regridded_shape(regrid, given.shape, is_adjoint),
                                     result_dtype_for(given.dtype, working_dtype(given.dtype)));
  call.run(given.size() + result.view.size(), [&] {
    is_adjoint ? regrid.adjoint(given, result.view, call.context())
               : regrid(given, result.view, call.context());
  });
  return call.finish(result);
}

}  // namespace

void bind_regrid(nb::module_& module) {
  const auto given = nb::arg();
  const auto any = nb::arg().none();
  nb::class_<Regrid>(module, "Regrid")
      .def_static("make", make_regrid, given, given, given, any, given, any, given)
      .def("apply", apply_regrid, any, given, any)
      .def("shape", [](const Regrid& regrid, nb::handle shape, bool is_adjoint) {
        return to_tuple(regridded_shape(regrid, to_dims(shape, kRegrid, "the shape"), is_adjoint));
      });
}

}  // namespace knotwork::python
