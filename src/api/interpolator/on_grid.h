#pragma once

#include "api/interpolator/coefficient_table.h"
#include "core/interpolator/axis_taps.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// Checks the targets, for coefficients whose axes are in the order given.
Dims shape_on_grid(const GridSpec& spec, const ArrayView& coefficients,
                   Interpolator::Targets targets);

/// `Interpolator::on_grid`, for targets and an output whose shapes have been checked.
void evaluate_on_grid(const CoefficientTable& table, Interpolator::Targets targets,
                      const Orders& nu, const MutableArrayView& out, const Context& context);

/// Its transpose, likewise, into coefficients in the order given. The grid must have neither PCHIP
/// nor `skipna`.
void transpose_on_grid(const GridSpec& spec, Interpolator::Targets targets, const Orders& nu,
                       const ArrayView& cotangent, const MutableArrayView& out,
                       const Context& context);

/// For each axis, coordinates that are measured from its epoch, or none for its nodes.
using GridLines = std::vector<std::optional<std::vector<double>>>;

/// The same as `evaluate_on_grid`, into an array that has the grid's axes first.
void evaluate_on_lines(Executor& executor, const CoefficientTable& table, const GridLines& lines,
                       const Orders& nu, const MutableArrayView& out);

/// Applies the transpose of each axis's taps, and copies along an axis that has none. Both arrays
/// are in kernel order. Coefficients that no tap reaches are zeroed.
void spread_by_taps(Executor& executor, std::span<const std::optional<AxisTaps>> taps,
                    const ArrayView& cotangent, const MutableArrayView& out);

}  // namespace knotwork
