#pragma once

#include "api/spline_table.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// `Interpolator::on_grid`, for targets and an output whose shapes have been checked.
void evaluate_on_grid(const SplineTable& table, Interpolator::Targets targets,
                      const MutableArrayView& out, const Context& context);

}  // namespace knotwork
