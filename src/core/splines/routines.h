#pragma once

#include <variant>

#include "core/splines/bspline_calculus.h"
#include "core/splines/cubic_slopes.h"
#include "core/splines/hermite.h"
#include "core/splines/piece_roots.h"

namespace knotwork {

/// The steps of the calculus and the fits of polynomials and B-splines. Each is either a function
/// of the index of one of its `items()`, or a `RunningSum`.
using SplineRoutine =
    std::variant<ShiftPowers, FromBernstein, FromBSpline, FindRoots, CarryConstants, IntegrateLines,
                 ScreenCoordinates, DifferenceCoefficients, SumCoefficients, MeasureRise,
                 InsertKnot, FromCubicPieces, HermitePieces, PchipSlopes, AkimaSlopes, CubicSlopes>;

/// A routine that adds up a term for each piece of each line, as `sum_line` does.
template <typename Routine>
concept RunningSum = requires(const Routine& routine) { routine.range(); };

}  // namespace knotwork
