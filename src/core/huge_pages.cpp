#include "core/huge_pages.h"

#include <sys/mman.h>

#include <memory>

namespace knotwork {

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, data, bytes)) {
    madvise(data, bytes - bytes % kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace knotwork
