#pragma once

// Nearly every file sees the backends' lists of problems and routines, and few need these in full.

namespace knotwork {

struct AffineGrid;
struct AkimaSlopes;
struct AlongProblem;
struct CompanionProblem;
struct CopyProblem;
struct CountTrue;
struct CubicSlopes;
struct DifferenceCoefficients;
struct FindCellStarts;
struct FlagOpenSeams;
struct FromCubicPieces;
struct GatherSplat;
struct HermitePieces;
struct HornerProblem;
struct InsertKnot;
struct MaskedMove;
struct MeasureFromEpoch;
struct MeasureRise;
struct PchipSlopes;
struct PiecewiseProblem;
struct PlanProblem;
struct PowersProblem;
struct PrefilterProblem;
struct ReduceProblem;
struct Renormalise;
struct ScreenCoordinates;
struct SortProblem;
struct SplatProblem;
struct SplitHoles;
struct SumChunks;
struct SumCoefficients;
struct WarpBackProblem;
struct WarpProblem;

}  // namespace knotwork
