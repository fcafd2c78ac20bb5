#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "knotwork/context.h"

// Memory on the current device, from the library's own pool if the device has pools.
namespace knotwork::cuda {

struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return "knotwork: the GPU is out of memory"; }
};

/// If set, this is asked to free other libraries' idle memory before an allocation fails.
inline void (*reclaim_memory)(int device) = nullptr;

/// For one call. It is freed in the order of `stream`, and a captured graph allocates its own.
std::shared_ptr<void> allocate_scratch(std::size_t bytes, Stream stream);

/// For an object, whose `Usage` must retire it. `contents` is null or on the host.
std::shared_ptr<void> allocate_shared(std::size_t bytes, const void* contents, Stream stream);

}  // namespace knotwork::cuda
