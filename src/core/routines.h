#pragma once

// The problems of `copy` and the array routines, named without the templates that come with them.
namespace knotwork {
struct CompanionProblem;
struct CopyProblem;
struct CountTrue;
struct HornerProblem;
struct MaskedMove;
struct PiecewiseProblem;
struct PowersProblem;
struct ReduceProblem;
struct SortProblem;

// Likewise for the routines of B-splines and of 1-d fits.
struct AkimaSlopes;
struct CubicSlopes;
struct DifferenceCoefficients;
struct FromCubicPieces;
struct HermitePieces;
struct InsertKnot;
struct MeasureRise;
struct PchipSlopes;
struct ScreenCoordinates;
struct SumCoefficients;
}  // namespace knotwork
