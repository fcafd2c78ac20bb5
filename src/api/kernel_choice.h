#pragma once

#include <algorithm>
#include <span>

#include "api/queue.h"
#include "knotwork/runtime.h"

namespace knotwork {

/// The kernel that the queue's strategy names, or else the first that serves and pays.
template <typename Kernel, typename Problem>
const Kernel& choose_kernel(const Queue& queue, std::span<const Kernel> kernels,
                            const Problem& problem) {
  const std::string_view wanted = queue.wants_reference() ? "portable" : queue.context().strategy;
  for (const Kernel& kernel : kernels) {
    if (wanted == "auto") {
      if (kernel.serves(problem) && (!kernel.pays || kernel.pays(problem))) return kernel;
    } else if (wanted == kernel.name) {
      if (!kernel.serves(problem))
        fail(queue.call(), "the '", wanted, "' kernel needs ", kernel.needs);
      return kernel;
    }
  }
  if (std::ranges::count(kernel_names(queue.device()), wanted) > 0) {
    fail(queue.call(), "the '", wanted, "' kernel needs another kind of call");
  }
  fail(queue.call(), "there is no '", wanted, "' kernel on ", queue.device());
}

}  // namespace knotwork
