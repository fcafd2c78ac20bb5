#pragma once

#include "knotwork/detail/axis.h"

namespace knotwork {

/// Where cell `i` starts, or for `i == cells` where the last one ends. Under an even degree, the
/// outer cells reach beyond the nodes.
KNOTWORK_INLINE double cell_edge(const detail::Axis& axis, int i) {
  if (axis.nodes) return axis.nodes[i];
  if (axis.edges) return axis.edges[i];
  if (axis.lead == 0 && (i == 0 || i == axis.cells)) return i == 0 ? axis.first : axis.last;
  return detail::uniform_node(axis, i - axis.lead);
}

}  // namespace knotwork
