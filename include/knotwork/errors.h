#pragma once

#include <new>
#include <stdexcept>

namespace knotwork {

/// An array has a dtype that the call cannot take.
struct DTypeError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// An option names an axis that the array does not have.
struct AxisError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// A strategy forces a kernel that does not serve the call.
struct KernelRefusal : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct GpuOutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return "knotwork: the GPU is out of memory"; }
};

}  // namespace knotwork
