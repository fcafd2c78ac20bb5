#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "cpu/backend.h"

namespace knotwork::cpu {

std::shared_ptr<void> allocate(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64, kHugePage = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* data = nullptr;
  if (posix_memalign(&data, alignment, bytes) != 0) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Scattered reads of a large table would otherwise miss the TLB nearly every time.
  if (alignment == kHugePage) madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return {data, std::free};
}

}  // namespace knotwork::cpu
