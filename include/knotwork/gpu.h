#pragma once

#include <memory>

#include "knotwork/context.h"

// For code that shares GPUs and streams with other libraries, and has no CUDA runtime of its own.
namespace knotwork {

/// The calling thread's GPU, or the first if it has none.
Device current_cuda_device();
/// The GPU that holds an address.
Device device_of(const void* address);

/// Waits for the work that is queued on a stream.
void finish_stream(Device device, Stream stream);
/// Makes work queued later on `waiting` follow the work now queued on `first`.
void order_streams(Device device, Stream waiting, Stream first);
/// Holds `owner` until the work now queued on the stream has run. It does not wait.
void keep_alive(std::shared_ptr<const void> owner, Device device, Stream stream);

/// `reclaim` is asked to free other libraries' idle memory on a GPU, before an allocation there
/// fails. Set it before any call starts.
void set_memory_reclaimer(void (*reclaim)(int device));

}  // namespace knotwork
