#include "api/prefilter.h"

#include "api/checks.h"
#include "api/copy.h"
#include "core/prefilter.h"
#include "core/views.h"
#include "knotwork/warp.h"

namespace knotwork {

namespace {

/// The passes along each axis, on dense arrays. `margin` is added to both ends. With a `target`,
/// which is used if it suits, the result is restored.
Scratch run_passes(const Queue& queue, const Prefilter& filter, const ArrayView& values,
                   const Dims& order, const MutableArrayView* target, int margin,
                   bool is_transposed) {
  const ArrayView ordered = permute(values, order);
  Input source = queue.input(ordered, filter.dtype, is_dense(ordered));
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
    const bool lands = is_final && target->dtype == filter.dtype &&
                       target->device == queue.device() && is_dense(permute(*target, order)) &&
                       !may_overlap(*target, source.view);
    result = lands ? Scratch{nullptr, permute(*target, order)} : queue.scratch(shape, filter.dtype);
    queue.run(PrefilterProblem{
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

/// What a volume holds between its passes is floats, and could outweigh a narrower output. Slabs of
/// the slowest axis share it out.
void resample_in_slabs(Queue& queue, const ArrayView& input, const MutableArrayView& output,
                       const Dims& order, ResampleSteps steps, const ResampleOptions& options) {
  constexpr std::int64_t kLarge = 1 << 24;
  ResampleStep& slowest = *std::ranges::min_element(
      steps, {}, [&](const ResampleStep& step) { return std::ranges::find(order, step.axis); });
  const std::int64_t length = slowest.rule.outputs;
  const int slabs = steps.size() > 2 && output.size() > kLarge
                        ? std::max(input.dtype.bytes / output.dtype.bytes, 1)
                        : 1;
  for (std::int64_t first = 0; first < length; first += slowest.rule.outputs) {
    slowest.rule.outputs = std::min(ceil_div(length, slabs), length - first);
    resample(queue, input, narrow(output, slowest.axis, first, slowest.rule.outputs), steps,
             options);
    slowest.rule.start += slowest.rule.outputs * slowest.rule.step;
  }
}

double amplification(const Prefilter& filter) {
  return std::pow(even_amplification(filter.degree), filter.axes.size());
}

void deliver(const Queue& queue, const Scratch& result, const MutableArrayView& out) {
  if (result.memory) copy(result.view, out, queue.context());
}

}  // namespace

Dims Prefilter::padded(Dims shape) const {
  for (const int axis : axes) shape[axis] += 2 * std::int64_t{margin()};
  return shape;
}

void Prefilter::make_headroom(DType values) {
  if (needs_headroom(values, fill, dtype)) damping = degree <= 3 ? 0.25 : 0.125;
}

Scratch Prefilter::apply(const Queue& queue, const ArrayView& values, const Dims& order) const {
  return run_passes(queue, *this, values, order, nullptr, margin(), false);
}

void Prefilter::apply(const Queue& queue, const ArrayView& values,
                      const MutableArrayView& out) const {
  deliver(queue, run_passes(queue, *this, values, memory_order(out), &out, margin(), false), out);
}

void Prefilter::transpose(Queue& queue, const ArrayView& cotangent,
                          const MutableArrayView& out) const {
  const Scratch filtered = run_passes(queue, *this, cotangent, memory_order(cotangent),
                                      margin() == 0 ? &out : nullptr, 0, true);
  if (margin() == 0) return deliver(queue, filtered, out);
  ResampleSteps padding;
  for (const int axis : axes) {
    padding.push_back({axis,
                       {.start = -margin(),
                        .inputs = out.shape[axis],
                        .outputs = cotangent.shape[axis],
                        .edge = edge,
                        .is_transposed = true}});
  }
  resample(queue, filtered.view, out, padding, {});
}

int prefilter_reach(int degree) { return degree < 2 ? 0 : PrefilterPoles(degree, kFloat64).reach; }

DType arithmetic_dtype(const Queue& queue, const ArrayView& from, const ArrayView& to,
                       double amplification) {
  // A filter's rounding errors add up to a few ulps, and float32 saves a tiny array no time.
  constexpr std::int64_t kTiny = 256;
  // 16-bit integers have only 8 bits of a float32 to spare, if they are to be within 1.
  const bool is_16_bit_integer = to.dtype.bytes == 2 && !to.dtype.is_inexact();
  const bool is_double = needs_double(from.dtype) || needs_double(to.dtype) || to.dtype == kBool ||
                         amplification > (is_16_bit_integer ? 128 : kMostFloat32Amplification) ||
                         (amplification > 1 && std::max(from.size(), to.size()) <= kTiny);
  return is_double || queue.wants_reference() ? kFloat64 : kFloat32;
}

SubnormalFlush::SubnormalFlush(const Queue& queue, const ArrayView& values) {
  constexpr double kTiny = 0x1p-40;
  if (queue.device().is_cuda() || queue.wants_reference()) return;
  if (!values.dtype.is_inexact() ||
      find_outside(permute(values, memory_order(values)), -kTiny, kTiny, false, queue.context())) {
    scope_.emplace(cpu::FloatMode::current().flushing());
  }
}

Scratch scratch_in_order(const Queue& queue, const Dims& shape, DType dtype, const Dims& order) {
  Dims ordered;
  for (const std::int64_t axis : order) ordered.push_back(shape[int(axis)]);
  const Scratch dense = queue.scratch(ordered, dtype);
  return {dense.memory, unpermute(dense.view, order)};
}

void resample_values(Queue& queue, const ArrayView& input, const MutableArrayView& output,
                     ResampleSteps steps, const ResampleOptions& options) {
  Prefilter filter{0, {}, {}, {}, options.fill.real()};
  for (auto& [axis, rule, table] : steps) {
    if (rule.shape != TapRule::kBSpline) continue;
    filter.degree = int(rule.parameter);
    filter.edge = rule.edge;
    filter.axes.push_back(axis);
    rule.inputs += 2 * std::int64_t{filter.margin()};
    rule.start += filter.margin() * rule.unit;
  }
  if (filter.axes.empty()) return resample(queue, input, output, steps, options);
  filter.dtype = arithmetic_dtype(queue, input, output, amplification(filter));
  const SubnormalFlush flush(queue, input);
  if (steps[0].rule.is_transposed) {
    const Scratch spread =
        scratch_in_order(queue, filter.padded(output.shape), filter.dtype, memory_order(output));
    resample(queue, input, spread.view, steps, options);
    filter.transpose(queue, spread.view, output);
  } else {
    const Dims order = memory_order(output);
    filter.make_headroom(input.dtype);
    resample_in_slabs(queue, filter.apply(queue, input, order).view, output, order, steps,
                      {.fill = options.fill, .gain = filter.gain()});
  }
}

void spline_filter(const ArrayView& input, const MutableArrayView& out,
                   const SplineFilterOptions& options, const Context& context) {
  constexpr std::string_view kCall = "spline_filter";
  Queue queue(kCall, context.strategy == "reference" ? Device::cpu() : input.device, context);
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
  const Input given = queue.input(
      input, out.dtype.is_complex() && !input.dtype.is_complex() ? kComplex128 : input.dtype);
  const MutableArrayView reals = as_reals(out);
  const ArrayView values = as_reals(given.view);
  filter.dtype = arithmetic_dtype(queue, as_reals(input), reals, amplification(filter));
  const SubnormalFlush flush(queue, values);
  if (options.adjoint) return filter.transpose(queue, values, reals);
  filter.make_headroom(values.dtype);
  filter.apply(queue, values, reals);
}

}  // namespace knotwork
