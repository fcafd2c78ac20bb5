#include "knotwork/fits.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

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

auto fit_lsq(nb::handle x, nb::handle y, nb::handle position, nb::handle t, nb::handle k,
             nb::handle w, bool check_finite) {
  constexpr const char* kCall = "make_lsq_spline";
  Fit fit(kCall, x, y, position);
  LsqOptions options{.degree = to_int(k, kCall, "k"),
                     .weights = fit.read_optional(w, "w"),
                     .check_finite = check_finite};
  const auto knots = fit.read_optional(t, "t");
  if (!knots) fail(kCall, "t must be given");
  return fit.run([&](auto& nodes, auto& values, int axis, auto context) {
    options.axis = axis;
    return make_lsq_spline(nodes, values, *knots, options, context);
  });
}

/// `SplrepOptions` as Python gives them.
struct GivenSplrep {
  std::string name = {};
  int degree = 3;
  nb::object weights = nb::none(), knots = nb::none();
  bool periodic = false, check_finite = true, refits_at_each_knot = false;
  double misfit = 0;
  std::optional<double> begin = {}, end = {};
  std::int64_t most_knots = INT64_MAX, pause_at = 0;
};

/// Returns the misfit and the outcome too.
nb::tuple fit_splrep(nb::handle x, nb::handle y, nb::handle position, const GivenSplrep& given) {
  Fit fit(given.name.c_str(), x, y, position);
  SplrepOptions options{
      {given.degree, fit.read_optional(given.weights, "w"), given.periodic, 0, given.check_finite},
      given.misfit,
      given.begin,
      given.end,
      fit.read_optional(given.knots, "t"),
      given.most_knots,
      given.refits_at_each_knot,
      given.pause_at,
      given.name};
  double misfit = 0;
  int outcome = 0;
  const auto spline = fit.run([&](auto& nodes, auto& values, int, auto context) {
    const Splrep found = make_splrep(nodes, values, options, context);
    misfit = found.misfit, outcome = int(found.outcome);
    return found.spline;
  });
  return nb::make_tuple(spline, misfit, outcome);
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
  using Given = GivenSplrep;
  bind_struct(module, "SplrepOptions", Given{}, Field{"name", &Given::name},
              Field{"degree", &Given::degree}, Field{"weights", &Given::weights},
              Field{"knots", &Given::knots}, Field{"periodic", &Given::periodic},
              Field{"check_finite", &Given::check_finite},
              Field{"refits_at_each_knot", &Given::refits_at_each_knot},
              Field{"misfit", &Given::misfit}, Field{"begin", &Given::begin},
              Field{"end", &Given::end}, Field{"most_knots", &Given::most_knots},
              Field{"pause_at", &Given::pause_at});
  define("fit_lsq", fit_lsq, "t"_a.none(), "k"_a.none(), "w"_a.none(), "check_finite"_a);
  define("fit_splrep", fit_splrep, "options"_a);
  define("fit_cubic", fit_cubic, "ends"_a);
  define("fit_hermite", fit_hermite, "dydx"_a.none());
  define("fit_pchip", fit_pchip);
  define("fit_akima", fit_akima, "modified"_a);
}

}  // namespace knotwork::python
