#include "knotwork/slicing.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/views.h"

namespace knotwork {

namespace {

/// A selection resolved against a shape: `shape[a]` indices from `first[a]` on, `step[a]` apart.
struct Indices {
  Dims first, step, shape;

  Indices(std::string_view call, const Dims& whole, const Selection& selection) {
    checked_count(call, whole);
    if (whole.empty()) fail(call, "the array must have at least one axis");
    if (selection.size() > whole.size()) {
      fail(call, "there are bounds for ", selection.size(), " axes, but the array has shape ",
           whole);
    }
    for (int a = 0; a < whole.size(); ++a) {
      const Range range = a < selection.size() ? selection[a] : Range{};
      if (range.step == 0) fail(call, "a step must not be 0, as it is on axis ", a);
      add_axis(whole[a], range);
    }
  }

  template <typename View>
  View of(View view) const {
    const bool is_empty = element_count(shape) == 0;
    for (int a = 0; a < view.rank(); ++a) {
      if (!is_empty) view.data = advance(view.data, view.dtype, first[a] * view.strides[a]);
      view.strides[a] *= step[a];
    }
    view.shape = shape;
    return view;
  }

 private:
  void add_axis(std::int64_t extent, const Range& range) {
    const std::int64_t sign = range.step > 0 ? 1 : -1;
    const std::int64_t low = sign > 0 ? 0 : -1, high = low + extent;
    const auto clamped = [&](std::int64_t bound) {
      return std::clamp(bound < 0 ? bound + extent : bound, low, high);
    };
    const std::int64_t begin = range.begin ? clamped(*range.begin) : sign > 0 ? low : high;
    const std::int64_t end = range.end ? clamped(*range.end) : sign > 0 ? high : low;
    const std::int64_t count = (end - begin) * sign > 0 ? (end - begin - sign) / range.step + 1 : 0;
    first.push_back(begin);
    step.push_back(count > 1 ? range.step : 1);  // a step that is never taken could overflow
    shape.push_back(count);
  }
};

void check_sliced(std::string_view call, const ArrayView& source, const ArrayView& out,
                  const Dims& shape, const SliceOptions& options) {
  check_result(call, out, shape, source.dtype, source.device);
  if (options.accumulate) check_number(call, "what is accumulated", source.dtype);
}

}  // namespace

Selection along_axis(const Dims& shape, int axis, std::int64_t begin,
                     std::optional<std::int64_t> end) {
  axis = checked_axis("slice_axis", axis, shape.size());
  const std::int64_t extent = shape[axis], last = end.value_or(extent);
  const std::int64_t low = begin < 0 ? begin + extent : begin;
  const std::int64_t high = last < 0 ? last + extent : last;
  if (extent > 0 && !(0 <= low && low < high && high <= extent)) {
    fail("slice_axis", "the range must be inside axis ", axis, ", of length ", extent,
         ", and not be empty, but is ", begin, ":", last);
  }
  Selection selection = Selection::filled(axis, {});
  selection.push_back({low, high});
  return selection;
}

Selection shaped_like(const Dims& shape, const Dims& like, const Dims& axes) {
  constexpr std::string_view kCall = "slice_like";
  if (axes.empty() && like.size() != shape.size()) {
    fail(kCall, "with no axes given the ranks must match, but the shapes are ", shape, " and ",
         like);
  }
  Selection selection = Selection::filled(shape.size(), {});
  for (int k = 0; k < (axes.empty() ? shape : axes).size(); ++k) {
    const int axis = axes.empty() ? k : checked_axis(kCall, axes[k], shape.size());
    if (axis >= like.size()) {
      fail<AxisError>(kCall, "axis ", axis, " is out of range for like, of shape ", like);
    }
    if (like[axis] > shape[axis]) {
      fail(kCall, "like must be no longer than the array on axis ", axis, ", but has shape ", like,
           " against ", shape);
    }
    selection[axis].end = like[axis];
  }
  return selection;
}

Dims sliced_shape(const Dims& shape, const Selection& selection) {
  return Indices("slice", shape, selection).shape;
}

void slice(const ArrayView& x, const Selection& selection, const MutableArrayView& out,
           const SliceOptions& options, const Context& context) {
  const Executor executor("slice", x.device, context);
  const Indices indices(executor.call(), x.shape, selection);
  check_sliced(executor.call(), x, out, indices.shape, options);
  copy(executor, indices.of(x), out, options.accumulate);
}

void slice_assign(const MutableArrayView& x, const Selection& selection, const ArrayView& value,
                  const Context& context) {
  const Executor executor("slice_assign", x.device, context);
  const MutableArrayView target = Indices(executor.call(), x.shape, selection).of(x);
  check_writable(executor.call(), "x", x, x.device);
  check_castable(executor.call(), "the value", value.dtype, x.dtype);
  if (value.rank() == 0 && !value.device.is_cuda() && is_number(x.dtype)) {
    return fill(executor, target, bits_as(x.dtype, value));
  }
  check_device(executor.call(), "the value", value.device, x.device);
  if (value.rank() > 0 && value.shape != target.shape) {
    fail(executor.call(), "the value must be a scalar or have the selection's shape ", target.shape,
         ", but has ", value.shape);
  }
  copy(executor, value, target);
}

void slice_backward(const ArrayView& cotangent, const Selection& selection,
                    const MutableArrayView& out, const SliceOptions& options,
                    const Context& context) {
  const Executor executor("slice_backward", cotangent.device, context);
  const Indices indices(executor.call(), out.shape, selection);
  check_sliced(executor.call(), cotangent, out, out.shape, options);
  if (cotangent.shape != indices.shape) {
    fail(executor.call(), "the cotangent must have the selection's shape ", indices.shape,
         ", but has ", cotangent.shape);
  }
  if (options.accumulate) return copy(executor, cotangent, indices.of(out), true);
  copy_among_zeros(executor, cotangent, out, indices.first, indices.step);
}

}  // namespace knotwork
