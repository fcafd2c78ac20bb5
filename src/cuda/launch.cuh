#pragma once

#include <algorithm>
#include <cstdint>

#include "core/loop_nest.h"
#include "cuda/runtime/device.h"
#include "cuda/runtime/runtime.h"

namespace knotwork::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = ~0U;
inline constexpr int kThreads = 256;
/// The most blocks along the second or third axis of a launch.
inline constexpr std::int64_t kTallestGrid = 65535;

/// Caps the block count in a `__launch_bounds__` at what a multiprocessor of the target has threads
/// for.
constexpr int at_most_resident(int blocks, int threads) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
  constexpr int kMostThreads = 2048;
#elif __CUDA_ARCH__ == 750
  constexpr int kMostThreads = 1024;
#else
  constexpr int kMostThreads = 1536;
#endif
  return std::min(blocks, kMostThreads / threads);
}

struct LaunchShape {
  dim3 blocks;
  int threads = kThreads;
  int shared_bytes = 0;
  /// Whether the kernel may start while the one before it drains. See `can_start_early`.
  bool early = false;
};

/// Starting early (programmatic dependent launch) hides about 2 us of launch latency on an H200.
/// The kernel must call `wait_for_previous_kernel` before it touches what that one does, which only
/// code that was built for Hopper or later can do.
inline bool can_start_early() { return limits().ptx_version >= 90; }

/// Lifts a kernel's limit of 48 KiB on the current device.
template <auto Kernel>
void allow_all_shared_memory() {
  thread_local int allowed_on = -1;
  const int device = current_device();
  if (device == allowed_on) return;
  check(cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             limits().shared_bytes),
        "reserve shared memory");
  allowed_on = device;
}

__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), const LaunchShape& shape, cudaStream_t stream,
            const Arguments&... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      shape.blocks, dim3(shape.threads),  std::size_t(shape.shared_bytes), stream,
      &early,       shape.early ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

/// A thread for each item, up to a grid so large that looping over the rest costs nothing.
inline LaunchShape thread_per_item(std::int64_t items) {
  return {dim3(static_cast<unsigned>(std::min<std::int64_t>(ceil_div(items, kThreads), 1 << 22)))};
}

__device__ inline std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline std::int64_t thread_total() { return std::int64_t{gridDim.x} * blockDim.x; }

template <typename Task>
__global__ void __launch_bounds__(kThreads)
    for_each_kernel(const __grid_constant__ Task task, std::int64_t count) {
  for (std::int64_t index = thread_index(); index < count; index += thread_total()) task(index);
}

/// Calls `task(index)` on the device for each index in [0, count).
template <typename Task>
void for_each(std::int64_t count, const Task& task, cudaStream_t stream) {
  if (count > 0) launch(for_each_kernel<Task>, thread_per_item(count), stream, task, count);
}

}  // namespace knotwork::cuda
