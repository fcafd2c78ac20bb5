#include "knotwork/routines.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "call.h"
#include "core/numbers.h"
#include "core/views.h"
#include "tensor.h"

namespace knotwork::python {

namespace {

/// A call whose arrays are all imported first, so that lists go where the first GPU array is.
class Routine {
 public:
  Routine(const char* name, std::vector<Operand> operands)
      : call(name, Placement::of(operands[0], operands)) {
    for (const Operand& operand : operands) views.push_back(call.read(operand));
  }
  Routine(const char* name, nb::handle array)
      : Routine(name, {import_for_one_read(array, name, "the array")}) {}

  /// Calls `work(out, context)`, and returns the result.
  template <typename Work>
  nb::object make(const Operand& result, Work work) {
    call.run(views[0].size() + result.view.size(), [&] { work(result.view, call.context()); });
    return call.finish(result);
  }

  Call call;
  std::vector<ArrayView> views;
};

nb::object reduce_array(const char* name, Reduction reduction, nb::handle array,
                        const ReduceOptions& options, nb::handle out) {
  Routine routine(name, array);
  const ArrayView& x = routine.views[0];
  const Dims shape = reduced_shape(reduction, x.shape, options);
  return routine.make(
      routine.call.output(out, shape, reduced_dtype(reduction, x.dtype, options)),
      [&](auto& result, auto context) { reduce(reduction, x, result, options, context); });
}

nb::list trimmed_box(const char* name, nb::handle array, const TrimOptions& options) {
  Routine routine(name, array);
  const ArrayView& x = routine.views[0];
  nb::list box;
  for (const Range& range :
       routine.call.run(x.size(), [&] { return trim_zeros(x, options, routine.call.context()); })) {
    box.append(nb::make_tuple(range.begin, range.end));
  }
  return box;
}

nb::object extract_where(nb::handle array, nb::handle condition) {
  constexpr const char* kCall = "piecewise";
  Routine routine(
      kCall, {import_operand(array, kCall, "x"), import_operand(condition, kCall, "a condition")});
  Call& call = routine.call;
  const ArrayView& x = routine.views[0];
  Operand result;
  const auto make_out = [&](const Dims& shape) {
    const HeldGil held_gil;
    return (result = call.allocate(shape, x.dtype)).view;
  };
  call.run([&] { extract(x, routine.views[1], make_out, call.context()); });
  return call.finish(result);
}

/// The result spans the first `rank` axes of the array.
nb::object piecewise_like(nb::handle array, int rank, const nb::list& conditions,
                          const nb::list& values, nb::handle otherwise, std::string_view dtype) {
  constexpr const char* kCall = "piecewise";
  std::vector<Operand> operands = {import_for_one_read(array, kCall, "x"),
                                   import_operand(otherwise, kCall, "the default")};
  for (std::size_t k = 0; k < conditions.size(); ++k) {
    operands.push_back(import_for_one_read(conditions[k], kCall, "a condition"));
    operands.push_back(import_for_one_read(values[k], kCall, "a piece"));
  }
  Routine routine(kCall, std::move(operands));
  const std::vector<ArrayView>& views = routine.views;
  std::vector<Piece> pieces;
  for (std::size_t k = 2; k < views.size(); k += 2) pieces.push_back({views[k], views[k + 1]});
  const Dims shape = views[0].shape.slice(0, std::min(rank, views[0].rank()));
  return routine.make(routine.call.allocate(shape, to_dtype(dtype, kCall)),
                      [&](auto& out, auto context) { piecewise(pieces, views[1], out, context); });
}

nb::object sort_array(nb::handle array) {
  Routine routine("sort_complex", array);
  const ArrayView& x = routine.views[0];
  const bool is_narrow =
      x.dtype == kComplex64 || (family(x.dtype) == Family::kInteger && x.dtype.bytes <= 2);
  return routine.make(routine.call.allocate(x.shape, is_narrow ? kComplex64 : kComplex128),
                      [&](auto& out, auto context) { sort_complex(x, out, context); });
}

/// With `is_outer`, each polynomial is evaluated at every point.
nb::object run_polyval(nb::handle coefficients, nb::handle points, std::string_view dtype,
                       bool rises, bool is_outer) {
  constexpr const char* kCall = "polyval";
  Routine routine(kCall, {import_for_one_read(points, kCall, "x"),
                          import_for_one_read(coefficients, kCall, "the coefficients")});
  const ArrayView& x = routine.views[0];
  ArrayView c = routine.views[1];
  if (rises && c.rank() > 0) c = flip(c, 0);
  if (is_outer) {
    c.shape.append(Dims::filled(x.rank(), 1));
    c.strides.append(Dims::filled(x.rank(), 0));
  }
  // If they do not broadcast, `polyval` says so.
  const Dims shape = broadcast_shape(trailing_axes(c, 1).shape, x.shape).value_or(Dims{});
  return routine.make(routine.call.allocate(shape, to_dtype(dtype, kCall),
                                            shape == x.shape ? memory_order(x) : Dims{}),
                      [&](auto& out, auto context) { polyval(c, x, out, context); });
}

nb::object vandermonde(nb::handle array, std::int64_t powers, std::string_view dtype) {
  Routine routine("polyvander", array);
  const ArrayView& x = routine.views[0];
  Dims order = {x.rank()};  // as in NumPy, each power is contiguous
  for (int a = 0; a < x.rank(); ++a) order.push_back(a);
  return routine.make(
      routine.call.allocate(concat(x.shape, {powers}), to_dtype(dtype, "polyvander"), order),
      [&](auto& out, auto context) { polyvander(x, out, context); });
}

nb::object companion(nb::handle array) {
  Routine routine("polycompanion", array);
  const ArrayView& c = routine.views[0];
  return routine.make(routine.call.allocate({c.size() - 1, c.size() - 1}, c.dtype),
                      [&](auto& out, auto context) { polycompanion(c, out, context); });
}

nb::object cast_array(nb::handle array, std::string_view dtype, const char* name) {
  Routine routine(name, array);
  const ArrayView& x = routine.views[0];
  return routine.make(routine.call.allocate(x.shape, to_dtype(dtype, name)),
                      [&](auto& out, auto context) { copy(x, out, context); });
}

std::string dtype_name(nb::handle array, const char* call, const char* what) {
  const DType dtype = import_for_one_read(array, call, what).view.dtype;
  check_number(call, what, dtype);
  return dtype.name();
}

}  // namespace

void bind_routines(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("cast", cast_array, any, any, any);
  module.def("dtype_name", dtype_name, any, any, any);
  module.def("extract", extract_where, any, any);
  module.def("piecewise", piecewise_like, any, any, any, any, any, any);
  module.def("polycompanion", companion, any);
  module.def("polyval", run_polyval, any, any, any, any, any);
  module.def("polyvander", vandermonde, any, any, any);
  module.def("reduce", reduce_array, any, any, any, any, any);
  module.def("sort_complex", sort_array, any);
  module.def("trim_zeros", trimmed_box, any, any, any);
}

}  // namespace knotwork::python
