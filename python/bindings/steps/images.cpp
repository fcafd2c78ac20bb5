// The steps of resizes and warps.
#include "core/views.h"
#include "knotwork/warp.h"
#include "steps/step.h"

namespace knotwork::python {

namespace {

constexpr std::size_t kFilterNumbers = 5;

/// From its kind, its tie, `a`, its lobes and its degree.
std::optional<Filter> filter_of(Numbers numbers) {
  if (numbers.size() < kFilterNumbers || std::isnan(numbers[0])) return std::nullopt;
  Filter filter{Filter::Kind(int(numbers[0]))};
  filter.tie = Attributes::as<Tie>(numbers[1]);
  filter.a = Attributes::as<double>(numbers[2]);
  filter.lobes = Attributes::as<int>(numbers[3]);
  filter.degree = Attributes::as<int>(numbers[4]);
  return filter;
}

/// Hands out the arrays of a mapping by name. A small constant is an attribute, which stays on the
/// host and in float64. Any other is the next operand, and has only the attribute "has_<name>".
class NamedArrays {
 public:
  explicit NamedArrays(const Step& step) : step_(step) {}

  std::optional<ArrayView> take(const std::string& name) {
    const Attributes& given = step_.attributes;
    if (given.has(name)) return ArrayView(given[name].data(), given.list<Dims>(name + "_shape"));
    if (given.get<bool>("has_" + name)) return step_.operands.at(next_++);
    return std::nullopt;
  }
  ArrayView need(const std::string& name) {
    if (const auto found = take(name)) return *found;
    fail(step_.call, "the step lacks its ", name);
  }

 private:
  const Step& step_;
  std::size_t next_ = 1;
};

Mapping mapping_of(const Attributes& given, NamedArrays& arrays) {
  const auto axes = given.list<AxisList<int>>("axes");
  if (given.has("shift")) return Shift{given.list<AxisList<double>>("shift")};
  if (given.has("zoom")) return Zoom{given.get<Align>("zoom")};
  if (given.has("degrees")) return Rotation{given["degrees"][0], {axes[0], axes[1]}};
  if (const auto stacked = arrays.take("stacked")) return Coordinates{*stacked};
  if (const auto linear = arrays.take("linear"))
    return Affine{*linear, arrays.need("offset"), axes};
  return Transform{axes, arrays.take("matrix"), arrays.take("coordinates"),
                   arrays.take("displacement")};
}

std::pair<Mapping, WarpOptions> warp_of(const Step& step) {
  const Attributes& given = step.attributes;
  NamedArrays arrays(step);
  const Mapping mapping = mapping_of(given, arrays);
  return {mapping,
          {.degree = given.get<int>("degree"),
           .prefilter = given.get<bool>("prefilter"),
           .boundary = given.get<Boundary>("boundary"),
           .fill = given.fill(),
           .nu = given.list<Orders>("nu"),
           .name = step.call,
           .method = filter_of(given["method"]),
           .fills = given.get<bool>("ignores_fills") ? std::nullopt : arrays.take("fills"),
           .antialias = given.get<bool>("antialias"),
           .labels = given.get<bool>("labels"),
           .check = given.get<bool>("check")}};
}

}  // namespace

void resize_step(const Step& step) {
  const Attributes& given = step.attributes;
  ResizeOptions options{.axes = given.list<AxisList<int>>("axes"),
                        .scale = given.list<AxisList<double>>("scale"),
                        .method = filter_of(given["method"]),
                        .antialias = given.find<bool>("antialias"),
                        .align = given.find<Align>("align"),
                        .edge = given.find<Edge>("edge"),
                        .fill = given.fill(),
                        .like = given.find<Like>("like"),
                        .name = step.call,
                        .windows = NamedArrays(step).take("windows"),
                        .labels = given.get<bool>("labels"),
                        .skipna = given.find<double>("skipna"),
                        .argmax = given.find<int>("argmax"),
                        .check = given.get<bool>("check")};
  for (Numbers rest = given["window"]; rest.size() >= 2; rest = rest.subspan(2))
    options.window.push_back({rest[0], rest[1]});
  for (Numbers rest = given["per_axis"]; rest.size() >= kFilterNumbers + 2;
       rest = rest.subspan(kFilterNumbers + 2)) {
    options.per_axis.push_back({filter_of(rest), Attributes::as<bool>(rest[kFilterNumbers]),
                                Attributes::as<Edge>(rest[kFilterNumbers + 1])});
  }
  (step.is_transposed() ? resize_adjoint : resize)(step.operands[0], step.results[0], options,
                                                   step.context);
}

void warp_step(const Step& step) {
  const auto [mapping, options] = warp_of(step);
  if (step.is_transposed())
    return warp_adjoint(step.operands[0], mapping, step.results[0], options, step.context);
  warp(step.operands[0], mapping, step.results[0], options, step.context);
}

void warp_backward_step(const Step& step) {
  const auto [mapping, options] = warp_of(step);
  WarpGradients gradients{.coordinates = step.results[0]};
  if (step.results.size() > 1) gradients.input = step.results[1];
  warp_backward(step.operands[0], mapping, step.operands.back(), gradients, options, step.context);
}

void spline_filter_step(const Step& step) {
  const Attributes& given = step.attributes;
  spline_filter(step.operands[0], step.results[0],
                {given.get<int>("degree"), given.get<Edge>("edge"),
                 given.list<AxisList<int>>("axes"), step.is_transposed()},
                step.context);
}

}  // namespace knotwork::python
