#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "api/queue.h"

// Checks that many calls share. `what` names the argument in the error.
namespace knotwork {

void check_number(std::string_view call, std::string_view what, DType dtype);
void check_real(std::string_view call, std::string_view what, DType dtype);
void check_device(std::string_view call, std::string_view what, Device found, Device expected);
/// A real 1-d array, on the host or on `device`.
void check_axis(std::string_view call, std::string_view what, const ArrayView& axis, Device device);
/// An array on `device` whose elements all have their own addresses.
void check_writable(std::string_view call, std::string_view what, const ArrayView& out,
                    Device device);
/// An array that can take a result of this shape, dtype and device.
void check_output(std::string_view call, std::string_view what, const ArrayView& out,
                  const Dims& shape, DType dtype, Device device);

struct Stray {
  Dims index;
  double value;
};

/// The first element of a real array that is outside [low, high]. Waits for the GPU.
std::optional<Stray> find_outside(const ArrayView& array, double low, double high,
                                  bool nan_is_outside, const Context& context);

/// The elements of a real array, on the host. Waits for the GPU.
std::vector<double> to_vector(const ArrayView& array, const Context& context);

}  // namespace knotwork
