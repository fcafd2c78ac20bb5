// Only nvcc knows its own version and targets, so this file is CUDA.
#include <cub/version.cuh>

#include "core/error.h"
#include "cuda/runtime/device.h"
#include "cuda/runtime/runtime.h"

namespace knotwork::cuda {

namespace {

std::string dotted(int version) { return join(version / 1000, '.', version % 1000 / 10); }

int driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

__global__ void probe() {}

DeviceLimits query_limits() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, probe), "describe a kernel");
  return {device_attribute(cudaDevAttrMultiProcessorCount),
          device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), attributes.ptxVersion,
          device_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) <= 4};
}

std::string architectures() {
  std::string text;
  for (const int number : {__CUDA_ARCH_LIST__})
    text += join(text.empty() ? "" : ", ", "sm_", number / 10);
  return text;
}

}  // namespace

DeviceLimits limits() {
  thread_local std::pair<int, DeviceLimits> last{-1, {}};
  if (const int device = current_device(); device != last.first) last = {device, query_limits()};
  return last.second;
}

std::string why_no_device() {
  if (driver_version() == 0) return "no NVIDIA driver is installed";
  int count = 0;
  return cudaGetErrorString(cudaGetDeviceCount(&count));
}

std::vector<std::pair<std::string, std::string>> configuration() {
  std::vector<std::pair<std::string, std::string>> facts = {
      {"CUDA root", KNOTWORK_CUDA_ROOT},
      {"nvcc", join(KNOTWORK_NVCC, " ", __CUDACC_VER_MAJOR__, '.', __CUDACC_VER_MINOR__, '.',
                    __CUDACC_VER_BUILD__)},
      {"CUB", join(CUB_MAJOR_VERSION, '.', CUB_MINOR_VERSION, '.', CUB_SUBMINOR_VERSION)},
      {"architectures", architectures()},
      {"driver", driver_version() > 0 ? "CUDA " + dotted(driver_version()) : "none"},
  };
  for (int device = 0; device < device_count(); ++device) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "describe a device");
    facts.emplace_back(Device::cuda(device).name(),
                       join(properties.name, ", sm_", properties.major, properties.minor, ", ",
                            properties.totalGlobalMem >> 20, " MiB"));
  }
  return facts;
}

}  // namespace knotwork::cuda
