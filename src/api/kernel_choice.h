#pragma once

#include <algorithm>
#include <span>

#include "api/queue.h"
#include "knotwork/runtime.h"

namespace knotwork {

/// A strategy that starts with this names a kernel that is taken only where it serves.
inline constexpr std::string_view kPrefer = "prefer ";

/// One kernel of one engine. Several engines may have a kernel of the same name.
struct KernelRecord {
  std::string_view engine, name;
  /// So far, in this process.
  std::int64_t launches;
};

std::vector<KernelRecord> kernel_records(Device device);

/// The kernel that the queue's strategy names, or else the first that serves and pays. Null if the
/// strategy forces one that is not among these. Throws if it forces one that does not serve.
template <typename Kernel, typename Problem>
const Kernel* find_kernel(const Queue& queue, std::span<const Kernel> kernels,
                          const Problem& problem) {
  std::string_view wanted = queue.wants_reference() ? "portable" : queue.context().strategy;
  if (wanted != "auto") {
    const bool is_forced = !wanted.starts_with(kPrefer);
    if (!is_forced) wanted.remove_prefix(kPrefer.size());
    const auto named = std::ranges::find(kernels, wanted, &Kernel::name);
    if (named != kernels.end() && named->serves(problem)) return &*named;
    if (named != kernels.end() && is_forced)
      fail<KernelRefusal>(queue.call(), "the '", wanted, "' kernel needs ", named->needs);
    // A kernel that is considered on its own must not get ahead of the one that is preferred.
    if (is_forced || kernels.size() == 1) return nullptr;
  }
  const auto first = std::ranges::find_if(kernels, [&](const Kernel& kernel) {
    return kernel.serves(problem) && (!kernel.pays || kernel.pays(problem));
  });
  return first == kernels.end() ? nullptr : &*first;
}

/// Likewise, among all of an engine's kernels, of which the last serves everything.
template <typename Kernel, typename Problem>
const Kernel& choose_kernel(const Queue& queue, std::span<const Kernel> kernels,
                            const Problem& problem) {
  if (const Kernel* const found = find_kernel(queue, kernels, problem)) return *found;
  const std::string_view wanted = queue.context().strategy;
  if (wanted.starts_with(kPrefer)) return kernels.back();
  if (std::ranges::count(kernel_names(queue.device()), wanted) > 0)
    fail<KernelRefusal>(queue.call(), "the '", wanted, "' kernel needs another kind of call");
  fail<KernelRefusal>(queue.call(), "there is no '", wanted, "' kernel on ", queue.device());
}

}  // namespace knotwork
