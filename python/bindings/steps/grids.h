#pragma once

#include "knotwork/linear_maps.h"
#include "knotwork/regrid.h"
#include "steps/step.h"

namespace knotwork::python {

/// A step's array axes are its last operands.
Grid grid_of(const Step& step);
InterpolatorOptions table_options_of(const Attributes& given);

/// The maps of a step's grid. They are kept for later steps
/// on the same grid, so a graph factorises once.
LinearMaps maps_of(const Step& step);

/// Likewise for a regridding, whose operands after the first are its source and its target.
Regrid regrid_of(const Step& step);

/// The numbers in a constant that a graph holds as bytes, since it might round them. Its last axis
/// runs over the bytes of one number. Without a `kind` of dtype, it is an ordinary array.
ArrayView from_bytes(const ArrayView& bytes, double kind);

}  // namespace knotwork::python
