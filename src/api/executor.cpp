#include "api/executor.h"

#include "core/allocator.h"
#include "cuda/runtime/memory.h"
#include "cuda/runtime/usage.h"

namespace knotwork {

Executor::Executor(std::string_view call, Device device, const Context& context)
    : call_(call), device_(device), context_(context) {
  check_strategy(call, context.strategy);
  check_usable(call, device);
#if KNOTWORK_HAS_CUDA
  if (!device.is_cuda()) return;
  guard_.emplace(device.index());
  scratch_scope_.emplace(context.allocator);
  cuda::release_retired(device.index(), context.stream);
#endif
}

Executor::~Executor() {
  if constexpr (kHasCuda) {
    if (!device_.is_cuda()) return;
    for (const auto& storage : used_) storage->usage_->end_use(context_.stream);
    for (const auto& storage : made_) storage->usage_->publish();
  }
}

std::shared_ptr<Storage> Executor::new_storage() {
  auto storage = std::make_shared<Storage>(device_, context_.stream);
  if constexpr (kHasCuda) {
    if (device_.is_cuda()) {
      made_.push_back(storage);
      cuda::pin_if_capturing(context_.stream, storage);
    }
  }
  return storage;
}

void Executor::use(const std::shared_ptr<const Storage>& storage) {
  if constexpr (kHasCuda) {
    if (!storage->usage_) return;
    storage->usage_->begin_use(context_.stream, storage);
    used_.push_back(storage);
  }
}

void Executor::lend(const std::shared_ptr<const Storage>& storage) {
  use(storage);
  if constexpr (kHasCuda) {
    if (storage->usage_) storage->usage_->mark_lent();
  }
}

Scratch Executor::scratch(const Dims& shape, DType dtype) const {
  const std::size_t bytes = element_count(shape) * dtype.bytes;
  std::shared_ptr<void> memory;
  if (context_.allocator) {
    memory = allocate_from(*context_.allocator, bytes, device_, context_.stream);
  } else if (!device_.is_cuda()) {
    memory = cpu::allocate(bytes);
  } else if constexpr (kHasCuda) {
    memory = cuda::allocate_scratch(bytes, context_.stream);
  }
  return {memory, {memory.get(), dtype, shape, dense_strides(shape), device_}};
}

Scratch Executor::copy_of(const ArrayView& source, DType dtype) const {
  Scratch result = scratch(source.shape, dtype);
  copy(source, result.view, context_);
  return result;
}

Input Executor::input(const ArrayView& array, DType dtype, bool layout_suits) const {
  if (layout_suits && array.dtype == dtype && array.device == device_) return {nullptr, array};
  const Scratch copied = copy_of(array, dtype);
  return {copied.memory, copied.view};
}

}  // namespace knotwork
