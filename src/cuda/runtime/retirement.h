#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "knotwork/context.h"

struct CUevent_st;

// Deferred frees. This holds what the GPU may still be reading, so that destroying an object never
// has to wait.
namespace knotwork::cuda {

using Holdings = std::vector<std::shared_ptr<const void>>;

/// Drops the holdings once `event`, if there is one, has passed. Makes no CUDA call.
void retire_after(std::shared_ptr<CUevent_st> event, Holdings holdings);

/// For memory whose last use is unknown. It is dropped after a wait for the whole device, and so
/// only once enough has gathered.
void quarantine(int device, Holdings holdings, std::size_t bytes);

/// Drops what can be dropped, at the start of a call on a device, which must be current.
void release_retired(int device, Stream stream);

}  // namespace knotwork::cuda
