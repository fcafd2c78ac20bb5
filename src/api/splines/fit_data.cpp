#include "api/splines/fit_data.h"

#include <climits>
#include <complex>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/views.h"

namespace knotwork {

namespace {

/// So that an index somewhat past the last point does not overflow an int.
constexpr std::int64_t kMaxPoints = INT_MAX - 1024;

}  // namespace

FitData::FitData(const Executor& executor, const ArrayView& given_x, const ArrayView& given_y,
                 int given_axis, bool is_complex, bool allows_ties)
    : axis(checked_axis(executor.call(), given_axis, given_y.rank())) {
  const std::string_view call = executor.call();
  if (given_x.dtype.is_complex()) {
    fail(call, "x must hold real values, but has dtype ", given_x.dtype);
  }
  check_axis(call, "x", given_x, executor.device());
  check_number(call, "y", given_y.dtype);
  const std::int64_t points = given_x.shape[0];
  if (points < 2 || points > kMaxPoints) {
    fail(call, "x must have 2 to ", kMaxPoints, " elements, but has ", points);
  }
  if (given_y.shape[axis] != points) {
    fail(call, "y must have the ", points, " elements of x along axis ", axis, ", but has shape ",
         given_y.shape);
  }
  x = to_vector(given_x, executor.context());
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x[i])) fail(call, "x must be finite, but element ", i, " is ", x[i]);
    if (i > 0 && (allows_ties ? x[i] < x[i - 1] : x[i] <= x[i - 1])) {
      fail(call, "x must be ", allows_ties ? "" : "strictly ", "increasing, but element ", i,
           " is ", x[i], " after ", x[i - 1]);
    }
  }
  y = arrange(executor, given_y, is_complex || given_y.dtype.is_complex() ? kComplex128 : kFloat64);
}

Input FitData::arrange(const Executor& executor, const ArrayView& array, DType dtype) const {
  const ArrayView moved = rotate_axes(array, 0, axis, axis + 1);
  Input result = executor.input(moved, dtype, is_dense(moved));
  result.view.strides = dense_strides(moved.shape);  // an axis of length 1 may have had any
  return result;
}

void FitData::check_periodic(const Executor& executor, double tolerance) const {
  const auto download = [&](int row) {
    std::vector<std::complex<double>> values(element_count(value_shape()));
    copy(select(y.view, 0, row), {values, value_shape()}, executor.context());
    return values;
  };
  const auto first = download(0), last = download(count() - 1);
  for (std::size_t i = 0; i < first.size(); ++i) {
    const double gap = std::abs(first[i] - last[i]);
    if (!(gap <= 1e-15 + tolerance * std::abs(last[i]))) {
      fail(executor.call(), "a periodic y must end as it starts, but its ends differ by ", gap);
    }
  }
}

void check_finite(const Executor& executor, std::string_view what, const ArrayView& array) {
  if (const auto outlier = find_non_finite(array, executor.context())) {
    fail(executor.call(), what, " must be finite, but has ", outlier->value, " at index ",
         outlier->index);
  }
}

bool check_values(const Executor& executor, const ArrayView& y) {
  const bool is_huge = has_huge_value(y, true, executor.context());
  if (is_huge) check_finite(executor, "y", y);
  return is_huge;
}

bool check_ends(const Executor& executor, const SplineEnds& ends) {
  bool is_complex = false;
  for (const auto* end : {&ends.first, &ends.last}) {
    for (const auto& [order, value] : *end) {
      if (ends.periodic) {
        fail(executor.call(), "periodic ends take no derivatives, but one has order ", order);
      }
      if (!value) continue;
      check_number(executor.call(), "a derivative", value->dtype);
      if (value->device.is_cuda()) {
        check_device(executor.call(), "a derivative", value->device, executor.device());
      }
      is_complex |= value->dtype.is_complex();
    }
  }
  return is_complex;
}

void write_end(const Executor& executor, const EndDerivative& derivative,
               const MutableArrayView& row) {
  if (!derivative.value) return fill_with_zeros(executor, row);
  const ArrayView& value = *derivative.value;
  if (value.size() != row.size()) {
    fail(executor.call(), "a derivative must have shape ", row.shape, ", but has ", value.shape);
  }
  copy(value, {row.data, row.dtype, value.shape, dense_strides(value.shape), row.device},
       executor.context());
}

}  // namespace knotwork
