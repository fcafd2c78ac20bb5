#pragma once

#include <memory>

#include "api/executor.h"
#include "core/resample/tap_layout.h"

// Tap tables and their packed copies, shared by all threads. The least recently used are dropped.
namespace knotwork {

/// The most that the cache holds, on the host and all devices together.
inline constexpr std::size_t kTapCacheBytes = std::size_t{48} << 20;

std::shared_ptr<const TapTable> tap_table(const TapRule& rule);

struct PlacedTaps {
  std::shared_ptr<const Storage> storage;
  PackedTaps taps;
  std::size_t bytes = 0;
};

/// A table in a layout, on the executor's device, and not cached.
PlacedTaps place_taps(Executor& executor, const TapTable& table, TapLayout layout);

/// The rule's table in a layout, on the executor's device and in use by the executor.
PlacedTaps cached_taps(Executor& executor, const TapRule& rule, const TapTable& table,
                       TapLayout layout);

/// A name for a table that has no rule. It is never zero, and never given twice.
std::uint64_t new_table_id();
PlacedTaps cached_taps(Executor& executor, std::uint64_t table_id, const TapTable& table,
                       TapLayout layout);

std::size_t tap_cache_bytes();

}  // namespace knotwork
