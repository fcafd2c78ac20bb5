#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "knotwork/errors.h"

struct CUstream_st;

namespace knotwork {

/// The same type as `cudaStream_t`. Null is the legacy default stream.
using Stream = CUstream_st*;

/// Where an array lives: on the host unless made by `Device::cuda`.
class Device {
 public:
  constexpr Device() = default;
  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {true, index}; }

  constexpr bool is_cuda() const { return is_cuda_; }
  constexpr int index() const { return index_; }
  std::string name() const { return is_cuda_ ? "cuda:" + std::to_string(index_) : "cpu"; }

  friend constexpr bool operator==(Device, Device) = default;

 private:
  constexpr Device(bool is_cuda, int index) : is_cuda_(is_cuda), index_(index) {}

  bool is_cuda_ = false;
  int index_ = 0;
};

/// A caller's own source of scratch memory, such as a framework's pool.
class Allocator {
 public:
  virtual ~Allocator() = default;

  /// Returns memory aligned to 256 bytes, or null if there is too little. `bytes` is never zero. A
  /// call on a GPU may ask for host memory too.
  virtual void* allocate(std::size_t bytes, Device device, Stream stream) = 0;
  /// Is called before the library's call returns. On a GPU, work that is queued on `stream` may
  /// still use the memory, so only later work on that stream may have it next.
  virtual void deallocate(void* data, std::size_t bytes, Device device, Stream stream) noexcept = 0;
};

/// How to run one call.
struct Context {
  /// GPU work is queued here.
  Stream stream = nullptr;
  /// "auto", "reference", or one of `kernel_names(device)`, which forces that kernel. After "prefer
  /// ", the kernel is used only for the calls that it can serve.
  std::string_view strategy = "auto";
  /// If false, a transpose may add in any order, which can be faster.
  bool deterministic = true;
  /// If set, it supplies the call's temporary arrays, on the calling thread. Objects, cached tables
  /// and the CPU kernels' own work space do not come from it.
  Allocator* allocator = nullptr;
};

}  // namespace knotwork
