#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/arrays/search.h"
#include "core/resample/resample.h"
#include "core/sample/sample.h"

namespace knotwork {
struct LabelProblem;
struct WarpBackProblem;
struct WarpProblem;
}  // namespace knotwork

namespace knotwork::cpu {

using SampleKernel = knotwork::SampleKernel<>;
using LabelKernel = Kernel<LabelProblem>;
using WarpKernel = Kernel<WarpProblem>;
using WarpBackKernel = Kernel<WarpBackProblem>;
using ResampleKernel = knotwork::ResampleKernel<>;

std::shared_ptr<void> allocate(std::size_t bytes);

std::span<const SampleKernel> sample_kernels();
/// The last is the portable one.
std::span<const ResampleKernel> resample_kernels();
std::span<const LabelKernel> label_kernels();
std::span<const WarpKernel> warp_kernels();
std::span<const WarpBackKernel> warp_back_kernels();
/// Whether some ten thousand points meet one sample, as judged from one point in a thousand.
bool has_crowded_sample(const WarpProblem& problem);
/// The instruction set that the tuned kernels use here.
std::string simd_target();

/// For the problems that have no choice of kernels. Each is specialised beside its code.
template <typename Problem>
void run(const Problem& problem);
/// Returns the flat index, or -1.
std::int64_t run(const SearchProblem& problem);

}  // namespace knotwork::cpu
