#pragma once

#include <cstddef>
#include <memory>

#include "knotwork/context.h"

// Memory on the current device, from the library's own pool if the device has pools.
namespace knotwork::cuda {

/// If set, this is asked to free other libraries' idle memory before an allocation fails.
inline void (*reclaim_memory)(int device) = nullptr;

/// While this lives, the thread's `allocate_scratch` asks `allocator`, or the pool if that is null.
/// Like the current device, it then reaches every kernel's launch with no argument.
class ScratchScope {
 public:
  explicit ScratchScope(Allocator* allocator);
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
  ~ScratchScope();

 private:
  Allocator* previous_;
};

/// For one call. It is freed in the order of `stream`, and a captured graph allocates its own.
std::shared_ptr<void> allocate_scratch(std::size_t bytes, Stream stream);

/// For an object, whose `Usage` must retire it. `contents` is null or on the host.
std::shared_ptr<void> allocate_shared(std::size_t bytes, const void* contents, Stream stream);

}  // namespace knotwork::cuda
