#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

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

/// Thrown if a strategy forces a kernel that does not serve the call.
struct KernelRefusal : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// How to run one call.
struct Context {
  /// GPU work is queued here.
  Stream stream = nullptr;
  /// "auto", "reference", or one of `kernel_names(device)`, which forces that kernel. After
  /// "prefer ", the name takes it only where it serves.
  std::string_view strategy = "auto";
  /// If false, a transpose may add in any order, which can be faster.
  bool deterministic = true;
};

}  // namespace knotwork
