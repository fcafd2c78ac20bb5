#pragma once

#include "arguments.h"
#include "core/excerpt.h"

namespace knotwork::python {

/// From a tuple of its four members.
inline ResultPiece to_piece(nb::handle fields, const char* call) {
  const auto member = [&](int index) { return to_dims(fields[index], call, "a piece"); };
  return {member(0), member(1), member(2), member(3)};
}

/// For each axis, a list of one or two (begin, end).
inline nb::list to_runs(const Excerpts& excerpts) {
  nb::list axes;
  for (const Excerpt& excerpt : excerpts) {
    nb::list runs;
    runs.append(nb::make_tuple(excerpt.begin, excerpt.gap_begin));
    if (excerpt.gap_end < excerpt.end) runs.append(nb::make_tuple(excerpt.gap_end, excerpt.end));
    axes.append(runs);
  }
  return axes;
}

}  // namespace knotwork::python
