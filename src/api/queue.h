#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "api/storage.h"
#include "core/error.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "cuda/device.h"

namespace knotwork {

inline constexpr bool kHasCuda = KNOTWORK_HAS_CUDA;

/// A temporary array. It may be dropped as soon as its last use has been queued.
struct Scratch {
  std::shared_ptr<void> memory;
  MutableArrayView view;
};

/// An array as a kernel needs it, with the memory of the copy if one had to be made.
struct Input {
  std::shared_ptr<void> memory;
  ArrayView view;
};

/// The work of one call on one device, which is current for as long as the queue lives.
class Queue {
 public:
  /// `call` starts every error message.
  Queue(std::string_view call, Device device, const Context& context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  std::string_view call() const { return call_; }
  Device device() const { return device_; }
  const Context& context() const { return context_; }
  bool wants_reference() const { return context_.strategy == "reference"; }

  /// Other streams see it filled once this queue is destroyed.
  std::shared_ptr<Storage> new_storage();
  /// Orders this call after the filling of `storage`, and before its release.
  void use(const std::shared_ptr<const Storage>& storage);
  /// Like `use`, for memory that the caller's own code is about to be shown.
  void lend(const std::shared_ptr<const Storage>& storage);

  Scratch scratch(const Dims& shape, DType dtype) const;
  /// A dense copy on this device.
  Scratch copy_of(const ArrayView& source, DType dtype) const;

  /// The array itself if it has the dtype, and else a copy.
  Input input(const ArrayView& array, DType dtype, bool layout_suits = true) const;

  /// Hands a problem or routine to the backend.
  template <typename Problem>
  auto run(const Problem& problem) const {
    if constexpr (kHasCuda) {
      if (device_.is_cuda()) return cuda::run(problem, context_.stream);
    }
    return cpu::run(problem);
  }

 private:
  std::string_view call_;
  Device device_;
  Context context_;
#if KNOTWORK_HAS_CUDA
  std::optional<cuda::DeviceGuard> guard_;
#endif
  std::vector<std::shared_ptr<const Storage>> used_, made_;
};

/// Throws unless this build and machine have the device.
void check_usable(std::string_view call, Device device);
/// Throws unless the strategy is known.
void check_strategy(std::string_view call, std::string_view strategy);

/// The calling thread's GPU, or the first if there is none.
Device current_cuda_device();
/// The GPU that holds an address.
Device device_of(const void* address);

/// Waits for the work that is queued on a stream.
void finish_stream(Device device, Stream stream);
/// Makes work queued later on `waiting` follow the work now queued on `first`.
void order_streams(Device device, Stream waiting, Stream first);

}  // namespace knotwork
