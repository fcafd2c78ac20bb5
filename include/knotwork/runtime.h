#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "knotwork/context.h"

namespace knotwork {

std::string_view version();

/// CPU threads for large calls. Until a count is set, that is OpenMP's limit at the time of the
/// call, and one in a forked child.
int get_num_threads();
void set_num_threads(int count);

/// Zero without a CUDA build, a driver or a GPU.
int cuda_device_count();

/// Throws unless this build and machine have the device. `call` starts the message.
void check_usable(std::string_view call, Device device);
/// Likewise, unless this is a valid `Context::strategy`.
void check_strategy(std::string_view call, std::string_view strategy);

/// One kernel of one engine. Several engines may have a kernel of the same name.
struct KernelRecord {
  std::string_view engine, name;
  /// So far, in this process.
  std::int64_t launches;
};

std::vector<KernelRecord> kernel_records(Device device);
/// The kernels that `Context::strategy` can force on a device.
std::vector<std::string_view> kernel_names(Device device);

/// Labelled facts about this build and this machine, for people to read.
std::vector<std::pair<std::string, std::string>> configuration();

}  // namespace knotwork
