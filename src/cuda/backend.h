#pragma once

#include <span>

#include "core/piece_roots.h"
#include "core/problems.h"
#include "core/resample.h"
#include "core/sample.h"
#include "core/search.h"
#include "core/solve.h"
#include "cuda/device.h"

// Everything here queues work on the current device, and returns without waiting unless it says so.
namespace knotwork::cuda {

using SampleKernel = knotwork::SampleKernel<Stream>;
using CopyKernel = Kernel<CopyProblem, Stream>;
using FormulaKernel = Kernel<FormulaProblem, Stream>;
using VolumeKernel = Kernel<VolumeProblem, Stream>;
using WarpKernel = Kernel<WarpProblem, Stream>;
using WarpBackKernel = Kernel<WarpBackProblem, Stream>;
using ResampleKernel = knotwork::ResampleKernel<Stream>;

std::span<const CopyKernel> copy_kernels();
std::span<const SampleKernel> sample_kernels();
/// The last is the portable one.
std::span<const ResampleKernel> resample_kernels();
std::span<const WarpKernel> warp_kernels();
std::span<const WarpBackKernel> warp_back_kernels();
/// The resample kernel that needs no tables, and so is considered before they are made.
const FormulaKernel& direct_kernel();
/// The resample kernel that takes three axes at once.
const VolumeKernel& volume_kernel();

void run(const SolveProblem& problem, Stream stream);
void run(const PrefilterProblem& problem, Stream stream);
void run(const AffineGrid& routine, Stream stream);
void run(const FormulaProblem& problem, Stream stream);
void run(const SumWeights& routine, Stream stream);
/// Waits, and returns the flat index, or -1.
std::int64_t run(const SearchProblem& problem, Stream stream);

void run(const PlanProblem& problem, Stream stream);
/// Adds in any order.
void run(const SplatProblem& problem, Stream stream);
void run(const FindCellStarts& routine, Stream stream);
void run(const SumChunks& routine, Stream stream);
void run(const GatherSplat& routine, Stream stream);

void run(const AlongProblem& problem, Stream stream);
void run(const MeasureFromEpoch& routine, Stream stream);
void run(const FlagOpenSeams& routine, Stream stream);
void run(const SplitHoles& routine, Stream stream);
void run(const Renormalise& routine, Stream stream);

void run(const ShiftPowers& routine, Stream stream);
void run(const FromBernstein& routine, Stream stream);
void run(const FromBSpline& routine, Stream stream);
void run(const FindRoots& routine, Stream stream);
void run(const CarryConstants& routine, Stream stream);
void run(const IntegrateLines& routine, Stream stream);

void run(const ScreenCoordinates& routine, Stream stream);
void run(const DifferenceCoefficients& routine, Stream stream);
void run(const SumCoefficients& routine, Stream stream);
void run(const MeasureRise& routine, Stream stream);
void run(const InsertKnot& routine, Stream stream);
void run(const FromCubicPieces& routine, Stream stream);
void run(const HermitePieces& routine, Stream stream);
void run(const PchipSlopes& routine, Stream stream);
void run(const AkimaSlopes& routine, Stream stream);
void run(const CubicSlopes& routine, Stream stream);

void run(const ReduceProblem& problem, Stream stream);
void run(const PiecewiseProblem& problem, Stream stream);
void run(const CountTrue& problem, Stream stream);
void run(const MaskedMove& problem, Stream stream);
void run(const HornerProblem& problem, Stream stream);
void run(const PowersProblem& problem, Stream stream);
void run(const CompanionProblem& problem, Stream stream);
void run(const SortProblem& problem, Stream stream);

}  // namespace knotwork::cuda
