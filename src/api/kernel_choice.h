#pragma once

#include <algorithm>
#include <span>

#include "api/executor.h"
#include "knotwork/runtime.h"

namespace knotwork {

/// A strategy that starts with this names a kernel that is taken only where it serves.
inline constexpr std::string_view kPrefer = "prefer ";

/// The kernel that the executor's strategy names, or else the first that serves and pays. Null if
/// the strategy forces one that is not among these. Throws if it forces one that does not serve.
template <typename Kernel, typename Problem>
const Kernel* find_kernel(const Executor& executor, std::span<const Kernel> kernels,
                          const Problem& problem) {
  std::string_view wanted = executor.wants_reference() ? "portable" : executor.context().strategy;
  if (wanted != "auto") {
    const bool is_forced = !wanted.starts_with(kPrefer);
    if (!is_forced) wanted.remove_prefix(kPrefer.size());
    const auto named = std::ranges::find(kernels, wanted, &Kernel::name);
    if (named != kernels.end() && named->serves(problem)) return &*named;
    if (named != kernels.end() && is_forced)
      fail<KernelRefusal>(executor.call(), "the '", wanted, "' kernel needs ", named->needs);
    // A list of one is tried before the engine's main list, where the preferred kernel may be.
    if (is_forced || kernels.size() == 1) return nullptr;
  }
  const auto first = std::ranges::find_if(kernels, [&](const Kernel& kernel) {
    return kernel.serves(problem) && (!kernel.pays || kernel.pays(problem));
  });
  return first == kernels.end() ? nullptr : &*first;
}

/// Likewise, among all of an engine's kernels, of which the last serves everything.
template <typename Kernel, typename Problem>
const Kernel& choose_kernel(const Executor& executor, std::span<const Kernel> kernels,
                            const Problem& problem) {
  if (const Kernel* const found = find_kernel(executor, kernels, problem)) return *found;
  const std::string_view wanted = executor.context().strategy;
  if (wanted.starts_with(kPrefer)) return kernels.back();
  if (std::ranges::count(kernel_names(executor.device()), wanted) > 0)
    fail<KernelRefusal>(executor.call(), "the '", wanted, "' kernel needs another kind of call");
  fail<KernelRefusal>(executor.call(), "there is no '", wanted, "' kernel on ", executor.device());
}

}  // namespace knotwork
