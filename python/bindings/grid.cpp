#include "grid.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace knotwork::python {

using namespace nb::literals;

ImportedGrid::ImportedGrid(const nb::list& axes, const char* call) {
  for (const nb::handle given : axes) {
    if (nb::isinstance<nb::tuple>(given)) {
      const auto [first, last, count, log] =
          nb::cast<std::tuple<double, double, std::int64_t, bool>>(given);
      grid.emplace_back(Uniform{first, last, count, log});
    } else {
      grid.emplace_back(
          ArrayView(arrays.emplace_back(import_operand(given, call, "a grid axis")).view));
    }
  }
}

const Grid& ImportedGrid::read(Call& call) const {
  for (const Operand& array : arrays) call.read_in_place(array);
  return grid;
}

std::vector<std::optional<ArrayView>> read_targets(Call& call, const nb::list& axes) {
  std::vector<std::optional<ArrayView>> targets;
  for (const nb::handle axis : axes) {
    auto& target = targets.emplace_back();
    if (!axis.is_none()) target = call.read_in_place(call.import(axis, "an axis of on_grid"));
  }
  return targets;
}

void bind_grid(nb::module_& module) {
  nb::enum_<Method>(module, "Method")
      .value("nearest", Method::kNearest)
      .value("linear", Method::kLinear)
      .value("quadratic", Method::kQuadratic)
      .value("cubic", Method::kCubic)
      .value("quartic", Method::kQuartic)
      .value("quintic", Method::kQuintic)
      .value("pchip", Method::kPchip);
  nb::enum_<Ends>(module, "Ends")
      .value("not-a-knot", Ends::kNotAKnot)
      .value("natural", Ends::kNatural)
      .value("flat", Ends::kFlat)
      .value("mirror", Ends::kMirror)
      .value("reflect", Ends::kReflect);
  nb::enum_<Outside>(module, "Outside")
      .value("fill", Outside::kFill)
      .value("clamp", Outside::kClamp)
      .value("linear", Outside::kLinear)
      .value("extend", Outside::kExtend)
      .value("error", Outside::kError);

  nb::class_<InterpolatorOptions>(module, "Options")
      .def(
          "__init__",
          [](InterpolatorOptions* self, std::vector<Method> method, std::vector<Ends> ends,
             std::vector<Outside> outside, nb::handle fill, std::vector<double> period,
             std::optional<double> skipna, int axis, bool check, bool like_scipy) {
            new (self) InterpolatorOptions{.method = PerAxis(std::move(method)),
                                           .ends = PerAxis(std::move(ends)),
                                           .outside = PerAxis(std::move(outside)),
                                           .fill = to_fill(fill),
                                           .period = PerAxis(std::move(period)),
                                           .skipna = skipna,
                                           .axis = axis,
                                           .check = check,
                                           .like_scipy = like_scipy};
          },
          "method"_a, "ends"_a, "outside"_a, "fill"_a, "period"_a, "skipna"_a.none(), "axis"_a,
          "check"_a, "like_scipy"_a = false);
}

}  // namespace knotwork::python
