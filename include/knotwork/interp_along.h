#pragma once

#include <complex>
#include <limits>
#include <optional>

#include "knotwork/array_view.h"
#include "knotwork/options.h"

namespace knotwork {

/// Which of the places where a column of `x` meets a target counts, in the order of the axis.
enum class Crossing : std::uint8_t { kFirst, kLast };

struct AlongOptions {
  /// The axis along which the columns run, among those of the array that has the most.
  int axis = -1;
  Outside outside = Outside::kFill;
  std::complex<double> fill = std::numeric_limits<double>::quiet_NaN();
  /// If false, the call does not look for columns that are out of order, and so does not wait for
  /// the GPU. Such a column then gives numbers of no meaning.
  bool check = true;
  /// Nearest, linear or PCHIP. For PCHIP, a NaN value ends the column as its neighbours see it.
  Method method = Method::kLinear;
  /// Whether to interpolate in the logarithm of `x`. It and `x_new` must then be positive.
  bool log = false;
  /// If set, `x` may turn. That rules out PCHIP and extrapolation.
  std::optional<Crossing> crossing = {};
  /// If set, these hold for targets above a column's greatest `x`, in place of `outside` and
  /// `fill`.
  std::optional<Outside> outside_above = {};
  std::optional<std::complex<double>> fill_above = {};
};

/// Interpolates each column of `values`, from its own `x` to its own `x_new`. A column of
/// `x` ascends or descends strictly, and may be padded with NaN at either end.
///
/// The other axes broadcast. A 1-d array is one column that all share, and may always be on the
/// host. An `x_new` with no axes drops the axis from the result.
void interp_along(const ArrayView& x_new, const ArrayView& x, const ArrayView& values,
                  const MutableArrayView& out, const AlongOptions& options = {},
                  const Context& context = {});

/// Writes the int32 cell that `interp_along` reads for each target, from which its derivatives
/// follow. Cell `i` lies between nodes `i` and `i + 1`. -1 stands for the fill value or NaN, and
/// `-2 - i` for the value of node `i` alone. It makes the same checks.
void locate_along(const ArrayView& x_new, const ArrayView& x, const MutableArrayView& out,
                  const AlongOptions& options = {}, const Context& context = {});

Dims interp_along_shape(const Dims& x_new, const Dims& x, const Dims& values, int axis = -1);

}  // namespace knotwork
