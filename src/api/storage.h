#pragma once

#include <memory>
#include <vector>

#include "knotwork/array.h"

namespace knotwork {

namespace cuda {
class Usage;
}
class Executor;

/// The memory behind an object. `Executor::new_storage` makes one, and only that executor may add
/// to it. Whoever reads it later calls `Executor::use`.
class detail::Storage {
 public:
  Storage(Device device, Stream stream);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  Device device() const { return device_; }
  /// The stream that fills it.
  Stream stream() const { return stream_; }

  /// A handle on part of a storage, for the caller.
  static Array as_array(std::shared_ptr<const Storage> storage, const ArrayView& part);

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
  /// Keeps another storage alive until the last use of this one has run. The executor must be using
  /// that one.
  void share(std::shared_ptr<const Storage> other) { blocks_.push_back(std::move(other)); }

 private:
  friend class knotwork::Executor;

  const void* place(const void* data, std::size_t bytes);

  Device device_;
  Stream stream_;
  std::vector<std::shared_ptr<const void>> blocks_;
  std::size_t bytes_ = 0;
  /// Null on the CPU.
  std::shared_ptr<cuda::Usage> usage_;
};

using detail::Storage;

}  // namespace knotwork
