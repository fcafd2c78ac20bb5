#pragma once

#include <cuda_runtime_api.h>

#include <memory>

// Small helpers over the CUDA runtime, for this backend alone.
namespace knotwork::cuda {

/// Throws `std::bad_alloc` or `std::runtime_error` unless the status is success.
void check(cudaError_t status, const char* action);

/// Of the current device.
int device_attribute(cudaDeviceAttr attribute);

/// Waits for the work of every stream on the current device. False if that failed.
bool wait_for_device();

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;
Event make_event();

/// False while a blocking stream is being captured, which a use of the default stream would ruin.
bool default_stream_is_usable();

/// Lets this thread do work of its own while some stream is being captured into a graph.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  ~RelaxedCaptureMode() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// A stream per device on which memory that several streams have used is freed, after waiting there
/// for its last uses.
cudaStream_t cleanup_stream(int device);

}  // namespace knotwork::cuda
