#include "knotwork/gpu.h"

#include "api/executor.h"

namespace knotwork {

Device current_cuda_device() {
  if constexpr (kHasCuda) {
    static const bool kHasDevice = cuda::device_count() > 0;
    if (kHasDevice) return Device::cuda(cuda::callers_device());
  }
  return Device::cuda();
}

Device device_of([[maybe_unused]] const void* address) {
  if constexpr (kHasCuda) return Device::cuda(cuda::device_of(address));
  return Device::cuda();
}

void finish_stream(Device device, Stream stream) {
  if (!device.is_cuda()) return;
  const Executor executor("knotwork", device, {stream});
  if constexpr (kHasCuda) cuda::synchronize(stream);
}

void order_streams(Device device, Stream waiting, Stream first) {
  if (!device.is_cuda()) return;
  const Executor executor("knotwork", device, {});
  if constexpr (kHasCuda) cuda::order_after(waiting, first);
}

void keep_alive(std::shared_ptr<const void> owner, Device device, Stream stream) {
  Executor executor("knotwork", device, {stream});
  executor.new_storage()->borrow(std::move(owner));
}

void set_memory_reclaimer(void (*reclaim)(int device)) { cuda::reclaim_memory = reclaim; }

}  // namespace knotwork
