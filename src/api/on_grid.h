#pragma once

#include "api/spline_table.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// Checks the targets, for coefficients whose axes are in the order given.
Dims shape_on_grid(const SplineSpace& space, const ArrayView& coefficients,
                   Interpolator::Targets targets);

/// `Interpolator::on_grid`, for targets and an output whose shapes have been checked.
void evaluate_on_grid(const SplineTable& table, Interpolator::Targets targets,
                      const MutableArrayView& out, const Context& context);

/// Its transpose, likewise, into coefficients in the order given. The space is linear.
void transpose_on_grid(const SplineSpace& space, Interpolator::Targets targets,
                       const ArrayView& cotangent, const MutableArrayView& out,
                       const Context& context);

}  // namespace knotwork
