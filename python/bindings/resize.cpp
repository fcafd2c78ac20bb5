#include "api/resize.h"

#include <nanobind/stl/string_view.h>

#include "call.h"
#include "core/resize_rules.h"
#include "core/views.h"
#include "piece.h"
#include "tensor.h"

namespace knotwork::python {

namespace {

// Each list is in the order of its enum.
constexpr std::string_view kMethods[] = {"nearest", "linear", "cubic",   "lanczos",
                                         "area",    "box",    "hamming", "spline"};
constexpr std::string_view kTies[] = {"up", "down", "floor", "ceil"};
constexpr std::string_view kAligns[] = {"centers", "corners", "asymmetric", "symmetric"};
constexpr std::string_view kEdges[] = {"clamp", "drop", "constant", "mirror", "reflect", "wrap"};
constexpr std::string_view kLibraries[] = {"torch", "pillow", "opencv", "onnx", "jax"};

/// Reads Python's arguments here, since doing it in Python would take longer than a small resize.
class Reader {
 public:
  explicit Reader(const char* call) : call_(call) {}

  template <typename Enum>
  std::optional<Enum> choice(nb::handle given, const char* what,
                             std::span<const std::string_view> names) const {
    if (given.is_none()) return std::nullopt;
    if (std::string_view name; nb::try_cast(given, name)) {
      const auto found = std::ranges::find(names, name);
      if (found != names.end()) return Enum(found - names.begin());
    }
    std::string known;
    for (const std::string_view name : names) known += join("'", name, "', ");
    fail(call_, what, " must be one of ", known, "but is ", nb::repr(given).c_str());
  }

  double number(nb::handle given, const char* what) const { return to_double(given, call_, what); }

  /// From (axes, scale, window, method, its parameter, antialias, align, edge, fill, like).
  ResizeOptions options(const nb::tuple& fields, int rank) const {
    const nb::object axes = fields[0], window = fields[2], antialias = fields[5];
    ResizeOptions options;
    for_each_item(axes, 1,
                  [&](nb::handle axis) { options.axes.push_back(to_int(axis, call_, "axes")); });
    if (!axes.is_none() && options.axes.empty()) fail(call_, "axes must name at least one axis");
    const int count = axes.is_none() ? rank : options.axes.size();
    for_each_item(fields[1], count,
                  [&](nb::handle f) { options.scale.push_back(number(f, "scale")); });
    if (!window.is_none()) check_memory(window, call_, "window");
    if (is_sequence(window) && nb::len(window) == 2 && !is_sequence(window[0])) {
      options.window.push_back(pair(window));
    } else {
      for_each_item(window, 1, [&](nb::handle item) { options.window.push_back(pair(item)); });
    }
    options.method = filter(fields[3], fields[4]);
    if (!antialias.is_none()) options.antialias = bool(nb::bool_(antialias));
    options.align = choice<Align>(fields[6], "align", kAligns);
    options.edge = choice<Edge>(fields[7], "edge", kEdges);
    options.fill = to_fill(fields[8]);
    options.like = choice<Like>(fields[9], "like", kLibraries);
    return options;
  }

  /// `shape`, with the resized axes set to `sizes`.
  Dims with_sizes(Dims shape, nb::handle sizes, const char* what,
                  const ResizeOptions& options) const {
    const auto axes = resized_axes(call_, options, shape.size());
    int count = 0;
    for_each_item(sizes, std::max(options.axes.size(), 1), [&](nb::handle item) {
      const std::int64_t size = to_int64(item, call_, what);
      if (size < 0) fail(call_, what, " must not be negative, but is ", nb::repr(sizes).c_str());
      if (count < axes.size()) shape[axes[count]] = size;
      ++count;
    });
    if (count != axes.size()) {
      fail(
          call_, what, " must have one entry for each of the ", axes.size(),
          options.axes.empty() ? " axes, or else `axes` must say which to resize" : " resized axes",
          ", but is ", nb::repr(sizes).c_str());
    }
    return shape;
  }

 private:
  Window pair(nb::handle given) const {
    if (!is_sequence(given) || nb::len(given) != 2) {
      fail(call_, "a window must be a pair (low, high), but is ", nb::repr(given).c_str());
    }
    return {number(given[0], "window"), number(given[1], "window")};
  }

  std::optional<Filter> filter(nb::handle name, nb::handle parameter) const {
    const auto kind = choice<Filter::Kind>(name, "method", kMethods);
    if (!kind) return std::nullopt;
    Filter filter(*kind);
    if (parameter.is_none()) return filter;
    if (kind == Filter::kNearest) filter.tie = choice<Tie>(parameter, "tie", kTies);
    if (kind == Filter::kCubic) filter.a = number(parameter, "a");
    if (kind == Filter::kLanczos) filter.lobes = to_int(parameter, call_, "lobes");
    if (kind == Filter::kSpline) filter.degree = to_int(parameter, call_, "degree");
    return filter;
  }

