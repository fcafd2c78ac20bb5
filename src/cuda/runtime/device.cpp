#include "cuda/runtime/device.h"

#include <dlfcn.h>

#include "core/error.h"
#include "cuda/runtime/memory.h"
#include "cuda/runtime/runtime.h"

namespace knotwork::cuda {

namespace {

/// The runtime has no calls for contexts. It has loaded the driver by the time that these are used.
struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  int (*get_context)(CUctx_st**) =
      reinterpret_cast<decltype(get_context)>(dlsym(library, "cuCtxGetCurrent"));
  int (*set_context)(CUctx_st*) = reinterpret_cast<decltype(set_context)>(dlsym(library,
                                                                                "cuCtxSetCurrent"));
};

const Driver& driver() {
  static const Driver kDriver;
  return kDriver;
}

CUctx_st* current_context() {
  CUctx_st* context = nullptr;
  driver().get_context(&context);
  return context;
}

[[noreturn]] void fail_for_lack_of_code(cudaError_t status) {
  const int major = device_attribute(cudaDevAttrComputeCapabilityMajor),
            minor = device_attribute(cudaDevAttrComputeCapabilityMinor);
  fail<std::runtime_error>(
      "knotwork", "this build has no code that the driver can run on a GPU of architecture sm_",
      major, minor, "; build it from source with CUDAARCHS=", major, minor, " (",
      cudaGetErrorString(status), ")");
}

cudaPointerAttributes describe(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "find where an array is");
  return attributes;
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report this error as its own
  if (status == cudaErrorMemoryAllocation) throw GpuOutOfMemory();
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorUnsupportedPtxVersion)
    fail_for_lack_of_code(status);
  fail<std::runtime_error>("knotwork", "CUDA could not ", action, ": ", cudaGetErrorString(status));
}

int device_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "find the current device");
  return device;
}

int callers_device() { return current_context() ? current_device() : 0; }

int device_of(const void* address) { return describe(address).device; }

int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, current_device()), "inspect a device");
  return value;
}

DeviceGuard::DeviceGuard(int device)
    : previous_(current_context()), has_switched_((previous_ ? current_device() : 0) != device) {
  if (has_switched_ || !previous_) check(cudaSetDevice(device), "select a device");
}

DeviceGuard::~DeviceGuard() {
  if (has_switched_) driver().set_context(previous_);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return {event, cudaEventDestroy};
}

bool is_capturing(cudaStream_t stream) {
  if (!stream) return false;
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "inspect a stream");
  return status != cudaStreamCaptureStatusNone;
}

bool default_stream_is_usable() {
  cudaStreamCaptureStatus status{};
  if (cudaStreamIsCapturing(nullptr, &status) == cudaSuccess) return true;
  cudaGetLastError();
  return false;
}

bool is_pinned(const void* address) { return describe(address).type == cudaMemoryTypeHost; }

bool upload_would_wait(std::size_t bytes, Stream stream) {
  constexpr std::size_t kMostInline = 64 << 10;  // the driver queues these with the command
  const RelaxedCaptureMode relaxed;
  return bytes > kMostInline && cudaStreamQuery(stream) == cudaErrorNotReady;
}

void synchronize(Stream stream) { check(cudaStreamSynchronize(stream), "finish the queued work"); }

bool wait_for_device() {
  // `cudaDeviceSynchronize` would ruin a capture on any thread. A plain free waits for all else.
  const RelaxedCaptureMode relaxed;
  void* byte = nullptr;
  if (cudaMalloc(&byte, 1) == cudaSuccess && cudaFree(byte) == cudaSuccess) return true;
  cudaGetLastError();
  return false;
}

void order_after(Stream waiting, Stream first) {
  const Event event = make_event();
  check(cudaEventRecord(event.get(), first), "record an event");
  check(cudaStreamWaitEvent(waiting, event.get(), 0), "wait for an event");
}

void transfer(void* destination, const void* source, std::size_t bytes, Stream stream) {
  check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream), "copy an array");
}

}  // namespace knotwork::cuda
