#pragma once

#include <vector>

#include "call.h"
#include "knotwork/grid.h"

namespace knotwork::python {

/// A grid from Python, where an axis is an array, or a `Uniform`.
struct ImportedGrid {
  ImportedGrid(const nb::list& axes, const char* call);

  const Grid& read(Call& call) const;

  Grid grid;
  std::vector<Operand> arrays;
};

/// The arguments of `on_grid`.
std::vector<std::optional<ArrayView>> read_targets(Call& call, const nb::list& axes,
                                                   const char* what);

/// Half-precision values are interpolated in float32, but results keep their dtype.
inline DType result_dtype_for(DType given, DType computed) {
  return given == kFloat16 || given == kBFloat16 ? given : computed;
}

}  // namespace knotwork::python
