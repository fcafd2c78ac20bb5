#pragma once

#include <algorithm>
#include <memory>

#include "knotwork/context.h"

namespace knotwork {

/// Scratch memory that goes back to the caller's allocator when it is dropped.
inline std::shared_ptr<void> allocate_from(Allocator& allocator, std::size_t bytes, Device device,
                                           Stream stream) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* const data = allocator.allocate(bytes, device, stream);
  if (!data && device.is_cuda()) throw GpuOutOfMemory();
  if (!data) throw std::bad_alloc();
  return {data, [=, &allocator](void*) { allocator.deallocate(data, bytes, device, stream); }};
}

}  // namespace knotwork
