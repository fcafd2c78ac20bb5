#pragma once

#include <cstddef>
#include <vector>

namespace knotwork {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Asks the system to back any whole huge pages within this host memory by such pages.
void prefer_huge_pages(void* data, std::size_t bytes);

/// Like `reserve`. In small pages, faulting in a long table costs as much as computing it.
template <typename T>
void reserve_in_huge_pages(std::vector<T>& table, std::size_t count) {
  table.reserve(count);
  prefer_huge_pages(table.data(), count * sizeof(T));
}

}  // namespace knotwork
