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

Operand output(Call& call, const char* name, nb::handle out, bool accumulate, const Dims& shape,
               DType dtype) {
  if (accumulate && out.is_none()) fail(name, "accumulate needs an out to add to");
  const Operand result = call.output(out, shape, dtype);
  if (result.view.shape != shape)
    fail(name, "out must have shape ", shape, ", but has ", result.view.shape);
  return result;
}

nb::object slice_array(nb::handle array, const nb::tuple& bounds, nb::handle out, bool accumulate) {
  constexpr const char* kCall = "slice";
  const Operand operand = import_for_one_read(array, kCall, "x");
  const Selection selection = to_selection(bounds, kCall);
  Call call(kCall, Home::of(operand, {}));
  const ArrayView x = call.read(operand);
  const Operand result =
      output(call, kCall, out, accumulate, sliced_shape(x.shape, selection), x.dtype);
  call.run(result.view.size(),
           [&] { slice(x, selection, result.view, {accumulate}, call.context()); });
  return call.finish(result);
}

/// With `repeats`, the value is the bytes of one element, and those are the last axis of the array.
void assign(nb::handle array, nb::handle value, const nb::tuple& bounds, bool repeats) {
  constexpr const char* kCall = "slice_assign";
  const Operand operand = import_operand(array, kCall, "x", Access::kWrite);
  const Selection selection = to_selection(bounds, kCall);
  Call call(kCall, Home::of(operand, {}));
  const Operand x = call.write(operand, array);
  ArrayView source = call.read(import_for_one_read(value, kCall, "the value"));
  if (repeats) source = broadcast(source, sliced_shape(x.view.shape, selection));
  call.run(x.view.size(), [&] { slice_assign(x.view, selection, source, call.context()); });
  call.finish(x);
}

nb::object backward(nb::handle array, nb::handle extents, const nb::tuple& bounds, nb::handle out,
                    bool accumulate) {
  constexpr const char* kCall = "slice_backward";
  const Operand operand = import_for_one_read(array, kCall, "the cotangent");
  const Selection selection = to_selection(bounds, kCall);
  Call call(kCall, Home::of(operand, {}));
  const ArrayView cotangent = call.read(operand);
  const Operand result =
      output(call, kCall, out, accumulate, to_dims(extents, kCall, "shape"), cotangent.dtype);
  call.run(result.view.size(), [&] {
    slice_backward(cotangent, selection, result.view, {accumulate}, call.context());
  });
  return call.finish(result);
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
