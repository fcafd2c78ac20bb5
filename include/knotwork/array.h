#pragma once

#include <memory>
#include <utility>

#include "knotwork/array_view.h"

namespace knotwork {

namespace detail {
class Storage;
}  // namespace detail

/// An array in the library's own memory, which lives as long as any copy of this handle. On a GPU,
/// its release never waits.
class Array {
 public:
  /// Dense, and not initialised.
  Array(const Dims& shape, DType dtype, Device device, const Context& context = {});
  /// A dense copy of an array on the host. It does not wait for the stream.
  static Array upload(const ArrayView& source, Device device, const Context& context = {});

  /// For work on the stream that made it. Call `publish` once all of that is queued.
  const MutableArrayView& view() const { return view_; }
  /// Makes `lend` to other streams, and the release of the memory, wait for the work that is now
  /// queued on that stream. It is only for an array that the caller made, while that stream lives.
  void publish() const;
  /// Returns the view, ready for any work that is queued later on the context's stream.
  const MutableArrayView& lend(const Context& context = {}) const;

 private:
  friend class detail::Storage;

  Array(std::shared_ptr<const detail::Storage> storage, const MutableArrayView& view)
      : storage_(std::move(storage)), view_(view) {}

  std::shared_ptr<const detail::Storage> storage_;
  MutableArrayView view_;
};

}  // namespace knotwork
