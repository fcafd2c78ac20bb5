#include "api/checks.h"

#include <cfloat>

#include "core/fill.h"
#include "core/huge_pages.h"
#include "core/views.h"

namespace knotwork {

void check_real(std::string_view call, std::string_view what, DType dtype) {
  if (!is_number(dtype) || dtype.is_complex()) {
    fail<DTypeError>(call, what, " must hold real numbers, but has dtype ", dtype);
  }
}

void check_device(std::string_view call, std::string_view what, Device found, Device expected) {
  if (found != expected) {
    fail(call, "arrays must share a device, but the data is on ", expected, " and ", what,
         " is on ", found);
  }
}

void check_axis(std::string_view call, std::string_view what, const ArrayView& axis,
                Device device) {
  check_real(call, what, axis.dtype);
  if (axis.rank() != 1) fail(call, what, " must be 1-d, but has shape ", axis.shape);
  if (axis.device.is_cuda()) check_device(call, what, axis.device, device);
}

void check_writable(std::string_view call, std::string_view what, const ArrayView& out,
                    Device device) {
  check_device(call, what, out.device, device);
  for (int a = 0; a < out.rank(); ++a) {
    if (out.strides[a] == 0 && out.shape[a] > 1 && out.size() > 0) {
      fail(call, what, " must not be broadcast, but has stride 0 along axis ", a);
    }
  }
}

void check_output(std::string_view call, std::string_view what, const ArrayView& out,
                  const Dims& shape, DType dtype, Device device) {
  check_writable(call, what, out, device);
  if (out.shape != shape) fail(call, what, " must have shape ", shape, ", but has ", out.shape);
  if (out.dtype == dtype) return;
  if (!is_number(out.dtype) || !out.dtype.is_inexact() ||
      (dtype.is_complex() && !out.dtype.is_complex())) {
    fail<DTypeError>(call, what, " must have a ", dtype.is_complex() ? "complex" : "floating",
                     " dtype, but has ", out.dtype);
  }
}

void check_result(std::string_view call, const ArrayView& out, const Dims& shape, DType dtype,
                  Device device) {
  check_writable(call, "out", out, device);
  if (out.shape != shape) fail(call, "out must have shape ", shape, ", but has ", out.shape);
  if (out.dtype != dtype &&
      !(is_number(dtype) && is_number(out.dtype) && family(out.dtype) >= family(dtype))) {
    fail<DTypeError>(call, "out must be able to hold ", dtype, ", but has dtype ", out.dtype);
  }
}

void check_castable(std::string_view call, std::string_view what, DType from, DType to) {
  if (from == to) return;
  if (!is_number(from) || !is_number(to) || (from.is_complex() && !to.is_complex())) {
    fail<DTypeError>(call, what, " has dtype ", from, ", which cannot be cast to ", to);
  }
}

void check_labels(std::string_view call, DType labels, DType out, const Fill& fill) {
  if (labels.is_inexact()) {
    fail<DTypeError>(call, "labels must be integers, but have dtype ", labels, "; cast them first");
  }
  if (out != labels)
    fail<DTypeError>(call, "out must have the labels' dtype ", labels, ", but has ", out);
  if (!holds(labels, fill))
    fail(call, "fill must be a label of dtype ", labels, ", but is ", fill.real());
}

std::bitset<kMaxArrayRank + 1> listed_axes(std::string_view call, const Dims& axes, int rank) {
  std::bitset<kMaxArrayRank + 1> listed;
  for (const std::int64_t given : axes) {
    const int axis = checked_axis(call, given, rank);
    if (listed[axis]) fail(call, "axis ", axis, " is repeated in ", axes);
    listed.set(axis);
  }
  return listed;
}

std::optional<Outlier> find_outside(const ArrayView& array, double low, double high,
                                    bool nan_is_outside, const Context& context) {
  const Executor executor("knotwork", array.device, context);
  const LoopNest<1> loops(array.shape, array.strides);
  const std::int64_t flat =
      executor.run(SearchProblem{array.data, array.dtype, loops, low, high, nan_is_outside});
  if (flat < 0) return std::nullopt;
  const ArrayView element(advance(array.data, array.dtype, loops.offsets(flat).of[0]), array.dtype,
                          {}, {}, array.device);
  return Outlier{unravel(flat, array.shape), to_vector(element, context)[0]};
}

std::optional<Outlier> find_beyond(const ArrayView& array, double low, double high,
                                   const Context& context) {
  check_real("find_beyond", "the array", array.dtype);
  return find_outside(array, low, high, false, context);
}

std::optional<Outlier> find_non_finite(const ArrayView& array, const Context& context) {
  if (array.size() == 0) return std::nullopt;
  std::optional<Outlier> outlier = find_outside(as_reals(array), -DBL_MAX, DBL_MAX, true, context);
  if (outlier) outlier->index = outlier->index.slice(0, array.rank());
  return outlier;
}

bool has_huge_value(const ArrayView& values, bool counts_nan, const Context& context) {
  if (!values.dtype.is_inexact() || values.size() == 0) return false;
  const double huge = needs_double(real_dtype(values.dtype)) ? 0x1p800 : 0x1p100;
  return find_outside(as_reals(values), -huge, huge, counts_nan, context).has_value();
}

void check_no_overflow(std::string_view call, const ArrayView& fitted, const Context& context) {
  if (!find_non_finite(fitted, context)) return;
  fail(call, "the values are so large that the spline overflows float64; scale them down, ",
       "or fill in any that stand for missing data");
}

std::vector<double> to_vector(const ArrayView& array, const Context& context) {
  std::vector<double> elements;
  reserve_in_huge_pages(elements, array.size());
  elements.resize(array.size());
  copy(array, {elements, array.shape}, context);
  return elements;
}

}  // namespace knotwork
