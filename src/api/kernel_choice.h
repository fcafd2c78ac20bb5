#pragma once

#include <algorithm>
#include <span>

#include "api/queue.h"
#include "knotwork/runtime.h"

namespace knotwork {

/// Whether the queue's strategy names the kernel, or else leaves the choice open and it serves and
/// pays. Throws if it is named and does not serve.
template <typename Kernel, typename Problem>
bool is_chosen(const Queue& queue, const Kernel& kernel, const Problem& problem) {
  const std::string_view wanted = queue.wants_reference() ? "portable" : queue.context().strategy;
  if (wanted == "auto") return kernel.serves(problem) && (!kernel.pays || kernel.pays(problem));
  if (wanted == kernel.name && !kernel.serves(problem)) {
    fail(queue.call(), "the '", wanted, "' kernel needs ", kernel.needs);
  }
  return wanted == kernel.name;
}

template <typename Kernel, typename Problem>
const Kernel& choose_kernel(const Queue& queue, std::span<const Kernel> kernels,
                            const Problem& problem) {
  for (const Kernel& kernel : kernels) {
    if (is_chosen(queue, kernel, problem)) return kernel;
  }
  const std::string_view wanted = queue.context().strategy;
  if (std::ranges::count(kernel_names(queue.device()), wanted) > 0) {
    fail(queue.call(), "the '", wanted, "' kernel needs another kind of call");
  }
  fail(queue.call(), "there is no '", wanted, "' kernel on ", queue.device());
}

}  // namespace knotwork
