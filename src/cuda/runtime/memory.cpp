#include "cuda/runtime/memory.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "core/allocator.h"
#include "cuda/runtime/device.h"
#include "cuda/runtime/runtime.h"
#include "cuda/runtime/usage.h"

namespace knotwork::cuda {

namespace {

thread_local Allocator* scratch_allocator = nullptr;

/// Without a reserve, every wait would hand the pool's idle memory back to the driver.
constexpr std::uint64_t kLeastReserve = std::uint64_t{256} << 20;

/// Keeps a pool's reserve in step with its large objects. A table that is refitted at every step
/// then finds room for its successor and its scratch memory, which take milliseconds to map anew.
class Reserve {
 public:
  static constexpr std::size_t kLargeObject = kLeastReserve / 32;

  void count(cudaMemPool_t pool, std::int64_t change) noexcept {
    const std::lock_guard lock(mutex_);
    if (most_idle_ == 0) {
      std::size_t free = 0, total = 0;
      cudaMemGetInfo(&free, &total);
      most_idle_ = total / 16;
    }
    in_objects_ += change;
    std::uint64_t kept = kLeastReserve + in_objects_ + std::min(3 * in_objects_, most_idle_);
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
  }

 private:
  std::mutex mutex_;
  std::uint64_t in_objects_ = 0, most_idle_ = 0;
};

struct Resources {
  std::once_flag made;
  /// Null if the device has none, as a virtual GPU may not.
  cudaMemPool_t pool = nullptr;
  cudaStream_t cleanup = nullptr;
  /// For uploads that must not queue behind the caller's work.
  cudaStream_t upload = nullptr;
  mutable Reserve reserve;
};

cudaMemPool_t make_pool(int device) {
  if (!device_attribute(cudaDevAttrMemoryPoolsSupported) || std::getenv("KNOTWORK_NO_MEMORY_POOL"))
    return nullptr;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
  std::uint64_t reserve = kLeastReserve;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &reserve),
        "configure a memory pool");
  return pool;
}

/// The device must be current on the first call.
const Resources& resources(int device) {
  // Never destroyed: objects may outlive any static, and the driver cleans up at exit.
  static auto& all = *new std::vector<Resources>(device_count());
  Resources& own = all.at(device);
  std::call_once(own.made, [&] {
    const RelaxedCaptureMode relaxed;
    own.pool = make_pool(device);
    for (cudaStream_t* stream : {&own.cleanup, &own.upload})
      check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), "create a stream");
  });
  return own;
}

void* allocate(std::size_t bytes, cudaMemPool_t pool, Stream stream) {
  void* data = nullptr;
  bytes = std::max<std::size_t>(bytes, 1);
  const auto attempt = [&] {
    return pool ? cudaMallocFromPoolAsync(&data, bytes, pool, stream) : cudaMalloc(&data, bytes);
  };
  cudaError_t status = attempt();
  if (status == cudaErrorMemoryAllocation && reclaim_memory) {
    cudaGetLastError();
    reclaim_memory(current_device());
    status = attempt();
  }
  check(status, "allocate memory");
  return data;
}

/// Its release waits for the whole device.
std::shared_ptr<void> allocate_without_pool(std::size_t bytes) {
  const RelaxedCaptureMode relaxed;
  return {allocate(bytes, nullptr, nullptr), [](void* data) {
            const RelaxedCaptureMode relaxed_to_free;
            cudaFree(data);
          }};
}

}  // namespace

cudaStream_t cleanup_stream(int device) { return resources(device).cleanup; }

ScratchScope::ScratchScope(Allocator* allocator)
    : previous_(std::exchange(scratch_allocator, allocator)) {}

ScratchScope::~ScratchScope() { scratch_allocator = previous_; }

std::shared_ptr<void> allocate_scratch(std::size_t bytes, Stream stream) {
  if (scratch_allocator)
    return allocate_from(*scratch_allocator, bytes, Device::cuda(current_device()), stream);
  if (cudaMemPool_t pool = resources(current_device()).pool)
    return {allocate(bytes, pool, stream), [stream](void* data) { cudaFreeAsync(data, stream); }};
  std::shared_ptr<void> memory = allocate_without_pool(bytes);
  pin_if_capturing(stream, memory);
  return memory;
}

std::shared_ptr<void> allocate_shared(std::size_t bytes, const void* contents, Stream stream) {
  const Resources& own = resources(current_device());
  // An object made during a capture has to exist now, not when the graph runs.
  const bool capturing = is_capturing(stream);
  const RelaxedCaptureMode relaxed;
  Stream filling =
      capturing || (contents && upload_would_wait(bytes, stream)) ? own.upload : stream;

  const std::int64_t counted = own.pool && bytes >= Reserve::kLargeObject ? std::int64_t(bytes) : 0;
  const auto release = [&own, counted](void* data) {
    const RelaxedCaptureMode relaxed_to_free;
    cudaFreeAsync(data, own.cleanup);
    if (counted > 0) own.reserve.count(own.pool, -counted);
  };
  auto memory = own.pool ? std::shared_ptr<void>(allocate(bytes, own.pool, filling), release)
                         : allocate_without_pool(bytes);
  if (counted > 0) own.reserve.count(own.pool, counted);
  if (contents) transfer(memory.get(), contents, bytes, filling);
  if (capturing) {
    synchronize(filling);
  } else if (filling != stream) {
    order_after(stream, filling);
  }
  return memory;
}

}  // namespace knotwork::cuda
