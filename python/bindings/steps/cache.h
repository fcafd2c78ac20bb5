#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <unordered_map>

namespace knotwork::python {

/// What steps have prepared for the grids that they used last. A graph whose axes change at every
/// call must not fill the memory.
template <typename Prepared>
class GridCache {
 public:
  /// `make()` gives a `Prepared` and the number of its nodes. It runs outside the lock.
  template <typename Make>
  static Prepared get(const std::string& key, Make make) {
    static GridCache& cache = *new GridCache;  // never destroyed, since CUDA may be gone by then
    if (const std::lock_guard lock(cache.mutex_); true) {
      if (const auto found = cache.entries_.find(key); found != cache.entries_.end()) {
        found->second.last_use = ++cache.clock_;
        return found->second.prepared;
      }
    }
    const auto [prepared, nodes] = make();
    cache.keep(key, prepared, nodes);
    return prepared;
  }

 private:
  static constexpr std::size_t kLeastGrids = 4, kMostGrids = 256;
  static constexpr std::int64_t kMostNodes = 1 << 20;
  struct Entry {
    Prepared prepared;
    std::int64_t nodes, last_use;
  };

  void keep(const std::string& key, const Prepared& prepared, std::int64_t nodes) {
    const std::lock_guard lock(mutex_);
    if (entries_.emplace(key, Entry{prepared, nodes, ++clock_}).second) nodes_ += nodes;
    while (entries_.size() > kMostGrids || (nodes_ > kMostNodes && entries_.size() > kLeastGrids)) {
      const auto oldest = std::ranges::min_element(
          entries_, {}, [](const auto& entry) { return entry.second.last_use; });
      nodes_ -= oldest->second.nodes;
      entries_.erase(oldest);
    }
  }

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::int64_t nodes_ = 0, clock_ = 0;
};

}  // namespace knotwork::python
