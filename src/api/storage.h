#pragma once

#include <memory>
#include <vector>

#include "knotwork/array_view.h"

namespace knotwork {

namespace cuda {
class Usage;
}

/// The memory behind an object. `Queue::new_storage` makes one, and only that queue may add to it.
/// Whoever reads it later calls `Queue::use`.
class Storage {
 public:
  Storage(Device device, Stream stream);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  Device device() const { return device_; }

  /// A dense array, not initialised.
  MutableArrayView allocate(const Dims& shape, DType dtype);

  /// Makes a host table readable on the device. On the CPU that is the table itself.
  template <typename T>
  const T* place(const std::vector<T>& table) {
    return static_cast<const T*>(place(table.data(), table.size() * sizeof(T)));
  }
  /// Likewise for a dense host array.
  ArrayView place(const ArrayView& dense);

  /// Keeps someone else's memory alive until the last use of this storage has run.
  void borrow(std::shared_ptr<const void> owner);
  /// Extends every use of this storage to another, which the queue must be using.
  void share(std::shared_ptr<const Storage> other) { blocks_.push_back(std::move(other)); }

 private:
  friend class Queue;

  const void* place(const void* data, std::size_t bytes);

  Device device_;
  Stream stream_;
  std::vector<std::shared_ptr<const void>> blocks_;
  std::size_t bytes_ = 0;
  /// Null on the CPU.
  std::shared_ptr<cuda::Usage> usage_;
};

}  // namespace knotwork
