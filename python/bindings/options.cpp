// The enums and the structs of options, by the names that they have in Python.
#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/string_view.h>

#include "knotwork/knotwork.h"
#include "structs.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

void bind_table_options(nb::module_& module) {
  nb::enum_<Method>(module, "Method")
      .value("nearest", Method::kNearest)
      .value("linear", Method::kLinear)
      .value("quadratic", Method::kQuadratic)
      .value("cubic", Method::kCubic)
      .value("quartic", Method::kQuartic)
      .value("quintic", Method::kQuintic)
      .value("pchip", Method::kPchip);
  nb::enum_<Ends>(module, "Ends")
      .value("not-a-knot", Ends::kNotAKnot)
      .value("natural", Ends::kNatural)
      .value("flat", Ends::kFlat)
      .value("mirror", Ends::kMirror)
      .value("reflect", Ends::kReflect);
  nb::enum_<Outside>(module, "Outside")
      .value("fill", Outside::kFill)
      .value("clamp", Outside::kClamp)
      .value("linear", Outside::kLinear)
      .value("extend", Outside::kExtend)
      .value("error", Outside::kError);
  nb::enum_<KnotRule>(module, "KnotRule")
      .value("continued", KnotRule::kContinued)
      .value("fitted", KnotRule::kFitted);

  bind_struct(module, "Uniform", Uniform{}, Field{"first", &Uniform::first},
              Field{"last", &Uniform::last}, Field{"count", &Uniform::count},
              Field{"log", &Uniform::log});
  nb::enum_<Crossing>(module, "Crossing")
      .value("first", Crossing::kFirst)
      .value("last", Crossing::kLast);
  bind_struct(module, "AlongOptions", AlongOptions{}, Field{"axis", &AlongOptions::axis},
              Field{"outside", &AlongOptions::outside}, Field{"fill", &AlongOptions::fill},
              Field{"check", &AlongOptions::check}, Field{"method", &AlongOptions::method},
              Field{"log", &AlongOptions::log}, Field{"crossing", &AlongOptions::crossing},
              Field{"outside_above", &AlongOptions::outside_above},
              Field{"fill_above", &AlongOptions::fill_above});
  bind_struct(module, "OneShotOptions", OneShotOptions{}, Field{"degree", &OneShotOptions::degree},
              Field{"outside", &OneShotOptions::outside});
  // Not `bind_struct`: `PerAxis` has no `Converter`, and Python never reads these fields back.
  nb::class_<InterpolatorOptions>(module, "InterpolatorOptions")
      .def(
          "__init__",
          [](InterpolatorOptions* self, std::vector<Method> method, std::vector<Ends> ends,
             std::vector<Outside> outside, nb::handle fill, std::vector<double> period,
             std::optional<double> skipna, int axis, bool check, bool like_scipy) {
            new (self) InterpolatorOptions{.method = PerAxis(std::move(method)),
                                           .ends = PerAxis(std::move(ends)),
                                           .outside = PerAxis(std::move(outside)),
                                           .fill = to_fill(fill),
                                           .period = PerAxis(std::move(period)),
                                           .skipna = skipna,
                                           .axis = axis,
                                           .check = check,
                                           .like_scipy = like_scipy};
          },
          "method"_a, "ends"_a, "outside"_a, "fill"_a, "period"_a, "skipna"_a.none(), "axis"_a,
          "check"_a, "like_scipy"_a = false);
}

void bind_polynomial_options(nb::module_& module) {
  nb::enum_<Extrapolate>(module, "Extrapolate")
      .value("extend", Extrapolate::kExtend)
      .value("nan", Extrapolate::kNaN)
      .value("periodic", Extrapolate::kPeriodic);
  nb::enum_<CubicKnots>(module, "CubicKnots")
      .value("clamped", CubicKnots::kClamped)
      .value("not_a_knot", CubicKnots::kNotAKnot)
      .value("periodic", CubicKnots::kPeriodic);
}

