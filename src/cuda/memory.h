#pragma once

#include <cstddef>
#include <memory>

#include "knotwork/context.h"

// Memory on the current device, from the library's own pool.
namespace knotwork::cuda {

/// For one call. It is freed in the order of `stream`, and a captured graph allocates its own.
std::shared_ptr<void> allocate_scratch(std::size_t bytes, Stream stream);

/// For an object, whose `Usage` must retire it. `contents` is null or on the host.
std::shared_ptr<void> allocate_shared(std::size_t bytes, const void* contents, Stream stream);

}  // namespace knotwork::cuda