  const char* call_;
};

DType result_dtype(DType input, const ResizeOptions& options, bool is_adjoint) {
  if (input.is_inexact()) return input;
  if (is_adjoint) return input.bytes <= 2 ? kFloat32 : kFloat64;
  if (options.like != Like::kJax || filter_kind(options) == Filter::kNearest) return input;
  return input.bytes <= 4 ? kFloat32 : kFloat64;
}

/// The axes from slowest to fastest in the memory format that PyTorch sees in a batch. It must
/// agree with `_memory_order` in knotwork.torch, which answers for tensors that have no memory.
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

const char* name_of(bool is_adjoint) { return is_adjoint ? "resize_adjoint" : "resize"; }

/// A new result has the input's order in memory, or else its PyTorch memory format.
nb::object run_resize(const Operand& operand, nb::handle size, const nb::tuple& fields,
                      bool is_adjoint, nb::handle out, bool keeps_format) {
  const char* name = name_of(is_adjoint);
  Call call(name, Home::of(operand, {}));
  const ArrayView input = call.read(operand);
  const Reader reader(name);
  const ResizeOptions options = reader.options(fields, input.rank());
  const Dims shape =
      size.is_none() && !is_adjoint
          ? scaled_shape(input.shape, options)
          : reader.with_sizes(input.shape, size, is_adjoint ? "input_size" : "size", options);

  const DType dtype = result_dtype(input.dtype, options, is_adjoint);
  const Operand result =
      out.is_none()
          ? call.allocate(shape, dtype, keeps_format ? memory_format(input) : memory_order(input))
          : call.output(out, shape, dtype);
  if (result.view.shape != shape) {
    fail(name, "out must have shape ", shape, ", but has ", result.view.shape);
  }
  call.run(input.size() + result.view.size(), [&] {
    (is_adjoint ? resize_adjoint : resize)(input, result.view, options, call.context());
  });
  return call.finish(result);
}

nb::object resize_array(nb::handle array, nb::handle size, const nb::tuple& fields, bool is_adjoint,
                        nb::handle out, bool keeps_format) {
  const char* what = is_adjoint ? "the cotangent" : "x";
  return run_resize(import_for_one_read(array, name_of(is_adjoint), what), size, fields, is_adjoint,
                    out, keeps_format);
}

/// None unless it is a tensor that PyTorch's dispatcher would have nothing to do for.
nb::object resize_plain_tensor(nb::handle tensor, nb::handle size, const nb::tuple& fields,
                               bool is_adjoint) {
  Operand operand;
  if (!view_tensor(tensor, operand)) return nb::none();
  return run_resize(operand, size, fields, is_adjoint, nb::none(), true);
}

/// The same for a batch, and None also unless `size` has a positive int for each spatial axis.
nb::object resize_plain_batch(nb::handle tensor, nb::handle size, const nb::tuple& fields) {
  Operand operand;
  if (!nb::isinstance<nb::tuple>(size) || !view_tensor(tensor, operand) ||
      int(nb::len(size)) != operand.view.rank() - 2)
    return nb::none();
  for (const nb::handle item : nb::borrow<nb::tuple>(size)) {
    if (int extent = 0; !nb::try_cast(item, extent, false) || extent <= 0) return nb::none();
  }
  return run_resize(operand, size, fields, false, nb::none(), true);
}

nb::tuple resized_shape(nb::handle from, nb::handle size, const nb::tuple& fields) {
  const Reader reader("resize");
  const Dims shape = to_dims(from, "resize", "the shape");
  const ResizeOptions options = reader.options(fields, shape.size());
  return to_tuple(size.is_none() ? scaled_shape(shape, options)
                                 : reader.with_sizes(shape, size, "size", options));
}

nb::list list_resize_excerpts(const nb::tuple& fields, nb::handle box) {
  const ResultPiece piece = to_piece(box, "resize");
  return to_runs(resize_excerpts(piece, Reader("resize").options(fields, piece.from.size())));
}

nb::object run_resize_piece(const nb::tuple& fields, nb::handle box, nb::handle array) {
  const ResultPiece piece = to_piece(box, "resize");
  const Operand operand = import_for_one_read(array, "resize", "x");
  Call call("resize", Home::of(operand, {}));
  const ArrayView input = call.read(operand);
  const ResizeOptions options = Reader("resize").options(fields, piece.from.size());
  const Operand result = call.allocate(piece.shape, result_dtype(input.dtype, options, false));
  call.run([&] { resize_piece(input, result.view, piece, options, call.context()); });
  return call.finish(result);
}

}  // namespace

void bind_resize(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("resize", resize_array, any, any, nb::arg(), nb::arg(), any, nb::arg());
  module.def("resize_plain_tensor", resize_plain_tensor);
  module.def("resize_plain_batch", resize_plain_batch);
  module.def("resized_shape", resized_shape, nb::arg(), any, nb::arg());
  module.def("resize_excerpts", list_resize_excerpts);
  module.def("resize_piece", run_resize_piece);
}

}  // namespace knotwork::python
