#include "api/queue.h"

#include "api/kernel_choice.h"
#include "cuda/memory.h"
#include "cuda/usage.h"
#include "knotwork/runtime.h"

namespace knotwork {

void check_strategy(std::string_view call, std::string_view strategy) {
  if (strategy == "auto" || strategy == "reference") return;
  std::string known = "auto, reference";
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    for (const std::string_view name : kernel_names(device)) {
      if (name == strategy.substr(strategy.starts_with(kPrefer) ? kPrefer.size() : 0)) return;
      if (known.find(name) == std::string::npos) known.append(", ").append(name);
    }
  }
  fail(call, "the strategy must be one of ", known, ", but is '", strategy, "'");
}

void check_usable(std::string_view call, Device device) {
  if (!device.is_cuda()) return;
  if constexpr (kHasCuda) {
    static const int kDevices = cuda::device_count();
    if (kDevices == 0) {
      fail<std::runtime_error>(call, "cannot use ", device, ": ", cuda::why_no_device());
    }
    if (device.index() < 0 || device.index() >= kDevices) {
      fail(call, "cannot use ", device, ": the last device is ", Device::cuda(kDevices - 1));
    }
  } else {
    fail<std::runtime_error>(call, "cannot use ", device, ": this build has no CUDA backend");
  }
}

Queue::Queue(std::string_view call, Device device, const Context& context)
    : call_(call), device_(device), context_(context) {
  check_strategy(call, context.strategy);
  check_usable(call, device);
#if KNOTWORK_HAS_CUDA
  if (!device.is_cuda()) return;
  guard_.emplace(device.index());
  cuda::release_retired(device.index(), context.stream);
#endif
}

Queue::~Queue() {
  if constexpr (kHasCuda) {
    if (!device_.is_cuda()) return;
    for (const auto& storage : used_) storage->usage_->end_use(context_.stream);
    for (const auto& storage : made_) storage->usage_->publish();
  }
}

std::shared_ptr<Storage> Queue::new_storage() {
  auto storage = std::make_shared<Storage>(device_, context_.stream);
  if constexpr (kHasCuda) {
    if (device_.is_cuda()) {
      made_.push_back(storage);
      cuda::pin_if_capturing(context_.stream, storage);
    }
  }
  return storage;
}

void Queue::use(const std::shared_ptr<const Storage>& storage) {
  if constexpr (kHasCuda) {
    if (!storage->usage_) return;
    storage->usage_->begin_use(context_.stream, storage);
    used_.push_back(storage);
  }
}

void Queue::lend(const std::shared_ptr<const Storage>& storage) {
  use(storage);
  if constexpr (kHasCuda) {
    if (storage->usage_) storage->usage_->mark_lent();
  }
}

Scratch Queue::scratch(const Dims& shape, DType dtype) const {
  const std::size_t bytes = element_count(shape) * dtype.bytes;
  std::shared_ptr<void> memory;
  if (!device_.is_cuda()) {
    memory = cpu::allocate(bytes);
  } else if constexpr (kHasCuda) {
    memory = cuda::allocate_scratch(bytes, context_.stream);
  }
  return {memory, {memory.get(), dtype, shape, dense_strides(shape), device_}};
}

Scratch Queue::copy_of(const ArrayView& source, DType dtype) const {
  Scratch result = scratch(source.shape, dtype);
  copy(source, result.view, context_);
  return result;
}

Input Queue::input(const ArrayView& array, DType dtype, bool layout_suits) const {
  if (layout_suits && array.dtype == dtype && array.device == device_) return {nullptr, array};
  const Scratch copied = copy_of(array, dtype);
  return {copied.memory, copied.view};
}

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
  const Queue queue("knotwork", device, {stream});
  if constexpr (kHasCuda) cuda::synchronize(stream);
}

void order_streams(Device device, Stream waiting, Stream first) {
  const Queue queue("knotwork", device, {});
  if constexpr (kHasCuda) cuda::order_after(waiting, first);
}

}  // namespace knotwork
