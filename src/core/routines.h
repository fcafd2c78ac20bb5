#pragma once

// Problems and routines, named without the templates that come with them.
namespace knotwork {
struct AlongProblem;
struct CompanionProblem;
struct CopyProblem;
struct CountTrue;
struct FindCellStarts;
struct GatherSplat;
struct HornerProblem;
struct MaskedMove;
struct MeasureFromEpoch;
struct PiecewiseProblem;
struct PlanProblem;
struct PowersProblem;
struct ReduceProblem;
struct Renormalise;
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
struct SplatProblem;
struct SplitHoles;
struct SumChunks;
struct SumCoefficients;
}  // namespace knotwork
