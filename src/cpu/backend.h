#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/piece_roots.h"
#include "core/problems.h"
#include "core/resample.h"
#include "core/sample.h"
#include "core/search.h"
#include "core/solve.h"

namespace knotwork::cpu {

using SampleKernel = knotwork::SampleKernel<>;
using WarpKernel = Kernel<WarpProblem>;
using WarpBackKernel = Kernel<WarpBackProblem>;
using ResampleKernel = knotwork::ResampleKernel<>;

std::shared_ptr<void> allocate(std::size_t bytes);

std::span<const SampleKernel> sample_kernels();
/// The last is the portable one.
std::span<const ResampleKernel> resample_kernels();
std::span<const WarpKernel> warp_kernels();
std::span<const WarpBackKernel> warp_back_kernels();
/// Whether some ten thousand points meet one sample, as judged from one point in a thousand.
bool has_crowded_sample(const WarpProblem& problem);
/// The instruction set that the tuned kernels use here.
std::string simd_target();

void run(const CopyProblem& problem);
void run(const SolveProblem& problem);
void run(const PrefilterProblem& problem);
void run(const AffineGrid& routine);
void run(const FormulaProblem& problem);
void run(const SumWeights& routine);
/// Returns the flat index, or -1.
std::int64_t run(const SearchProblem& problem);

void run(const PlanProblem& problem);
/// Adds in the order of the plan.
void run(const SplatProblem& problem);
void run(const FindCellStarts& routine);
void run(const SumChunks& routine);
void run(const GatherSplat& routine);

void run(const AlongProblem& problem);
void run(const MeasureFromEpoch& routine);
void run(const FlagOpenSeams& routine);
void run(const SplitHoles& routine);
void run(const Renormalise& routine);

void run(const ShiftPowers& routine);
void run(const FromBernstein& routine);
void run(const FromBSpline& routine);
void run(const FindRoots& routine);
void run(const CarryConstants& routine);
void run(const IntegrateLines& routine);

void run(const ScreenCoordinates& routine);
void run(const DifferenceCoefficients& routine);
void run(const SumCoefficients& routine);
void run(const MeasureRise& routine);
void run(const InsertKnot& routine);
void run(const FromCubicPieces& routine);
void run(const HermitePieces& routine);
void run(const PchipSlopes& routine);
void run(const AkimaSlopes& routine);
void run(const CubicSlopes& routine);

void run(const ReduceProblem& problem);
void run(const PiecewiseProblem& problem);
void run(const CountTrue& problem);
void run(const MaskedMove& problem);
void run(const HornerProblem& problem);
void run(const PowersProblem& problem);
void run(const CompanionProblem& problem);
void run(const SortProblem& problem);

}  // namespace knotwork::cpu
