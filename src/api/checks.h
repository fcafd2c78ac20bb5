#pragma once

#include <bitset>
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

/// Like `check_output`, for a result of any kind: `out` has its dtype, or one no lower among bool,
/// integer, floating and complex.
void check_result(std::string_view call, const ArrayView& out, const Dims& shape, DType dtype,
                  Device device);
/// Numbers that can be cast to a dtype of numbers, which a complex one cannot be to a real one.
void check_castable(std::string_view call, std::string_view what, DType from, DType to);

/// An axis that may count from the back, as one that counts from the front.
int checked_axis(std::string_view call, std::int64_t axis, int rank);
/// Whether each axis is listed. None may be listed twice.
std::bitset<kMaxArrayRank + 1> listed_axes(std::string_view call, const Dims& axes, int rank);

struct Stray {
  Dims index;
  double value;
};

/// The first element of a real array that is outside [low, high]. Waits for the GPU.
std::optional<Stray> find_outside(const ArrayView& array, double low, double high,
                                  bool nan_is_outside, const Context& context);

/// The first element that is NaN or infinite, or has such a part. Waits for the GPU.
std::optional<Stray> find_non_finite(const ArrayView& array, const Context& context);

/// The elements of a real array, on the host. Waits for the GPU.
std::vector<double> to_vector(const ArrayView& array, const Context& context);

}  // namespace knotwork
