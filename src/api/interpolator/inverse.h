#pragma once

#include "api/interpolator/coefficient_table.h"

namespace knotwork {

/// `Interpolator::solve`.
void solve_along(const CoefficientTable& table, int axis, const Points& points,
                 const MutableArrayView& out, const Context& context);

}  // namespace knotwork
