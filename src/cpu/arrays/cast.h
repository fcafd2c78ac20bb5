#pragma once

#include <cstdint>

#include "core/arrays/cast.h"

// Runs of any dtype and stride, to and from dense runs of a working type.
namespace knotwork::cpu {

/// Returns the run itself if it is already dense and of that type, and else `buffer`.
template <typename Working>
const Working* load_run(const void* data, DType dtype, std::int64_t stride, int count,
                        Working* buffer);

template <typename Working>
void store_run(const Working* values, int count, void* data, DType dtype, std::int64_t stride);

}  // namespace knotwork::cpu
