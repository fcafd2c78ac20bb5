#include "knotwork/runtime.h"

#include "api/kernel_choice.h"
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

void check_strategy(std::string_view call, std::string_view strategy) {
  if (strategy == "auto" || strategy == "reference") return;
  std::string known = "auto, reference";
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    for (const std::string_view name : kernel_names(device)) {
      if (name == strategy.substr(strategy.starts_with(kPrefer) ? kPrefer.size() : 0)) return;
      if (known.find(name) == std::string::npos) known.append(", ").append(name);
    }
  }
  fail(call, "the strategy must be one of ", known, ", but is '", strategy, "'");
}

void check_usable(std::string_view call, Device device) {
  if (!device.is_cuda()) return;
  if constexpr (kHasCuda) {
    static const int kDevices = cuda::device_count();
    if (kDevices == 0) {
      fail<std::runtime_error>(call, "cannot use ", device, ": ", cuda::why_no_device());
    }
    if (device.index() < 0 || device.index() >= kDevices) {
      fail(call, "cannot use ", device, ": the last device is ", Device::cuda(kDevices - 1));
    }
  } else {
    fail<std::runtime_error>(call, "cannot use ", device, ": this build has no CUDA backend");
  }
}

std::vector<KernelRecord> kernel_records(Device device) {
  std::vector<KernelRecord> records;
  const auto add = [&](std::string_view engine, const auto& kernels) {
    for (const auto& kernel : kernels) records.push_back({engine, kernel.name, kernel.launches});
  };
  if (!device.is_cuda()) {
    add("sample", cpu::sample_kernels());
    add("resample", cpu::resample_kernels());
    add("resample_labels", cpu::label_kernels());
    add("warp", cpu::warp_kernels());
    add("warp_backward", cpu::warp_back_kernels());
  } else if constexpr (kHasCuda) {
    add("copy", cuda::copy_kernels());
    add("sample", cuda::sample_kernels());
    add("resample", std::span(&cuda::direct_kernel(), 1));
    add("resample", cuda::resample_kernels());
    add("resample_volume", std::span(&cuda::volume_kernel(), 1));
    add("resample_labels", cuda::label_kernels());
    add("resample_argmax", std::span(&cuda::argmax_kernel(), 1));
    add("resample_crops", std::span(&cuda::crops_kernel(), 1));
    add("warp", cuda::warp_kernels());
    add("warp_backward", cuda::warp_back_kernels());
  }
  return records;
}

std::vector<std::string_view> kernel_names(Device device) {
  std::vector<std::string_view> names;
  for (const KernelRecord& record : kernel_records(device)) {
    std::erase(names, record.name);
    names.push_back(record.name);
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
