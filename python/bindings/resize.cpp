#include "knotwork/resize.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "call.h"
#include "core/views.h"
#include "knotwork/chunks.h"
#include "tensor.h"

namespace knotwork::python {

namespace {

/// `shape`, with the resized axes set to `sizes`, or scaled if that is None.
Dims sized_shape(const char* call, Dims shape, nb::handle sizes, const ResizeOptions& options,
                 bool is_adjoint) {
  if (sizes.is_none() && !is_adjoint) return scaled_shape(shape, options);
  const char* const what = is_adjoint ? "input_size" : "size";
  const auto axes = resized_axes(shape.size(), options);
  int count = 0;
  for_each_item(sizes, std::max(options.axes.size(), 1), [&](nb::handle item) {
    const std::int64_t size = to_int64(item, call, what);
    if (size < 0) fail(call, what, " must not be negative, but is ", nb::repr(sizes).c_str());
    if (count < axes.size()) shape[axes[count]] = size;
    ++count;
  });
  if (count != axes.size()) {
    fail(call, what, " must have one entry for each of the ", axes.size(),
         options.axes.empty() ? " axes, or else `axes` must say which to resize" : " resized axes",
         ", but is ", nb::repr(sizes).c_str());
  }
  return shape;
}

/// The axes from slowest to fastest in the memory format that PyTorch sees in a batch. It must
/// agree with `_memory_order` in knotwork._torch.interpolate, which answers for tensors that have
/// no memory.
Dims memory_format(const ArrayView& batch) {
  const int rank = batch.rank();
  if (rank < 4 || batch.strides[1] <= 0 || batch.strides[1] >= batch.strides.back()) return {};
  Dims order{0};
  for (int a = 2; a <= rank; ++a) {
    const int slower = int(order.back()), faster = a < rank ? a : 1;
    if (batch.strides[slower] < batch.strides[faster] * batch.shape[faster]) return {};
    order.push_back(faster);
  }
  return order;
}

/// Takes the axis of classes out of the shape of a resized array, and out of its order in memory.
/// Returns the dtype of their indices.
DType drop_classes(const char* call, const Dims& from, int given, Dims& shape, Dims& order) {
  const int axis = checked_axis(call, given, shape.size());
  if (shape[axis] != from[axis])
    fail(call, "argmax needs axis ", axis, " as it is; leave it out of `axes`");
  shape.erase(axis);
  order.erase(int(std::ranges::find(order, axis) - order.begin()));
  for (std::int64_t& other : order) other -= other > axis;
  return argmax_dtype(from[axis]);
}

/// A new result has the input's order in memory or, with `keeps_format`, its PyTorch memory format.
nb::object run_resize(const char* name, const Operand& operand, nb::handle size,
                      ResizeOptions options, bool is_adjoint, nb::handle out, bool keeps_format,
                      nb::handle windows) {
  options.name = name;
  Call call(name, Placement::of(operand, {}));
  const ArrayView input = call.read(operand);
  if (!windows.is_none())
    options.windows = call.read_in_place(import_for_one_read(windows, name, "window"));
  Dims shape = sized_shape(name, input.shape, size, options, is_adjoint);
  Dims order = keeps_format ? memory_format(input) : memory_order(input);
  const DType dtype = is_adjoint ? resize_adjoint_dtype(input.dtype)
                      : options.argmax
                          ? drop_classes(name, input.shape, *options.argmax, shape, order)
                          : resized_dtype(input.dtype, options);
  const Operand result =
      out.is_none() ? call.allocate(shape, dtype, order) : call.output(out, shape, dtype);
  if (result.view.shape != shape) {
    fail(name, "out must have shape ", shape, ", but has ", result.view.shape);
  }
  call.run(input.size() + result.view.size(), [&] {
    (is_adjoint ? resize_adjoint : resize)(input, result.view, options, call.context());
  });
  return call.finish(result);
}

nb::object resize_array(const char* name, nb::handle array, nb::handle size,
                        const ResizeOptions& options, bool is_adjoint, nb::handle out,
                        bool keeps_format, nb::handle windows) {
  const char* what = is_adjoint ? "the cotangent" : "x";
  return run_resize(name, import_for_one_read(array, name, what), size, options, is_adjoint, out,
                    keeps_format, windows);
}

/// Returns None unless `tensor` is a batch that needs neither autograd nor the dispatcher, and
/// `size` has a positive int for each spatial axis.
nb::object resize_if_direct(nb::handle tensor, nb::handle size, const ResizeOptions& options) {
  Operand operand;
  if (!nb::isinstance<nb::tuple>(size) || !view_tensor(tensor, operand) ||
      int(nb::len(size)) != operand.view.rank() - 2)
    return nb::none();
  for (const nb::handle item : nb::borrow<nb::tuple>(size)) {
    if (int extent = 0; !nb::try_cast(item, extent, false) || extent <= 0) return nb::none();
  }
  return run_resize("interpolate", operand, size, options, false, nb::none(), true, nb::none());
}

nb::tuple resized_shape(nb::handle shape, nb::handle size, const ResizeOptions& options) {
  return to_tuple(
      sized_shape("resize", to_dims(shape, "resize", "the shape"), size, options, false));
}

nb::object run_resize_chunk(const ResizeOptions& options, const OutputChunk& chunk,
                            nb::handle array) {
  const Operand operand = import_for_one_read(array, "resize", "x");
  Call call("resize", Placement::of(operand, {}));
  const ArrayView input = call.read(operand);
  const Operand result = call.allocate(chunk.shape, resized_dtype(input.dtype, options));
  call.run([&] { resize_chunk(input, result.view, chunk, options, call.context()); });
  return call.finish(result);
}

}  // namespace

void bind_resize(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("resize", resize_array, nb::arg(), any, any, nb::arg(), nb::arg(), any, nb::arg(),
             nb::arg("windows") = nb::none());
  module.def("resize_if_direct", resize_if_direct);
  module.def("resized_shape", resized_shape, nb::arg(), any, nb::arg());
  module.def("resized_dtype", [](const std::string& name, const ResizeOptions& options) {
    return resized_dtype(to_dtype(name, "resize"), options).name();
  });
  module.def("resize_input_chunk", resize_input_chunk);
  module.def("resize_chunk", run_resize_chunk);
}

}  // namespace knotwork::python
