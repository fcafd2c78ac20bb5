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
}  // namespace knotwork
