#include "knotwork/runtime.h"

#include "api/queue.h"
#include "cpu/threads.h"

namespace knotwork {

std::string_view version() { return KNOTWORK_VERSION; }

int get_num_threads() { return cpu::thread_count(); }

void set_num_threads(int count) {
  constexpr int kMaxThreads = 4096;  // OpenMP aborts the process if it cannot start them
  if (count < 1 || count > kMaxThreads) {
    fail("set_num_threads", "the count must be 1 to ", kMaxThreads, ", but is ", count);
  }
  cpu::set_thread_count(count);
}

int cuda_device_count() {
  if constexpr (kHasCuda) return cuda::device_count();
  return 0;
}

std::vector<std::string_view> kernel_names(Device device) {
  std::vector<std::string_view> names;
  const auto add = [&](const auto& kernels) {
    for (const auto& kernel : kernels) {
      std::erase(names, kernel.name);  // every engine has a "portable"
      names.emplace_back(kernel.name);
    }
  };
  if (!device.is_cuda()) {
    add(cpu::sample_kernels());
    add(cpu::resample_kernels());
    add(cpu::warp_kernels());
  } else if constexpr (kHasCuda) {
    add(cuda::copy_kernels());
    add(cuda::sample_kernels());
    add(std::span(&cuda::direct_kernel(), 1));
    add(cuda::resample_kernels());
    add(cuda::warp_kernels());
  }
  return names;
}

std::vector<std::pair<std::string, std::string>> configuration() {
  std::vector<std::pair<std::string, std::string>> facts = {
      {"version", KNOTWORK_VERSION},
      {"SIMD target", cpu::simd_target()},
      {"threads", std::to_string(get_num_threads())},
  };
  if constexpr (kHasCuda) {
    for (auto& fact : cuda::configuration()) facts.push_back(std::move(fact));
    if (cuda::device_count() == 0) facts.emplace_back("no GPU", cuda::why_no_device());
  } else {
    facts.emplace_back("no GPU",
                       "this build has no CUDA backend: it was turned off, or nvcc was not found");
  }
  return facts;
}

}  // namespace knotwork
