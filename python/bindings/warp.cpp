#include "knotwork/warp.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include "call.h"
#include "core/views.h"
#include "knotwork/chunks.h"
#include "structs.h"
#include "tensor.h"

namespace knotwork::python {

namespace {

using DTypeName = std::optional<std::string_view>;

// The mappings that hold arrays, as Python gives them, before a call imports the arrays.
struct GivenCoordinates {
  nb::object array = nb::none();
};
struct GivenGrid {
  nb::object array = nb::none();
  std::optional<Align> align;
};
struct GivenAffine {
  nb::object matrix = nb::none(), offset = nb::none();
  AxisList<int> axes;
};

struct GivenTransform {
  AxisList<int> axes;
  nb::object matrix = nb::none(), coordinates = nb::none(), displacement = nb::none();
  /// `WarpOptions::fills`, which as an array belongs here.
  nb::object fills = nb::none();
};

/// The arrays of a warp. They are all imported first, so that lists go where the others are.
class WarpArrays {
 public:
  WarpArrays(const char* name, nb::handle array, nb::handle mapping)
      : input(import_for_one_read(array, name, "the input")), mapping_(mapping) {
    if (const auto* const given = as<GivenCoordinates>()) {
      first_ = import_for_one_read(given->array, name, "the coordinates");
    } else if (const auto* const grid = as<GivenGrid>()) {
      first_ = import_for_one_read(grid->array, name, "the grid");
    } else if (const auto* const affine = as<GivenAffine>()) {
      first_ = import_for_one_read(affine->matrix, name, "the matrix");
      second_ = import_for_one_read(affine->offset, name, "the offset");
    } else if (const auto* const transform = as<GivenTransform>()) {
      const auto import = [&](const nb::object& own, const char* what, Operand& operand) {
        if (!own.is_none()) operand = import_for_one_read(own, name, what);
      };
      import(transform->matrix, "the matrix", first_);
      import(transform->coordinates, "the coordinates", second_);
      import(transform->displacement, "the displacement", second_);
      import(transform->fills, "fill", fills_);
    }
  }

  Placement placement() const {
    return input.kind ? Placement::of(input, {}) : Placement::among(std::array{first_, second_});
  }

  /// A new result has the input's order in memory under a transform, and else that of its axes.
  Dims order_of_result(const ArrayView& view) const {
    return as<GivenTransform>() ? memory_order(view) : Dims{};
  }

  /// Also gives `options` any array of fill values.
  Mapping read_mapping(Call& call, WarpOptions& options) const {
    if (const auto* const given = as<GivenTransform>()) {
      Transform transform{given->axes};
      if (!given->matrix.is_none()) transform.matrix = call.read_in_place(first_);
      if (!given->coordinates.is_none()) transform.coordinates = call.read(second_);
      if (!given->displacement.is_none()) transform.displacement = call.read(second_);
      if (!given->fills.is_none()) options.fills = call.read_in_place(fills_);
      return transform;
    }
    if (as<GivenCoordinates>()) return Coordinates{call.read(first_)};
    if (const auto* const grid = as<GivenGrid>())
      return SamplingGrid{call.read(first_), grid->align};
    if (const auto* const affine = as<GivenAffine>())
      return Affine{call.read_in_place(first_), call.read_in_place(second_), affine->axes};
    if (const auto* const shift = as<Shift>()) return *shift;
    if (const auto* const zoom = as<Zoom>()) return *zoom;
    return nb::cast<Rotation>(mapping_);
  }

  Operand input;

 private:
  /// Null unless the mapping is of this type.
  template <typename Given>
  const Given* as() const {
    return nb::isinstance<Given>(mapping_) ? nb::inst_ptr<Given>(mapping_) : nullptr;
  }

