#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "knotwork/context.h"

struct CUctx_st;

namespace knotwork::cuda {

int device_count();
/// Why `device_count` is zero.
std::string why_no_device();
/// The toolkit, the driver and the devices.
std::vector<std::pair<std::string, std::string>> configuration();

/// The current device. Call it only under a `DeviceGuard`.
int current_device();
/// The caller's device, outside any guard. On a thread with no context, the CUDA runtime itself
/// would still report the device of a guard that has ended.
int callers_device();
/// The device that holds an address.
int device_of(const void* address);

/// Makes a device current, and then restores the thread's context, or its lack of one. Selecting
/// the previous device again would make a context there.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  CUctx_st* previous_;
  bool has_switched_;
};

struct DeviceLimits {
  int multiprocessors;
  /// The most that one block can ask for.
  int shared_bytes;
  /// The architecture that the code which runs here was compiled for, such as 90.
  int ptx_version;
  /// As on data-centre GPUs, where float64 runs at half the rate of float32, and not at 1/64.
  bool has_fast_doubles;
};

/// Of the current device.
DeviceLimits limits();

bool is_capturing(Stream stream);
/// Whether the GPU would read this host memory later, rather than before `transfer` returns.
bool is_pinned(const void* address);
/// Whether a `transfer` of so much pageable memory would wait for work that is queued on `stream`.
bool upload_would_wait(std::size_t bytes, Stream stream);

void synchronize(Stream stream);
/// Makes work queued later on `waiting` follow the work now queued on `first`.
void order_after(Stream waiting, Stream first);
/// Copies bytes between any two addresses, on the host or on devices.
void transfer(void* destination, const void* source, std::size_t bytes, Stream stream);

}  // namespace knotwork::cuda
