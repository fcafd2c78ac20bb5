#pragma once

#include "api/interpolator/coefficient_table.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// Checks the targets, for coefficients whose axes are in the order given.
Dims shape_on_grid(const GridSpec& spec, const ArrayView& coefficients,
                   Interpolator::Targets targets);

/// `Interpolator::on_grid`, for targets and an output whose shapes have been checked.
void evaluate_on_grid(const CoefficientTable& table, Interpolator::Targets targets,
                      const MutableArrayView& out, const Context& context);

/// Its transpose, likewise, into coefficients in the order given. The grid must have neither PCHIP
/// nor `skipna`.
void transpose_on_grid(const GridSpec& spec, Interpolator::Targets targets,
                       const ArrayView& cotangent, const MutableArrayView& out,
                       const Context& context);

}  // namespace knotwork