  nb::handle mapping_;
  Operand first_, second_, fills_;
};

Operand make_result(const char* name, Call& call, nb::handle out, const Dims& shape, DType dtype,
                    const Dims& order) {
  if (out.is_none()) return call.allocate(shape, dtype, order);
  Operand result = call.output(out, shape, dtype);
  if (result.view.shape != shape)
    fail(name, "out must have shape ", shape, ", but has ", result.view.shape);
  return result;
}

/// Makes one chunk of the output, or all of it if `chunk` is null.
nb::object run_warp(const char* name, nb::handle array, nb::handle mapping, WarpOptions options,
                    nb::handle given_shape, DTypeName dtype, nb::handle out,
                    const OutputChunk* chunk) {
  options.name = name;
  const WarpArrays arrays(name, array, mapping);
  // Only now, since a graph that traces the arrays must keep its lengths as symbols.
  const Dims shape = chunk ? chunk->shape : to_dims(given_shape, name, "the shape");
  Call call(name, arrays.placement());
  const ArrayView input = call.read(arrays.input);
  const Mapping where = arrays.read_mapping(call, options);
  const Operand result =
      make_result(name, call, out, shape, dtype ? to_dtype(*dtype, name) : input.dtype,
                  arrays.order_of_result(input));
  call.run(input.size() + result.view.size(), [&] {
    chunk ? warp_chunk(input, where, result.view, *chunk, options, call.context())
          : warp(input, where, result.view, options, call.context());
  });
  return call.finish(result);
}

nb::object run_whole_warp(const char* name, nb::handle array, nb::handle mapping,
                          const WarpOptions& options, nb::handle shape, DTypeName dtype,
                          nb::handle out) {
  return run_warp(name, array, mapping, options, shape, dtype, out, nullptr);
}

nb::object run_warp_chunk(const char* name, nb::handle mapping, const WarpOptions& options,
                          DTypeName dtype, const OutputChunk& chunk, nb::handle array) {
  return run_warp(name, array, mapping, options, nb::none(), dtype, nb::none(), &chunk);
}

InputChunk chunk_read_by_warp(const char* name, nb::handle mapping, WarpOptions options,
                              const OutputChunk& chunk) {
  options.name = name;
  const WarpArrays arrays(name, nb::float_(0), mapping);
  Call call(name, arrays.placement());
  const Mapping where = arrays.read_mapping(call, options);
  return warp_input_chunk(chunk, where, options);
}

nb::object run_adjoint(nb::handle array, nb::handle mapping, WarpOptions options, nb::handle shape,
                       nb::handle out) {
  constexpr const char* kName = "warp_adjoint";
  const WarpArrays arrays(kName, array, mapping);
  Call call(kName, arrays.placement());
  const ArrayView cotangent = call.read(arrays.input);
  const Mapping where = arrays.read_mapping(call, options);
  const Operand result =
      make_result(kName, call, out, to_dims(shape, kName, "input_size"),
                  resize_adjoint_dtype(cotangent.dtype), arrays.order_of_result(cotangent));
  call.run(cotangent.size() + result.view.size(),
           [&] { warp_adjoint(cotangent, where, result.view, options, call.context()); });
  return call.finish(result);
}

void compute_gradients(Call& call, const ArrayView& input, const Mapping& where,
                       const ArrayView& cotangent, const WarpGradients& gradients,
                       const WarpOptions& options, bool deterministic) {
  Context context = call.context();
  context.deterministic = deterministic;
  call.run(input.size() + cotangent.size(),
           [&] { warp_backward(input, where, cotangent, gradients, options, context); });
}

/// Returns None unless both are floating tensors whose shapes and devices match, and need neither
/// autograd nor the dispatcher.
nb::object grid_sample_if_direct(nb::handle batch, nb::handle points, Align align,
                                 WarpOptions options) {
  constexpr const char* kName = "grid_sample";
  options.name = kName;
  Operand x, grid;
  if (!view_tensor(batch, x) || !view_tensor(points, grid)) return nb::none();
  const Dims &from = x.view.shape, &at = grid.view.shape;
  if ((x.view.dtype != kFloat32 && x.view.dtype != kFloat64) || x.view.device != grid.view.device ||
      from.size() < 3 || at.size() != from.size() || at.back() != at.size() - 2 || at[0] != from[0])
    return nb::none();
  Dims shape = from;
  std::copy(at.begin() + 1, at.end() - 1, shape.begin() + 2);

  Call call(kName, Placement::of(x, {}));
  const ArrayView input = call.read(x);
  const Mapping where = SamplingGrid{call.read(grid), align};
  const Operand result = call.allocate(shape, input.dtype);
  call.run(input.size() + result.view.size(),
           [&] { warp(input, where, result.view, options, call.context()); });
  return call.finish(result);
}

/// The gradients that are `wanted` of such a call, or None if a tensor now needs autograd or the
/// dispatcher.
nb::object grid_sample_backward_if_direct(nb::handle cotangent, nb::handle batch, nb::handle points,
                                          std::array<bool, 2> wanted, Align align,
                                          const WarpOptions& options, bool deterministic) {
  Operand x, grid, given;
  if (!view_tensor(batch, x) || !view_tensor(points, grid) || !view_tensor(cotangent, given))
    return nb::none();
  Call call("grid_sample", Placement::of(x, {}));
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
  compute_gradients(call, input, SamplingGrid{field, align}, weights, gradients, options,
                    deterministic);
  return nb::make_tuple(wanted[0] ? call.finish(of_input) : nb::none(),
                        wanted[1] ? call.finish(of_grid) : nb::none());
}

/// Writes to the gradients that are not None.
void run_backward(nb::handle array, nb::handle mapping, WarpOptions options, nb::handle cotangent,
                  nb::handle of_input, nb::handle of_coordinates, bool deterministic) {
  constexpr const char* kName = "warp_backward";
  const WarpArrays arrays(kName, array, mapping);
  Call call(kName, arrays.placement());
  const ArrayView input = call.read(arrays.input);
  const Mapping where = arrays.read_mapping(call, options);
  const ArrayView given = call.read(import_for_one_read(cotangent, kName, "the cotangent"));
  const auto writable = [&](nb::handle gradient) -> std::optional<MutableArrayView> {
    if (gradient.is_none()) return std::nullopt;
    return call.write(import_for_one_read(gradient, kName, "a new gradient"), gradient).view;
  };
  compute_gradients(call, input, where, given, {writable(of_input), writable(of_coordinates)},
                    options, deterministic);
}

nb::object run_spline_filter(nb::handle array, const SplineFilterOptions& options, DTypeName dtype,
                             nb::handle out) {
  constexpr const char* kName = "spline_filter";
  const Operand operand = import_for_one_read(array, kName, "the input");
  Call call(kName, Placement::of(operand, {}));
  const ArrayView input = call.read(operand);
  const Operand result =
      call.output(out, input.shape, dtype ? to_dtype(*dtype, kName) : input.dtype);
  call.run(input.size(), [&] { spline_filter(input, result.view, options, call.context()); });
  return call.finish(result);
}

nb::object run_affine_grid(nb::handle array, nb::handle shape, Align align) {
  constexpr const char* kName = "affine_grid";
  const Operand operand = import_for_one_read(array, kName, "theta");
  Call call(kName, Placement::of(operand, {}));
  const ArrayView theta = call.read(operand);
  const Operand grid = call.allocate(to_dims(shape, kName, "the size"), theta.dtype);
  call.run(grid.view.size(), [&] { affine_grid(theta, grid.view, align, call.context()); });
  return call.finish(grid);
}

}  // namespace

void bind_warp(nb::module_& module) {
  bind_struct(module, "Coordinates", GivenCoordinates{}, Field{"array", &GivenCoordinates::array});
  bind_struct(module, "SamplingGrid", GivenGrid{}, Field{"array", &GivenGrid::array},
              Field{"align", &GivenGrid::align});
  bind_struct(module, "Affine", GivenAffine{}, Field{"matrix", &GivenAffine::matrix},
              Field{"offset", &GivenAffine::offset}, Field{"axes", &GivenAffine::axes});
  bind_struct(
      module, "Transform", GivenTransform{}, Field{"axes", &GivenTransform::axes},
      Field{"matrix", &GivenTransform::matrix}, Field{"coordinates", &GivenTransform::coordinates},
      Field{"displacement", &GivenTransform::displacement}, Field{"fills", &GivenTransform::fills});

  const auto given = nb::arg();
  const auto any = nb::arg().none();
  module.def("warp", run_whole_warp, given, any, given, given, given, any, any);
  module.def("warp_adjoint", run_adjoint, any, given, given, given, any);
  module.def("grid_sample_if_direct", grid_sample_if_direct);
  module.def("grid_sample_backward_if_direct", grid_sample_backward_if_direct);
  module.def("warp_input_chunk", chunk_read_by_warp);
  module.def("warp_chunk", run_warp_chunk, given, given, given, any, given, given);
  module.def("warp_backward", run_backward, given, given, given, given, any, any, given);
  module.def("spline_filter", run_spline_filter, any, given, any, any);
  module.def("affine_grid", run_affine_grid);
  module.def("rotated_shape", [](nb::handle shape, const Rotation& rotation) {
    return to_tuple(rotated_shape(to_dims(shape, "rotate", "the shape"), rotation));
  });
}

}  // namespace knotwork::python
