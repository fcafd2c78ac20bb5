#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "grid.h"
#include "knotwork/table_file.h"

namespace knotwork::python {

namespace {

nb::list axes_in(const TableFile& file) {
  nb::list axes;
  for (const auto& axis : file.grid) {
    if (const auto* own = std::get_if<Uniform>(&axis)) {
      axes.append(nb::make_tuple(own->first, own->last, own->count, own->log));
    } else {
      axes.append(Array::upload(std::get<ArrayView>(axis), Device::cpu()));
    }
  }
  return axes;
}

nb::dict options_in(const TableFile& file) {
  const InterpolatorOptions& given = file.options;
  const auto each = [&](const auto& setting) {
    nb::list all;
    for (int a = 0; a < std::ssize(file.grid); ++a) all.append(setting[a]);
    return all;
  };
  nb::dict options;
  options["method"] = each(given.method);
  options["ends"] = each(given.ends);
  options["outside"] = each(given.outside);
  options["period"] = each(given.period);
  options["fill"] = from_fill(given.fill);
  options["skipna"] = given.skipna;
  options["axis"] = given.axis;
  options["check"] = given.check;
  options["like_scipy"] = given.like_scipy;
  return options;
}

nb::ndarray<nb::numpy, nb::ro> coefficients_in(const TableFile& file) {
  const ArrayView& view = file.coefficients;
  const std::vector<std::size_t> shape(view.shape.begin(), view.shape.end());
  return {view.data,      shape.size(), shape.data(),
          nb::find(file), nullptr,      {view.dtype.kind, std::uint8_t(8 * view.dtype.bytes), 1}};
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<TableFile>(module, "TableFile")
      .def_static("read",
                  [](const std::filesystem::path& path) {
                    return Call("load", {}).run([&] { return TableFile::read(path); });
                  })
      .def("write",
           [](const TableFile& self, const std::filesystem::path& path) {
             Call("save", {}).run([&] { self.write(path); });
           })
      .def("set_axis",
           [](TableFile& self, int a, nb::handle nodes) {
             const Operand given = import_operand(nodes, "save", "a grid axis");
             self.grid.at(a) = ArrayView(
                 self.arrays.emplace_back(Array::upload(given.view, Device::cpu())).view());
           })
      .def_prop_ro("axes", axes_in)
      .def_prop_ro("options", options_in)
      .def_prop_ro("coefficients", coefficients_in, nb::rv_policy::reference)
      .def_prop_ro("dtype", [](const TableFile& self) { return self.dtype.name(); })
      .def_ro("knots", &TableFile::knot_rule)
      .def_rw("labels", &TableFile::labels);
}

}  // namespace knotwork::python
