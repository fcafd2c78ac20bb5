#include "knotwork/fits.h"

#include "bound_function.h"
#include "structs.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

/// `SplineEnds` as Python gives them, before a call imports their arrays. Each end is a list of
/// pairs (order, value).
struct GivenEnds {
  nb::object first = nb::none(), last = nb::none();
  bool periodic = false;
};

/// The arguments that every fit has. The result lives where `y` does.
class Fit {
 public:
  Fit(const char* name, nb::handle x, nb::handle y, nb::handle axis)
      : Fit(name, import_operand(x, name, "x"), import_operand(y, name, "y"),
            to_int(axis, name, "axis")) {}

  /// For an array that goes where `y` is.
  ArrayView read(nb::handle array, const char* what) { return call_.read(array, what); }
  /// For one that may stay on the host, or be None.
  std::optional<ArrayView> read_optional(nb::handle array, const char* what) {
    if (array.is_none()) return std::nullopt;
    return call_.read_in_place(call_.import(array, what));
  }

  SplineEnds read_ends(const GivenEnds& ends) {
    const auto read_end = [&](nb::handle pairs) {
      std::vector<EndDerivative> end;
      for (const nb::handle pair : pairs) {
        end.push_back({to_int(nb::object(pair[0]), name_, "the order of a derivative"),
                       read_optional(nb::object(pair[1]), "a derivative")});
      }
      return end;
    };
    return {read_end(ends.first), read_end(ends.last), ends.periodic};
  }

  /// Runs `make(x, y, axis, context)`.
  template <typename Make>
  auto run(Make make) {
    auto function = call_.run([&] { return make(x_, y_, axis_, call_.context()); });
    return Bound<decltype(function)>{std::move(function), placement_};
  }

 private:
  Fit(const char* name, const Operand& x, const Operand& y, int axis)
      : name_(name),
        placement_(Placement::of(y, {&x, 1})),
        call_(name, placement_),
        y_(call_.read(y)),
        x_(call_.read_in_place(x)),
        axis_(axis) {}

  const char* name_;
  Placement placement_;
  Call call_;
  ArrayView y_, x_;
  int axis_;
};

auto fit_bspline(nb::handle x, nb::handle y, nb::handle position, nb::handle k, nb::handle t,
                 const GivenEnds& ends, bool check_finite) {
  constexpr const char* kCall = "make_interp_spline";
  Fit fit(kCall, x, y, position);
  InterpSplineOptions options{.degree = to_int(k, kCall, "k"),
                              .knots = fit.read_optional(t, "t"),
                              .ends = fit.read_ends(ends),
                              .check_finite = check_finite};
  return fit.run([&](auto& nodes, auto& values, int axis, auto context) {
    options.axis = axis;
    return make_interp_spline(nodes, values, options, context);
  });
}

auto fit_cubic(nb::handle x, nb::handle y, nb::handle position, const GivenEnds& given) {
  Fit fit("CubicSpline", x, y, position);
  const SplineEnds ends = fit.read_ends(given);
  return fit.run([&](auto& nodes, auto& values, int axis, auto context) {
    return cubic_spline(nodes, values, ends, axis, context);
  });
}

auto fit_hermite(nb::handle x, nb::handle y, nb::handle position, nb::handle dydx) {
  Fit fit("CubicHermiteSpline", x, y, position);
  const ArrayView slopes = fit.read(dydx, "dydx");
  return fit.run([&](auto& nodes, auto& values, int axis, auto context) {
    return cubic_hermite_spline(nodes, values, slopes, axis, context);
  });
}

auto fit_pchip(nb::handle x, nb::handle y, nb::handle position) {
  return Fit("PchipInterpolator", x, y, position).run(pchip_interpolator);
}

auto fit_akima(nb::handle x, nb::handle y, nb::handle position, bool modified) {
  return Fit("Akima1DInterpolator", x, y, position)
      .run([&](auto& nodes, auto& values, int axis, auto context) {
        return akima_interpolator(nodes, values, {modified, axis}, context);
      });
}

}  // namespace

void bind_fits(nb::module_& module) {
  bind_struct(module, "SplineEnds", GivenEnds{}, Field{"first", &GivenEnds::first},
              Field{"last", &GivenEnds::last}, Field{"periodic", &GivenEnds::periodic});
  const auto define = [&](const char* name, auto fit, auto... others) {
    module.def(name, fit, "x"_a.none(), "y"_a.none(), "axis"_a.none(), others...);
  };
  define("fit_bspline", fit_bspline, "k"_a.none(), "t"_a.none(), "ends"_a, "check_finite"_a);
  define("fit_cubic", fit_cubic, "ends"_a);
  define("fit_hermite", fit_hermite, "dydx"_a.none());
  define("fit_pchip", fit_pchip);
  define("fit_akima", fit_akima, "modified"_a);
}

}  // namespace knotwork::python
