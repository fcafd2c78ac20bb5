#include "grid.h"

namespace knotwork::python {

ImportedGrid::ImportedGrid(const nb::list& axes, const char* call) {
  for (const nb::handle given : axes) {
    if (nb::isinstance<Uniform>(given)) {
      grid.emplace_back(nb::cast<Uniform>(given));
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

std::vector<std::optional<ArrayView>> read_targets(Call& call, const nb::list& axes,
                                                   const char* what) {
  std::vector<std::optional<ArrayView>> targets;
  for (const nb::handle axis : axes) {
    auto& target = targets.emplace_back();
    if (!axis.is_none()) target = call.read_in_place(call.import(axis, what));
  }
  return targets;
}

}  // namespace knotwork::python
