#include "api/warp.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "call.h"
#include "core/views.h"
#include "piece.h"
#include "tensor.h"

namespace knotwork::python {

namespace {

using DTypeName = std::optional<std::string_view>;

/// From (degree, prefilter, Keys's parameter, boundary, fill, nu, like_torch).
WarpOptions to_options(const nb::tuple& fields) {
  return {nb::cast<int>(fields[0]),
          nb::cast<bool>(fields[1]),
          nb::cast<std::optional<double>>(fields[2]),
          Boundary(nb::cast<int>(fields[3])),
          to_fill(fields[4]),
          nb::cast<std::vector<int>>(fields[5]),
          nb::cast<bool>(fields[6])};
}

Align to_align(bool by_corners) { return by_corners ? Align::kCorners : Align::kCenters; }

/// A warp's arguments. The mapping is a name, and then the members of that struct.
struct Arguments {
  Operand input, first, second;
  std::string_view kind;

  Arguments(const char* name, nb::handle array, const nb::tuple& mapping)
      : input(import_for_one_read(array, name, "the input")),
        kind(nb::cast<std::string_view>(mapping[0])) {
    if (kind == "coordinates") first = import_for_one_read(mapping[1], name, "the coordinates");
    if (kind == "grid") first = import_for_one_read(mapping[1], name, "the grid");
    if (kind == "affine") {
      first = import_for_one_read(mapping[1], name, "the matrix");
      second = import_for_one_read(mapping[2], name, "the offset");
    }
  }

  Home home() const {
    return input.kind ? Home::of(input, {}) : Home::among(std::array{first, second});
  }

