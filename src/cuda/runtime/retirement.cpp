#include "cuda/runtime/retirement.h"

#include <atomic>
#include <list>
#include <map>
#include <mutex>

#include "cuda/runtime/device.h"
#include "cuda/runtime/runtime.h"

namespace knotwork::cuda {

namespace {

constexpr std::size_t kQuarantineBytes = std::size_t{256} << 20;
/// What even the smallest entry counts as, which bounds their number.
constexpr std::size_t kLeastBytes = 64 << 10;

struct Waiting {
  std::shared_ptr<CUevent_st> event;
  Holdings holdings;
};

struct Quarantine {
  std::vector<Holdings> entries;
  std::size_t bytes = 0;
};

struct Retired {
  std::mutex mutex;
  std::list<Waiting> waiting;
  std::map<int, Quarantine> quarantines;
  /// Whether `release_retired` may have work to do.
  std::atomic<bool> pending = false;
};

Retired& retired() {
  static auto& instance = *new Retired;  // never destroyed: what it holds may need Python
  return instance;
}

}  // namespace

void retire_after(std::shared_ptr<CUevent_st> event, Holdings holdings) {
  const std::lock_guard lock(retired().mutex);
  retired().waiting.push_back({std::move(event), std::move(holdings)});
  retired().pending = true;
}

void quarantine(int device, Holdings holdings, std::size_t bytes) {
  const std::lock_guard lock(retired().mutex);
  Quarantine& own = retired().quarantines[device];
  own.entries.push_back(std::move(holdings));
  own.bytes += std::max(bytes, kLeastBytes);
  if (own.bytes >= kQuarantineBytes) retired().pending = true;
}

void release_retired(int device, Stream stream) {
  Retired& all = retired();
  if (!all.pending) return;
  if (is_capturing(stream) || !default_stream_is_usable()) return;
  const RelaxedCaptureMode relaxed;
  // These are dropped outside the lock, since that may retire more.
  std::list<Waiting> finished;
  Quarantine overdue;
  {
    const std::lock_guard lock(all.mutex);
    for (auto next = all.waiting.begin(); next != all.waiting.end();) {
      const auto entry = next++;
      if (!entry->event || cudaEventQuery(entry->event.get()) != cudaErrorNotReady) {
        finished.splice(finished.end(), all.waiting, entry);
      }
    }
    all.pending = !all.waiting.empty();
    for (auto& [index, own] : all.quarantines) {
      if (own.bytes < kQuarantineBytes) continue;
      if (index == device) {
        std::swap(own, overdue);
      } else {
        all.pending = true;
      }
    }
  }
  if (overdue.bytes > 0 && !wait_for_device()) {
    for (Holdings& entry : overdue.entries) {
      quarantine(device, std::move(entry), overdue.bytes / overdue.entries.size());
    }
  }
}

}  // namespace knotwork::cuda
