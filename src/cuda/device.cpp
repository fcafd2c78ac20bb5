#include "cuda/device.h"

#include <new>

#include "core/error.h"
#include "cuda/runtime.h"

namespace knotwork::cuda {

namespace {

struct OutOfDeviceMemory : std::bad_alloc {
  const char* what() const noexcept override { return "knotwork: the GPU is out of memory"; }
};

cudaPointerAttributes describe(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "find where an array is");
  return attributes;
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report this error as its own
  if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory();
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

int device_of(const void* address) { return describe(address).device; }

int exchange_device(int device) {
  const int previous = current_device();
  if (previous != device) check(cudaSetDevice(device), "select a device");
  return previous;
}

void restore_device(int device) noexcept { cudaSetDevice(device); }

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

void synchronize(Stream stream) { check(cudaStreamSynchronize(stream), "finish the queued work"); }

void order_after(Stream waiting, Stream first) {
  const Event event = make_event();
  check(cudaEventRecord(event.get(), first), "record an event");
  check(cudaStreamWaitEvent(waiting, event.get(), 0), "wait for an event");
}

void transfer(void* destination, const void* source, std::size_t bytes, Stream stream) {
  check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream), "copy an array");
}

}  // namespace knotwork::cuda
