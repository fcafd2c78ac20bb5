#pragma once

#include <bitset>
#include <optional>
#include <string_view>
#include <vector>

#include "api/executor.h"
#include "knotwork/fill.h"
#include "knotwork/routines.h"

// Checks that many calls share. `what` names the argument in the error.
namespace knotwork {

void check_real(std::string_view call, std::string_view what, DType dtype);
void check_device(std::string_view call, std::string_view what, Device found, Device expected);
/// A real 1-d array, on the host or on `device`.
void check_axis(std::string_view call, std::string_view what, const ArrayView& axis, Device device);
/// An array on `device` that is not broadcast.
void check_writable(std::string_view call, std::string_view what, const ArrayView& out,
                    Device device);
/// An array that can take a result of this shape, dtype and device.
void check_output(std::string_view call, std::string_view what, const ArrayView& out,
                  const Dims& shape, DType dtype, Device device);

/// Like `check_output`, for a result of any kind: `out` has its dtype, or one no lower among bool,
/// integer, floating and complex.
void check_result(std::string_view call, const ArrayView& out, const Dims& shape, DType dtype,
                  Device device);
/// Throws unless the dtypes are equal, or both are numbers and the cast is not from complex to
/// real.
void check_castable(std::string_view call, std::string_view what, DType from, DType to);

/// Checks that an array holds labels, that `out` has their dtype, and that this holds `fill`.
void check_labels(std::string_view call, DType labels, DType out, const Fill& fill);

/// Whether each axis is listed. None may be listed twice.
std::bitset<kMaxArrayRank + 1> listed_axes(std::string_view call, const Dims& axes, int rank);

/// The first element of a real array that is outside [low, high]. Waits for the GPU.
std::optional<Outlier> find_outside(const ArrayView& array, double low, double high,
                                    bool nan_is_outside, const Context& context);

/// Whether a value is near enough to overflow that a spline's coefficient might. Waits for the GPU.
bool has_huge_value(const ArrayView& values, bool counts_nan, const Context& context);
/// Throws if a fit of finite values gave NaN or infinity. Waits for the GPU.
void check_no_overflow(std::string_view call, const ArrayView& fitted, const Context& context);

/// The elements of a real array, on the host. Waits for the GPU.
std::vector<double> to_vector(const ArrayView& array, const Context& context);

}  // namespace knotwork