  Mapping read(Call& call, const nb::tuple& mapping) const {
    if (kind == "coordinates") return Coordinates{call.read(first)};
    if (kind == "grid") {
      if (mapping[2].is_none()) return SamplingGrid{call.read(first), std::nullopt};
      return SamplingGrid{call.read(first), to_align(nb::cast<bool>(mapping[2]))};
    }
    if (kind == "affine") {
      return Affine{call.read_in_place(first), call.read_in_place(second),
                    nb::cast<std::vector<int>>(mapping[3])};
    }
    if (kind == "shift") return Shift{nb::cast<std::vector<double>>(mapping[1])};
    if (kind == "zoom") return Zoom{to_align(nb::cast<bool>(mapping[1]))};
    return Rotation{nb::cast<double>(mapping[1]), nb::cast<std::array<int, 2>>(mapping[2])};
  }
};

nb::object run_warp(const char* name, nb::handle array, const nb::tuple& mapping,
                    const nb::tuple& options, const Dims& shape, DTypeName dtype, nb::handle out,
                    const ResultPiece* piece) {
  const Arguments arguments(name, array, mapping);
  Call call(name, arguments.home());
  const ArrayView input = call.read(arguments.input);
  const Mapping where = arguments.read(call, mapping);
  const WarpOptions how = to_options(options);
  const Operand result = call.output(out, shape, dtype ? to_dtype(*dtype, name) : input.dtype);
  call.run(input.size() + result.view.size(),
           [&] { warp_as(name, input, where, result.view, how, call.context(), piece); });
  return call.finish(result);
}

nb::object run_whole(const char* name, nb::handle array, const nb::tuple& mapping,
                     const nb::tuple& options, nb::handle shape, DTypeName dtype, nb::handle out) {
  return run_warp(name, array, mapping, options, to_dims(shape, name, "the shape"), dtype, out,
                  nullptr);
}

void go_backward(Call& call, const ArrayView& input, const Mapping& where,
                 const ArrayView& cotangent, const WarpGradients& gradients,
                 const nb::tuple& options, bool deterministic) {
  const WarpOptions how = to_options(options);
  Context context = call.context();
  context.deterministic = deterministic;
  call.run(input.size() + cotangent.size(),
           [&] { warp_backward(input, where, cotangent, gradients, how, context); });
}

/// None unless they are floating tensors that suit each other, and that PyTorch's dispatcher would
/// have nothing to do for.
nb::object sample_plain_tensors(nb::handle batch, nb::handle points, bool by_corners,
                                const nb::tuple& options) {
  constexpr const char* kName = "grid_sample";
  Operand x, grid;
  if (!view_tensor(batch, x) || !view_tensor(points, grid)) return nb::none();
  const Dims &from = x.view.shape, &at = grid.view.shape;
  if ((x.view.dtype != kFloat32 && x.view.dtype != kFloat64) || x.view.device != grid.view.device ||
      from.size() < 3 || at.size() != from.size() || at.back() != at.size() - 2 || at[0] != from[0])
    return nb::none();
  Dims shape = from;
  std::copy(at.begin() + 1, at.end() - 1, shape.begin() + 2);

  Call call(kName, Home::of(x, {}));
  const ArrayView input = call.read(x);
  const Mapping where = SamplingGrid{call.read(grid), to_align(by_corners)};
  const WarpOptions how = to_options(options);
  const Operand result = call.allocate(shape, input.dtype);
  call.run(input.size() + result.view.size(),
           [&] { warp_as(kName, input, where, result.view, how, call.context(), nullptr); });
  return call.finish(result);
}

/// The gradients that are `wanted` of such a call, or None unless the tensors are still plain.
nb::object sample_plain_tensors_back(nb::handle cotangent, nb::handle batch, nb::handle points,
                                     std::array<bool, 2> wanted, bool by_corners,
                                     const nb::tuple& options, bool deterministic) {
  Operand x, grid, given;
  if (!view_tensor(batch, x) || !view_tensor(points, grid) || !view_tensor(cotangent, given))
    return nb::none();
  Call call("grid_sample", Home::of(x, {}));
  const ArrayView input = call.read(x), field = call.read(grid), weights = call.read(given);
  Operand of_input, of_grid;
  WarpGradients gradients;
  if (wanted[0]) {
    of_input = call.allocate(input.shape, input.dtype, memory_order(input));
    gradients.input = of_input.view;
  }
  if (wanted[1]) {
    of_grid = call.allocate(field.shape, field.dtype);
    gradients.coordinates = of_grid.view;
  }
  go_backward(call, input, SamplingGrid{field, to_align(by_corners)}, weights, gradients, options,
              deterministic);
  return nb::make_tuple(wanted[0] ? call.finish(of_input) : nb::none(),
                        wanted[1] ? call.finish(of_grid) : nb::none());
}

nb::list list_warp_excerpts(const char* name, const nb::tuple& mapping, const nb::tuple& options,
                            nb::handle box) {
  const Arguments arguments(name, nb::float_(0), mapping);
  Call call(name, arguments.home());
  return to_runs(
      warp_excerpts(name, to_piece(box, name), arguments.read(call, mapping), to_options(options)));
}

nb::object run_warp_piece(const char* name, const nb::tuple& mapping, const nb::tuple& options,
                          DTypeName dtype, nb::handle box, nb::handle array) {
  const ResultPiece piece = to_piece(box, name);
  return run_warp(name, array, mapping, options, piece.shape, dtype, nb::none(), &piece);
}

/// Writes to the gradients that are not None.
void run_backward(nb::handle array, const nb::tuple& mapping, const nb::tuple& options,
                  nb::handle cotangent, nb::handle of_input, nb::handle of_coordinates,
                  bool deterministic) {
  constexpr const char* kName = "warp_backward";
  const Arguments arguments(kName, array, mapping);
  Call call(kName, arguments.home());
  const ArrayView input = call.read(arguments.input);
  const Mapping where = arguments.read(call, mapping);
  const ArrayView given = call.read(import_for_one_read(cotangent, kName, "the cotangent"));
  const auto writable = [&](nb::handle gradient) -> std::optional<MutableArrayView> {
    if (gradient.is_none()) return std::nullopt;
    return call.write(import_for_one_read(gradient, kName, "a new gradient"), gradient).view;
  };
  go_backward(call, input, where, given, {writable(of_input), writable(of_coordinates)}, options,
              deterministic);
}

nb::object run_spline_filter(nb::handle array, int degree, std::string_view edge,
                             const std::vector<int>& axes, bool adjoint, DTypeName dtype,
                             nb::handle out) {
  constexpr const char* kName = "spline_filter";
  const Operand operand = import_for_one_read(array, kName, "the input");
  Call call(kName, Home::of(operand, {}));
  const ArrayView input = call.read(operand);
  const Operand result =
      call.output(out, input.shape, dtype ? to_dtype(*dtype, kName) : input.dtype);
  const Edge chosen = edge == "wrap"      ? Edge::kWrap
                      : edge == "reflect" ? Edge::kReflect
                                          : Edge::kMirror;
  call.run(input.size(), [&] {
    spline_filter(input, result.view, {degree, chosen, axes, adjoint}, call.context());
  });
  return call.finish(result);
}

nb::object run_affine_grid(nb::handle array, nb::handle shape, bool by_corners) {
  constexpr const char* kName = "affine_grid";
  const Operand operand = import_for_one_read(array, kName, "theta");
  Call call(kName, Home::of(operand, {}));
  const ArrayView theta = call.read(operand);
  const Operand grid = call.allocate(to_dims(shape, kName, "the size"), theta.dtype);
  call.run(grid.view.size(),
           [&] { affine_grid(theta, grid.view, to_align(by_corners), call.context()); });
  return call.finish(grid);
}

}  // namespace

void bind_warp(nb::module_& module) {
  const auto given = nb::arg();
  const auto any = nb::arg().none();
  module.def("warp", run_whole, given, any, given, given, given, any, any);
  module.def("sample_plain_tensors", sample_plain_tensors);
  module.def("sample_plain_tensors_back", sample_plain_tensors_back);
  module.def("warp_excerpts", list_warp_excerpts);
  module.def("warp_piece", run_warp_piece, given, given, given, any, given, given);
  module.def("warp_backward", run_backward, given, given, given, given, any, any, given);
  module.def("spline_filter", run_spline_filter, any, given, given, given, given, any, any);
  module.def("affine_grid", run_affine_grid);
  module.def("rotated_shape", [](nb::handle shape, double degrees, std::array<int, 2> axes) {
    return to_tuple(rotated_shape(to_dims(shape, "rotate", "the shape"), {degrees, axes}));
  });
}

}  // namespace knotwork::python
