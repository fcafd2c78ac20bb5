#include "api/warp/setup.h"

#include "api/arrays/copy.h"
#include "api/warp/steps.h"
#include "core/views.h"
#include "core/warp/prefilter.h"

namespace knotwork {

WarpSetup::WarpSetup(Executor& executor, const Mapping& mapping, const Dims& from, const Dims& to,
                     Device device, const WarpOptions& options, bool wants_slopes)
    : executor_(executor),
      options_(options),
      is_filtered_(options.prefilter && options.degree > 1 && !options.keys),
      geometry_(executor, mapping, from, to, device,
                !wants_slopes && options.nu.empty() && (options.prefilter || options.degree < 2)) {
  check_options();
  if (element_count(to) == 0) return;
  if (element_count(from) == 0)
    fail(executor.call(), "an empty input of shape ", from, " has nothing to sample");
  if (!wants_slopes) steps_ = separable_steps(mapping, from, to, options);
}

void WarpSetup::check_options() const {
  const std::string_view call = executor_.call();
  if (options_.degree < 0 || options_.degree >= kMaxWarpTaps)
    fail(call, "the degree must be 0 to 5, but is ", options_.degree);
  if (options_.keys && options_.degree != 3)
    fail(call, "Keys's cubic has degree 3, not ", options_.degree);
  const Orders& nu = options_.nu;
  if (!nu.empty() && (nu.size() != geometry_.rank() || std::ranges::min(nu) < 0)) {
    fail(call, "nu must have an order of 0 or more for each of ", geometry_.rank(),
         " axes, but is ", Dims(nu));
  }
}

void WarpSetup::resample_steps(const ArrayView& from, const MutableArrayView& to, const Fill& fill,
                               bool is_transposed) const {
  ResampleSteps steps = steps_.value_or(ResampleSteps{});
  bool copies = from.dtype == to.dtype && !is_transposed;
  for (ResampleStep& step : steps) {
    step.rule.is_transposed = is_transposed;
    copies &= step.rule.shape == TapRule::kNearest;
  }
  const Input input = executor_.input(from, from.dtype, !may_overlap(from, to));
  const Staging staging(executor_, to, to.dtype, true);
  if (is_filtered_) {
    resample_values(executor_, input.view, staging.view(), steps, {fill, copies});
  } else {
    resample(executor_, input.view, staging.view(), steps, {fill, copies});
  }
  staging.deliver();
}

bool WarpSetup::suits_as_output(const ArrayView& ordered) const {
  return geometry_.can_flatten(ordered) &&
         (geometry_.point_rank() <= kTunedPointRank || is_dense(ordered));
}

Dims WarpSetup::order_like(const ArrayView& output) const {
  const bool is_channels_last = output.shape[1] > 1 && output.strides[1] == 1;
  Dims order = is_channels_last ? Dims{0} : Dims{0, 1};
  for (int a = 0; a < geometry_.rank(); ++a) order.push_back(2 + a);
  if (is_channels_last) order.push_back(1);
  return order;
}

double WarpSetup::amplification() const {
  return is_filtered_ ? std::pow(uniform_amplification(options_.degree), geometry_.rank()) : 1;
}

Prefilter WarpSetup::prefilter(DType dtype, double fill) const {
  Prefilter filter{options_.degree, edge_of(options_.boundary), {}, dtype, fill};
  for (int a = 0; a < geometry_.rank(); ++a) filter.axes.push_back(2 + a);
  return filter;
}

Input WarpSetup::coefficients(const ArrayView& input, const Prefilter& filter,
                              const Dims& order) const {
  const ArrayView ordered = permute(input, geometry_.input_order());
  const Input given = executor_.input(ordered, input.dtype, geometry_.can_flatten(ordered));
  const ArrayView flat = geometry_.flattened(given.view);
  if (!is_filtered_) return {given.memory, flat};
  const Scratch filtered = filter.apply(executor_, flat, order);
  return {filtered.memory, filtered.view};
}

void WarpSetup::describe(WarpProblem& problem, const ArrayView& source,
                         const MutableArrayView& output, DType dtype, double fill,
                         const ArrayView* slopes) const {
  const int taps = options_.degree + 1, margin = is_filtered_ ? prefilter(dtype, 0).margin() : 0;
  problem.basis = {taps, options_.boundary, options_.like_torch, options_.keys.has_value(),
                   options_.keys.value_or(0)};
  problem.rank = geometry_.rank();
  problem.is_double = dtype == kFloat64;
  problem.fill = problem.damped_fill = fill;
  problem.gain = 1;
  problem.batches = output.shape[0], problem.channels = output.shape[1];
  problem.input = images_of(source), problem.output = images_of(output);
  geometry_.describe(problem, output, slopes);
  for (int a = 0; a < problem.rank; ++a) {
    const std::int64_t length = source.shape[2 + a];
    WarpScale<double> scale = geometry_.scale(length - 2 * std::int64_t{margin});
    const int reach = options_.degree / 2;
    scale.low = reach - margin, scale.high = double(length - 1 - reach - margin);
    problem.axes[a] = {
        {length, edge_of(options_.boundary)},
        margin,
        options_.nu.empty() ? 0 : std::min(options_.nu[a], kMaxWarpTaps),
        length > 1 ? source.strides[2 + a] : 0,
        {float(scale.factor), float(scale.shift), float(scale.low), float(scale.high)},
        scale};
  }
}

}  // namespace knotwork