void bind_resize_options(nb::module_& module) {
  nb::enum_<Filter::Kind>(module, "FilterKind")
      .value("nearest", Filter::kNearest)
      .value("linear", Filter::kLinear)
      .value("cubic", Filter::kCubic)
      .value("lanczos", Filter::kLanczos)
      .value("area", Filter::kArea)
      .value("box", Filter::kBox)
      .value("hamming", Filter::kHamming)
      .value("spline", Filter::kSpline);
  nb::enum_<Tie>(module, "Tie")
      .value("up", Tie::kUp)
      .value("down", Tie::kDown)
      .value("floor", Tie::kFloor)
      .value("ceil", Tie::kCeil);
  nb::enum_<Align>(module, "Align")
      .value("centers", Align::kCenters)
      .value("corners", Align::kCorners)
      .value("asymmetric", Align::kAsymmetric)
      .value("symmetric", Align::kSymmetric);
  nb::enum_<Edge>(module, "Edge")
      .value("clamp", Edge::kClamp)
      .value("drop", Edge::kDrop)
      .value("constant", Edge::kConstant)
      .value("mirror", Edge::kMirror)
      .value("reflect", Edge::kReflect)
      .value("wrap", Edge::kWrap);
  nb::enum_<Like>(module, "Like")
      .value("torch", Like::kTorch)
      .value("pillow", Like::kPillow)
      .value("opencv", Like::kOpenCV)
      .value("onnx", Like::kOnnx)
      .value("jax", Like::kJax);

  bind_struct(module, "Filter", Filter(Filter::kLinear), Field{"kind", &Filter::kind},
              Field{"tie", &Filter::tie}, Field{"a", &Filter::a}, Field{"lobes", &Filter::lobes},
              Field{"degree", &Filter::degree});
  bind_struct(module, "Window", Window{}, Field{"low", &Window::low}, Field{"high", &Window::high});
  bind_struct(module, "AxisOptions", AxisOptions{}, Field{"method", &AxisOptions::method},
              Field{"antialias", &AxisOptions::antialias}, Field{"edge", &AxisOptions::edge});
  bind_struct(module, "ResizeOptions", ResizeOptions{}, Field{"axes", &ResizeOptions::axes},
              Field{"scale", &ResizeOptions::scale}, Field{"window", &ResizeOptions::window},
              Field{"method", &ResizeOptions::method},
              Field{"antialias", &ResizeOptions::antialias}, Field{"align", &ResizeOptions::align},
              Field{"edge", &ResizeOptions::edge}, Field{"fill", &ResizeOptions::fill},
              Field{"like", &ResizeOptions::like}, Field{"per_axis", &ResizeOptions::per_axis},
              Field{"labels", &ResizeOptions::labels}, Field{"skipna", &ResizeOptions::skipna},
              Field{"argmax", &ResizeOptions::argmax}, Field{"check", &ResizeOptions::check});
  bind_struct(module, "OutputChunk", OutputChunk{}, Field{"input_shape", &OutputChunk::input_shape},
              Field{"output_shape", &OutputChunk::output_shape},
              Field{"first", &OutputChunk::first}, Field{"shape", &OutputChunk::shape});
}

void bind_warp_options(nb::module_& module) {
  nb::enum_<Boundary>(module, "Boundary")
      .value("fill", Boundary::kFill)
      .value("constant", Boundary::kConstant)
      .value("clamp", Boundary::kClamp)
      .value("mirror", Boundary::kMirror)
      .value("reflect", Boundary::kReflect)
      .value("wrap", Boundary::kWrap)
      .value("loop", Boundary::kLoop)
      .value("pixel_fill", Boundary::kPixelFill);
  bind_struct(module, "WarpOptions", WarpOptions{}, Field{"degree", &WarpOptions::degree},
              Field{"prefilter", &WarpOptions::prefilter},
              Field{"boundary", &WarpOptions::boundary}, Field{"fill", &WarpOptions::fill},
              Field{"keys", &WarpOptions::keys}, Field{"nu", &WarpOptions::nu},
              Field{"like_torch", &WarpOptions::like_torch}, Field{"method", &WarpOptions::method},
              Field{"antialias", &WarpOptions::antialias}, Field{"labels", &WarpOptions::labels},
              Field{"check", &WarpOptions::check});
  bind_struct(module, "SplineFilterOptions", SplineFilterOptions{},
              Field{"degree", &SplineFilterOptions::degree},
              Field{"edge", &SplineFilterOptions::edge}, Field{"axes", &SplineFilterOptions::axes},
              Field{"adjoint", &SplineFilterOptions::adjoint});
  bind_struct(module, "Shift", Shift{}, Field{"by", &Shift::by});
  bind_struct(module, "Zoom", Zoom{}, Field{"align", &Zoom::align});
  bind_struct(module, "Rotation", Rotation{}, Field{"degrees", &Rotation::degrees},
              Field{"axes", &Rotation::axes});
}

void bind_routine_options(nb::module_& module) {
  nb::enum_<Reduction>(module, "Reduction")
      .value("sum", Reduction::kSum)
      .value("prod", Reduction::kProd)
      .value("min", Reduction::kMin)
      .value("max", Reduction::kMax)
      .value("mean", Reduction::kMean)
      .value("argmin", Reduction::kArgMin)
      .value("argmax", Reduction::kArgMax);
  const nb::class_<DType> dtype(module, "DType");
  bind_struct(module, "ReduceOptions", ReduceOptions{}, Field{"axes", &ReduceOptions::axes},
              Field{"keepdims", &ReduceOptions::keepdims}, Field{"dtype", &ReduceOptions::dtype});
  bind_struct(module, "TrimOptions", TrimOptions{}, Field{"axes", &TrimOptions::axes},
              Field{"front", &TrimOptions::front}, Field{"back", &TrimOptions::back},
              Field{"tolerance", &TrimOptions::tolerance});
}

/// Conversions that Python uses to fill in options. They take whatever a user may pass, and name
/// the call in their errors.
void bind_readers(nb::module_& module) {
  const auto any = nb::arg().none();
  const auto each = [](auto read) {
    return [=](nb::handle given, const char* call, const char* what) {
      nb::list items;
      for_each_item(given, 1, [&](nb::handle item) { items.append(read(item, call, what)); });
      return items;
    };
  };
  module.def("to_int", to_int, any, any, any);
  module.def("to_float", to_double, any, any, any);
  module.def("to_ints", each(to_int), any, any, any);
  module.def("to_floats", each(to_double), any, any, any);
  module.def("is_sequence", is_sequence, any);
  module.def("to_dtype", to_dtype);
  module.def(
      "to_orders",
      [](nb::handle nu, int rank, const char* call) {
        return nb::tuple(nb::cast(Converter<Orders>::write(to_orders(nu, rank, call))));
      },
      any, any, any);
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_table_options(module);
  bind_polynomial_options(module);
  bind_resize_options(module);
  bind_warp_options(module);
  bind_routine_options(module);
  bind_readers(module);
}

}  // namespace knotwork::python
