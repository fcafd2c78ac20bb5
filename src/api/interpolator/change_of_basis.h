#pragma once

#include "api/interpolator/grid_spec.h"

// From the coefficients on a spline's own knots to those that users see, which are on continued
// knots (see `KnotRule`). The arrays are in kernel order (`GridSpec::to_kernel_order`), and on the
// executor's device.
namespace knotwork {

/// The shape of the coefficients that users see, along the grid's axes.
Dims continued_extents(const GridSpec& spec);

void continue_knots(Executor& executor, const GridSpec& spec, const ArrayView& own,
                    const MutableArrayView& continued);
/// Throws if the continued coefficients would lose so much to cancellation that they miss the
/// spline's values at its nodes. Waits for the GPU.
void check_knots_continue(Executor& executor, const GridSpec& spec, const ArrayView& own);
void continue_knots_transposed(Executor& executor, const GridSpec& spec, const ArrayView& continued,
                               const MutableArrayView& own);

}  // namespace knotwork
