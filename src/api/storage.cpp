#include "api/storage.h"

#include "api/executor.h"
#include "cuda/runtime/memory.h"
#include "cuda/runtime/usage.h"

namespace knotwork {

Storage::Storage(Device device, Stream stream) : device_(device), stream_(stream) {
  if constexpr (kHasCuda) {
    if (device.is_cuda()) usage_ = std::make_shared<cuda::Usage>(stream);
  }
}

Storage::~Storage() {
  if constexpr (kHasCuda) {
    if (usage_) usage_->retire(std::move(blocks_), bytes_);
  }
}

Array Storage::as_array(std::shared_ptr<const Storage> storage, const ArrayView& part) {
  return {std::move(storage),
          {const_cast<void*>(part.data), part.dtype, part.shape, part.strides, part.device}};
}

MutableArrayView Storage::allocate(const Dims& shape, DType dtype) {
  const std::size_t bytes = element_count(shape) * dtype.bytes;
  std::shared_ptr<void> block;
  if (!usage_) {
    block = cpu::allocate(bytes);
  } else if constexpr (kHasCuda) {
    block = cuda::allocate_shared(bytes, nullptr, stream_);
  }
  blocks_.push_back(block);
  bytes_ += bytes;
  return {block.get(), dtype, shape, dense_strides(shape), device_};
}

const void* Storage::place(const void* data, std::size_t bytes) {
  if constexpr (kHasCuda) {
    if (usage_ && bytes > 0) {
      bytes_ += bytes;
      return blocks_.emplace_back(cuda::allocate_shared(bytes, data, stream_)).get();
    }
  }
  return data;
}

ArrayView Storage::place(const ArrayView& dense) {
  return {place(dense.data, dense.size() * dense.dtype.bytes), dense.dtype, dense.shape,
          dense.strides, device_};
}

void Storage::borrow(std::shared_ptr<const void> owner) {
  if (!usage_) {
    blocks_.push_back(std::move(owner));
  } else if constexpr (kHasCuda) {
    if (owner) usage_->borrow(std::move(owner));
  }
}

}  // namespace knotwork
