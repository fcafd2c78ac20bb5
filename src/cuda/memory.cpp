#include "cuda/memory.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <vector>

#include "cuda/device.h"
#include "cuda/runtime.h"

namespace knotwork::cuda {

namespace {

struct Resources {
  std::once_flag made;
  cudaMemPool_t pool = nullptr;
  cudaStream_t cleanup = nullptr;
};

/// The device must be current on the first call.
const Resources& resources(int device) {
  // Never destroyed: objects may outlive any static, and the driver cleans up at exit.
  static auto& all = *new std::vector<Resources>(device_count());
  Resources& own = all.at(device);
  std::call_once(own.made, [&] {
    const BesideCapture beside;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    check(cudaMemPoolCreate(&own.pool, &properties), "create a memory pool");
    // Without a reserve, every wait would hand the scratch memory back to the driver.
    std::uint64_t reserve = std::uint64_t{256} << 20;
    check(cudaMemPoolSetAttribute(own.pool, cudaMemPoolAttrReleaseThreshold, &reserve),
          "configure a memory pool");
    check(cudaStreamCreateWithFlags(&own.cleanup, cudaStreamNonBlocking), "create a stream");
  });
  return own;
}

void* allocate(std::size_t bytes, int device, Stream stream) {
  void* data = nullptr;
  check(cudaMallocFromPoolAsync(&data, std::max<std::size_t>(bytes, 1), resources(device).pool,
                                stream),
        "allocate memory");
  return data;
}

}  // namespace

cudaStream_t cleanup_stream(int device) { return resources(device).cleanup; }

std::shared_ptr<void> allocate_scratch(std::size_t bytes, Stream stream) {
  return {allocate(bytes, current_device(), stream),
          [stream](void* data) { cudaFreeAsync(data, stream); }};
}

std::shared_ptr<void> allocate_shared(std::size_t bytes, const void* contents, Stream stream) {
  const int device = current_device();
  cudaStream_t cleanup = cleanup_stream(device);
  // An object made during a capture has to exist now, not when the graph runs.
  const bool capturing = is_capturing(stream);
  const BesideCapture beside;
  if (capturing) stream = cleanup;

  std::shared_ptr<void> memory(allocate(bytes, device, stream), [cleanup](void* data) {
    const BesideCapture freeing_beside;
    cudaFreeAsync(data, cleanup);
  });
  if (contents) transfer(memory.get(), contents, bytes, stream);
  if (capturing) synchronize(stream);
  return memory;
}

}  // namespace knotwork::cuda
