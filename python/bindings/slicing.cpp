#include "knotwork/slicing.h"

#include <nanobind/stl/optional.h>

#include "call.h"
#include "core/views.h"
#include "tensor.h"

// Python passes a selection as its bounds: a tuple (begin, end, step).
namespace knotwork::python {

namespace {

using Entries = detail::FixedVector<std::optional<std::int64_t>, kMaxArrayRank>;

std::optional<std::int64_t> to_entry(nb::handle given, const char* call, const char* what) {
  return given.is_none() ? std::nullopt : std::optional(to_int64(given, call, what));
}

Entries to_entries(nb::handle given, const char* call, const char* what) {
  Entries entries;
  for_each_item(given, 1, [&](nb::handle item) { entries.push_back(to_entry(item, call, what)); });
  return entries;
}

Selection to_selection(const nb::tuple& bounds, const char* call) {
  const Entries begin = to_entries(bounds[0], call, "begin"),
                end = to_entries(bounds[1], call, "end");
  const Entries step = to_entries(bounds[2], call, "step");
  if (begin.size() != end.size() || (!step.empty() && step.size() != begin.size())) {
    fail(call, "begin, end and any step must be equally long, but are ", nb::repr(bounds).c_str());
  }
  Selection selection;
  for (int a = 0; a < begin.size(); ++a) {
    selection.push_back({begin[a], end[a], step.empty() ? 1 : step[a].value_or(1)});
  }
  return selection;
}

/// For a selection whose steps are 1.
nb::tuple to_bounds(const Selection& selection) {
  nb::list begin, end;
  for (const Range& range : selection) {
    begin.append(range.begin);
    end.append(range.end);
  }
  return nb::make_tuple(begin, end, nb::none());
}

/// Calls `work(source, result, context)` on `out`, or on a new array of `shape_of(source)`.
template <typename ShapeOf, typename Work>
nb::object transfer(const char* name, const Operand& source, nb::handle out, bool accumulate,
                    ShapeOf shape_of, Work work) {
  if (accumulate && out.is_none()) fail(name, "accumulate needs an out to add to");
  const Operand given =
      out.is_none() ? Operand() : import_operand(out, name, "out", Access::kWrite);
  Call call(name, Placement::of(source, {&given, 1}));
  const ArrayView input = call.read(source);
  const Dims shape = shape_of(input);
  const Operand result = out.is_none() ? call.allocate(shape, input.dtype) : call.write(given, out);
  if (result.view.shape != shape) {
    fail(name, "out must have shape ", shape, ", but has ", result.view.shape);
  }
  call.run(result.view.size(), [&] { work(input, result.view, call.context()); });
  return call.finish(result);
}

nb::object slice_array(nb::handle array, const nb::tuple& bounds, nb::handle out, bool accumulate) {
  constexpr const char* kCall = "slice";
  const Selection selection = to_selection(bounds, kCall);
  return transfer(
      kCall, import_for_one_read(array, kCall, "x"), out, accumulate,
      [&](auto& x) { return sliced_shape(x.shape, selection); },
      [&](auto& x, auto& y, auto context) { slice(x, selection, y, {accumulate}, context); });
}

/// With `repeats`, the value is the bytes of one element, and those are the last axis of the array.
void assign(nb::handle array, nb::handle value, const nb::tuple& bounds, bool repeats) {
  constexpr const char* kCall = "slice_assign";
  const Operand operand = import_operand(array, kCall, "x", Access::kWrite);
  const Selection selection = to_selection(bounds, kCall);
  Call call(kCall, Placement::of(operand, {}));
  const Operand x = call.write(operand, array);
  ArrayView source = call.read(import_for_one_read(value, kCall, "the value"));
  if (repeats) source = broadcast(source, sliced_shape(x.view.shape, selection));
  call.run(x.view.size(), [&] { slice_assign(x.view, selection, source, call.context()); });
  call.finish(x);
}

nb::object backward(nb::handle array, nb::handle extents, const nb::tuple& bounds, nb::handle out,
                    bool accumulate) {
  constexpr const char* kCall = "slice_backward";
  const Selection selection = to_selection(bounds, kCall);
  return transfer(
      kCall, import_for_one_read(array, kCall, "the cotangent"), out, accumulate,
      [&](auto&) { return to_dims(extents, kCall, "shape"); },
      [&](auto& y, auto& x, auto context) {
        slice_backward(y, selection, x, {accumulate}, context);
      });
}

nb::tuple bounds_along_axis(nb::handle shape, nb::handle axis, nb::handle begin, nb::handle end) {
  constexpr const char* kCall = "slice_axis";
  return to_bounds(along_axis(to_dims(shape, kCall, "shape"), to_int(axis, kCall, "axis"),
                              to_entry(begin, kCall, "begin").value_or(0),
                              to_entry(end, kCall, "end")));
}

nb::tuple bounds_shaped_like(nb::handle shape, nb::handle like, nb::handle axes) {
  constexpr const char* kCall = "slice_like";
  return to_bounds(shaped_like(to_dims(shape, kCall, "shape"), to_dims(like, kCall, "like"),
                               to_dims(axes, kCall, "axes")));
}

}  // namespace

void bind_slicing(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("slice", slice_array, any, any, any, any);
  module.def("slice_assign", assign, any, any, any, any);
  module.def("slice_backward", backward, any, any, any, any, any);
  module.def("along_axis", bounds_along_axis, any, any, any, any);
  module.def("shaped_like", bounds_shaped_like, any, any, any);
  module.def("sliced_shape", [](nb::handle shape, const nb::tuple& bounds) {
    return to_tuple(sliced_shape(to_dims(shape, "slice", "shape"), to_selection(bounds, "slice")));
  });
}

}  // namespace knotwork::python
