#include <cstdlib>
#include <new>

#include "core/huge_pages.h"
#include "cpu/backend.h"

namespace knotwork::cpu {

std::shared_ptr<void> allocate(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* data = nullptr;
  if (posix_memalign(&data, alignment, bytes) != 0) throw std::bad_alloc();
  // Scattered reads of a large table would otherwise miss the TLB nearly every time.
  prefer_huge_pages(data, bytes);
  return {data, std::free};
}

}  // namespace knotwork::cpu
