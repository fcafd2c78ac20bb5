#pragma once

#include <span>

#include "core/arrays/search.h"
#include "core/resample/resample.h"
#include "core/sample/sample.h"
#include "cuda/runtime/device.h"

namespace knotwork {
struct ArgmaxProblem;
struct CopyProblem;
struct CropsProblem;
struct LabelProblem;
struct WarpBackProblem;
struct WarpProblem;
}  // namespace knotwork

// Everything here queues work on the current device, and returns without waiting unless it says so.
namespace knotwork::cuda {

using SampleKernel = knotwork::SampleKernel<Stream>;
using CopyKernel = Kernel<CopyProblem, Stream>;
using FormulaKernel = Kernel<FormulaProblem, Stream>;
using VolumeKernel = Kernel<VolumeProblem, Stream>;
using LabelKernel = Kernel<LabelProblem, Stream>;
using ArgmaxKernel = Kernel<ArgmaxProblem, Stream>;
using CropsKernel = Kernel<CropsProblem, Stream>;
using WarpKernel = Kernel<WarpProblem, Stream>;
using WarpBackKernel = Kernel<WarpBackProblem, Stream>;
using ResampleKernel = knotwork::ResampleKernel<Stream>;

std::span<const CopyKernel> copy_kernels();
std::span<const SampleKernel> sample_kernels();
/// The last is the portable one.
std::span<const ResampleKernel> resample_kernels();
std::span<const LabelKernel> label_kernels();
std::span<const WarpKernel> warp_kernels();
std::span<const WarpBackKernel> warp_back_kernels();
/// The resample kernel that needs no tables, and so is considered before they are made.
const FormulaKernel& direct_kernel();
/// The resample kernel that takes three axes at once.
const VolumeKernel& volume_kernel();
/// The resample kernel that keeps only the index of the greatest class.
const ArgmaxKernel& argmax_kernel();
/// The resample kernel that gives each image a window of its own.
const CropsKernel& crops_kernel();

/// For the problems that have no choice of kernels. Each is specialised beside its code.
template <typename Problem>
void run(const Problem& problem, Stream stream);
/// Waits, and returns the flat index, or -1.
std::int64_t run(const SearchProblem& problem, Stream stream);

}  // namespace knotwork::cuda
