#pragma once

#include "api/spline_space.h"

// From a spline's own coefficients to those that users see. The arrays are in kernel order, and on
// the queue's device.
namespace knotwork {

/// The shape of the coefficients that users see, along the grid's axes.
Dims continued_extents(const SplineSpace& space);

void continue_knots(Queue& queue, const SplineSpace& space, const ArrayView& own,
                    const MutableArrayView& continued);
/// Throws if those that users see would cancel too far to give this spline. Waits for the GPU.
void check_knots_continue(Queue& queue, const SplineSpace& space, const ArrayView& own);
void continue_knots_transposed(Queue& queue, const SplineSpace& space, const ArrayView& continued,
                               const MutableArrayView& own);

}  // namespace knotwork
