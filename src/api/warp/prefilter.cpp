#include "api/warp/prefilter.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/views.h"
#include "core/warp/prefilter.h"
#include "knotwork/warp.h"

namespace knotwork {

namespace {

/// The passes along each axis, on dense arrays. `margin` is added to both ends. With a `target`,
/// the damping is undone, and the last pass writes there if its layout suits.
Scratch run_passes(const Executor& executor, const Prefilter& filter, const ArrayView& values,
                   const Dims& order, const MutableArrayView* target, int margin,
                   bool is_transposed) {
  const ArrayView ordered = permute(values, order);
  Input source = executor.input(ordered, filter.dtype, is_dense(ordered));
  const Edge edge = filter.edge == Edge::kClamp      ? Edge::kReflect
                    : filter.edge == Edge::kConstant ? Edge::kMirror
                                                     : filter.edge;
  Scratch result;
  double fill = filter.fill;
  for (const int given : filter.axes) {
    const int axis = int(std::ranges::find(order, given) - order.begin());
    Dims shape = source.view.shape;
    shape[axis] += 2 * std::int64_t{margin};
    const bool is_final = given == filter.axes.back() && target;
    const bool writes_target =
        is_final && target->dtype == filter.dtype && target->device == executor.device() &&
        is_dense(permute(*target, order)) && !may_overlap(*target, source.view);
    result = writes_target ? Scratch{nullptr, permute(*target, order)}
                           : executor.scratch(shape, filter.dtype);
    executor.run(PrefilterProblem{
        .source = source.view.data,
        .destination = result.view.data,
        .dtype = filter.dtype,
        .outer = element_count(shape.slice(0, axis)),
        .inner = element_count(shape.slice(axis + 1, shape.size())),
        .response = {filter.degree, filter.dtype},
        .folding = {shape[axis], edge},
        .margin = margin,
        .is_filled = margin > 0 && filter.edge == Edge::kConstant,
        .fill = fill,
        .end_weight = is_transposed && edge == Edge::kMirror && shape[axis] > 1 ? 2.0 : 1.0,
        .damping = filter.damping,
        .gain = is_final ? filter.gain() : 1});
    fill *= filter.damping;
    source = {result.memory, result.view};
  }
  return {result.memory, unpermute(result.view, order)};
}

/// Between its passes a volume is held as floats, which could take more memory than an output of a
/// narrower dtype. So a large one is made in slabs along its slowest axis.
void resample_in_slabs(Executor& executor, const ArrayView& input, const MutableArrayView& output,
                       const Dims& order, ResampleSteps steps, const ResampleOptions& options) {
  constexpr std::int64_t kLarge = 1 << 24;
  ResampleStep& slowest = *std::ranges::min_element(
      steps, {}, [&](const ResampleStep& step) { return std::ranges::find(order, step.axis); });
  const std::int64_t length = slowest.rule.outputs;
  // Only the portable kernel goes from float64 to float32, and a cast afterwards costs less. That
  // holds each slab in float64 once more.
  const bool narrows = input.dtype == kFloat64 && output.dtype == kFloat32;
  const int copies = (steps.size() > 2) + narrows;
  const int slabs = output.size() > kLarge / (1 + narrows)
                        ? std::max(copies * input.dtype.bytes / output.dtype.bytes, 1)
                        : 1;
  for (std::int64_t first = 0; first < length; first += slowest.rule.outputs) {
    slowest.rule.outputs = std::min(ceil_div(length, slabs), length - first);
    const MutableArrayView slab = narrow(output, slowest.axis, first, slowest.rule.outputs);
    const Scratch made =
        narrows ? scratch_in_order(executor, slab.shape, kFloat64, order) : Scratch{nullptr, slab};
    resample(executor, input, made.view, steps, options);
    if (narrows) copy(executor, made.view, slab);
    slowest.rule.start += slowest.rule.outputs * slowest.rule.step;
  }
}

double amplification(const Prefilter& filter) {
  return std::pow(uniform_amplification(filter.degree), filter.axes.size());
}

/// A prefilter has one degree and one edge. This is the place of a step that needs another.
std::optional<int> spline_unlike_the_first(const ResampleSteps& steps) {
  const TapRule* first = nullptr;
  for (int k = 0; k < steps.size(); ++k) {
    const TapRule& rule = steps[k].rule;
    if (rule.shape != TapRule::kBSpline) continue;
    if (!first) first = &rule;
    if (rule.parameter != first->parameter || rule.edge != first->edge) return k;
  }
  return std::nullopt;
}

void deliver(const Executor& executor, const Scratch& result, const MutableArrayView& out) {
  if (result.memory) copy(result.view, out, executor.context());
}

}  // namespace

Dims Prefilter::padded(Dims shape) const {
  for (const int axis : axes) shape[axis] += 2 * std::int64_t{margin()};
  return shape;
}

void Prefilter::make_headroom(DType values) {
  if (needs_headroom(values, fill, dtype)) damping = degree <= 3 ? 0.25 : 0.125;
}

Scratch Prefilter::apply(const Executor& executor, const ArrayView& values,
                         const Dims& order) const {
  if (!fills || edge != Edge::kConstant)
    return run_passes(executor, *this, values, order, nullptr, margin(), false);
  const Scratch whole = scratch_in_order(executor, padded(values.shape), dtype, order);
  copy(executor, broadcast(*fills, whole.view.shape), whole.view);
  MutableArrayView inside = whole.view;
  for (const int axis : axes) inside = narrow(inside, axis, margin(), values.shape[axis]);
  copy(executor, values, inside);
  return run_passes(executor, *this, whole.view, order, nullptr, 0, false);
}

void Prefilter::apply(const Executor& executor, const ArrayView& values,
                      const MutableArrayView& out) const {
  deliver(executor, run_passes(executor, *this, values, memory_order(out), &out, margin(), false),
          out);
}

void Prefilter::transpose(Executor& executor, const ArrayView& cotangent,
                          const MutableArrayView& out) const {
  const Scratch filtered = run_passes(executor, *this, cotangent, memory_order(cotangent),
                                      margin() == 0 ? &out : nullptr, 0, true);
  if (margin() == 0) return deliver(executor, filtered, out);
  ResampleSteps padding;
  for (const int axis : axes) {
    padding.push_back({axis,
                       {.start = -margin(),
                        .inputs = out.shape[axis],
                        .outputs = cotangent.shape[axis],
                        .edge = edge,
                        .is_transposed = true}});
  }
  resample(executor, filtered.view, out, padding, {});
}

int prefilter_reach(int degree, DType dtype) {
  return degree < 2 ? 0 : PrefilterPoles(degree, dtype).reach;
}

void refuse_holes(const Executor& executor, const ArrayView& values, const Dims* origin,
                  DType result) {
  if (!values.dtype.is_inexact() || (values.device.is_cuda() && result.is_inexact())) return;
  if (!find_non_finite(permute(values, memory_order(values)), executor.context())) return;
  Outlier hole = find_non_finite(values, executor.context()).value_or(Outlier{});
  for (int a = 0; origin && a < values.rank(); ++a) hole.index[a] += (*origin)[a];
  fail(executor.call(), "a spline fit needs finite values, but ",
       origin ? join("the one at index ", hole.index) : "one", " is ", hole.value,
       "; fill it in first, or use the linear method, which is order 1");
}

DType arithmetic_dtype(const Executor& executor, const ArrayView& from, const ArrayView& to,
                       double amplification) {
  // A filter's rounding errors add up to a few ulps, so a tiny array, for which float32 would save
  // no time, is filtered in float64.
  constexpr std::int64_t kTiny = 256;
  // A float32 has only 8 bits more than a 16-bit integer, whose error must stay below 1.
  const bool is_16_bit_integer = to.dtype.bytes == 2 && !to.dtype.is_inexact();
  const bool is_double = needs_double(from.dtype) || needs_double(to.dtype) || to.dtype == kBool ||
                         amplification > (is_16_bit_integer ? 128 : kMostFloat32Amplification) ||
                         (amplification > 1 && std::max(from.size(), to.size()) <= kTiny);
  return is_double || executor.wants_reference() ? kFloat64 : kFloat32;
}

SubnormalFlush::SubnormalFlush(const Executor& executor, const ArrayView& values) {
  constexpr double kTiny = 0x1p-40;
  if (executor.device().is_cuda() || executor.wants_reference()) return;
  if (!values.dtype.is_inexact() || find_outside(permute(values, memory_order(values)), -kTiny,
                                                 kTiny, false, executor.context())) {
    scope_.emplace(cpu::FloatMode::current().flushing());
  }
}

Scratch scratch_in_order(const Executor& executor, const Dims& shape, DType dtype,
                         const Dims& order) {
  Dims ordered;
  for (const std::int64_t axis : order) ordered.push_back(shape[int(axis)]);
  const Scratch dense = executor.scratch(ordered, dtype);
  return {dense.memory, unpermute(dense.view, order)};
}

void resample_values(Executor& executor, const ArrayView& input, const MutableArrayView& output,
                     ResampleSteps steps, const ResampleOptions& options) {
  if (const auto other = spline_unlike_the_first(steps)) {
    const ResampleStep step = steps[*other];
    steps.erase(*other);
    Dims shape = input.shape;
    shape[step.axis] = output.shape[step.axis];
    const Scratch between = scratch_in_order(
        executor, shape, precision_of(input.dtype, output.dtype), memory_order(output));
    resample_values(executor, input, between.view, {step}, options);
    return resample_values(executor, between.view, output, steps, options);
  }
  Prefilter filter{0, {}, {}, {}, options.fill.real()};
  for (auto& [axis, rule, table, table_id] : steps) {
    if (rule.shape != TapRule::kBSpline) continue;
    filter.degree = int(rule.parameter);
    filter.edge = rule.edge;
    filter.axes.push_back(axis);
    rule.inputs += 2 * std::int64_t{filter.margin()};
    rule.start += filter.margin() * rule.unit;
  }
  if (filter.axes.empty()) return resample(executor, input, output, steps, options);
  filter.dtype = arithmetic_dtype(executor, input, output, amplification(filter));
  const SubnormalFlush flush(executor, input);
  if (steps[0].rule.is_transposed) {
    const Scratch spread =
        scratch_in_order(executor, filter.padded(output.shape), filter.dtype, memory_order(output));
    resample(executor, input, spread.view, steps, options);
    filter.transpose(executor, spread.view, output);
  } else {
    const Dims order = memory_order(output);
    filter.make_headroom(input.dtype);
    resample_in_slabs(executor, filter.apply(executor, input, order).view, output, order, steps,
                      {.fill = options.fill, .gain = filter.gain()});
  }
}

void spline_filter(const ArrayView& input, const MutableArrayView& out,
                   const SplineFilterOptions& options, const Context& context) {
  constexpr std::string_view kCall = "spline_filter";
  Executor executor(kCall, context.strategy == "reference" ? Device::cpu() : input.device, context);
  check_number(kCall, "the input", input.dtype);
  check_castable(kCall, "the input", input.dtype, out.dtype);
  check_output(kCall, "out", out, input.shape, out.dtype, input.device);
  if (options.degree < 0 || options.degree > 5)
    fail(kCall, "the degree must be 0 to 5, but is ", options.degree);
  const Edge edge = options.edge;
  if (edge != Edge::kMirror && edge != Edge::kReflect && edge != Edge::kWrap)
    fail(kCall, "the edge must be mirror, reflect or wrap");

  const auto listed = listed_axes(kCall, options.axes, input.rank());
  Prefilter filter{options.degree, edge, {}, {}};
  for (int a = 0; a < input.rank(); ++a) {
    if ((options.axes.empty() || listed[a]) && input.shape[a] > 1) filter.axes.push_back(a);
  }
  if (options.degree < 2 || filter.axes.empty() || out.size() == 0)
    return copy(input, out, context);
  const Input given = executor.input(
      input, out.dtype.is_complex() && !input.dtype.is_complex() ? kComplex128 : input.dtype);
  const MutableArrayView reals = as_reals(out);
  const ArrayView values = as_reals(given.view);
  filter.dtype = arithmetic_dtype(executor, as_reals(input), reals, amplification(filter));
  const SubnormalFlush flush(executor, values);
  if (options.adjoint) return filter.transpose(executor, values, reals);
  filter.make_headroom(values.dtype);
  filter.apply(executor, values, reals);
}

}  // namespace knotwork
