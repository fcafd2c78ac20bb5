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
struct SplatProblem;
struct SplitHoles;
struct SumChunks;
}  // namespace knotwork
