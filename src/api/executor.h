#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "api/storage.h"
#include "core/error.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "cuda/runtime/device.h"
#include "cuda/runtime/memory.h"
#include "knotwork/gpu.h"
#include "knotwork/runtime.h"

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

/// The work of one call on one device, which is current for as long as the executor lives.
class Executor {
 public:
  /// `call` starts every error message.
  Executor(std::string_view call, Device device, const Context& context);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  std::string_view call() const { return call_; }
  Device device() const { return device_; }
  const Context& context() const { return context_; }
  bool wants_reference() const { return context_.strategy == "reference"; }

  /// Memory for an object. When this executor is destroyed it publishes that: other streams will
  /// then wait for the work queued so far before they use it.
  std::shared_ptr<Storage> new_storage();
  /// Publishes `storage` again when this executor is destroyed, to cover work queued since.
  void republish(const std::shared_ptr<const Storage>& storage) { made_.push_back(storage); }
  /// Orders this call after the filling of `storage`, and before its release.
  void use(const std::shared_ptr<const Storage>& storage);
  /// Like `use`, for memory whose address goes to the caller, whose later uses cannot be tracked.
  void lend(const std::shared_ptr<const Storage>& storage);

  Scratch scratch(const Dims& shape, DType dtype) const;
  /// A dense copy on this device.
  Scratch copy_of(const ArrayView& source, DType dtype) const;

  /// The array itself if its dtype, device and layout suit, and else a dense copy.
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
  std::optional<cuda::ScratchScope> scratch_scope_;
#endif
  std::vector<std::shared_ptr<const Storage>> used_, made_;
};

}  // namespace knotwork
