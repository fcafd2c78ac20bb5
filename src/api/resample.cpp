// Cuts a resample into passes of one to three axes.
#include "api/resample.h"

#include "api/copy.h"
#include "api/resample_pass.h"
#include "core/views.h"

namespace knotwork {

namespace {

using Steps = std::span<const ResampleStep>;

std::int64_t size_after(const TapRule& rule) {
  return rule.is_transposed ? rule.inputs : rule.outputs;
}

Dims shape_after(Dims shape, Steps steps) {
  for (const ResampleStep& step : steps) shape[step.axis] = size_after(step.rule);
  return shape;
}

class Resampler {
 public:
  Resampler(Queue& queue, const ResampleOptions& options, bool is_double)
      : queue_(queue), options_(options), is_double_(is_double) {}

  void run(const ArrayView& input, const MutableArrayView& output, Steps steps) const {
    const std::size_t most_at_once = options_.is_stepwise ? 1 : queue_.device().is_cuda() ? 3 : 2;
    if (steps.size() <= most_at_once &&
        resample_pass(queue_, input, output, steps, options_, is_double_)) {
      return;
    }
    // Whichever part leaves less data goes first.
    const std::size_t cut = outer_steps(input, steps);
    Steps first = steps.first(cut), second = steps.subspan(cut);
    if (!options_.is_stepwise && growth(second) < growth(first)) std::swap(first, second);
    const Dims shape = shape_after(input.shape, first);
    const Scratch between = queue_.scratch(shape, dtype_between(input, shape, output));
    run(input, between.view, first);
    run(between.view, output, second);
  }

 private:
  /// How many steps the outer part takes. The innermost two axes make the best pass for a GPU. A
  /// CPU spends most on the last axis, and so gives it a pass of its own, where there are fewest
  /// rows.
  std::size_t outer_steps(const ArrayView& input, Steps steps) const {
    constexpr double kLongRow = 32, kMostSwell = 1.25;
    if (steps.size() <= 2 || options_.is_stepwise) return 1;
    const std::size_t last = steps.size() - 1;
    const auto between = [&](std::size_t cut) {
      return std::min(growth(steps.first(cut)), growth(steps.subspan(cut)));
    };
    const bool goes_first = growth(steps.last(1)) < growth(steps.first(last));
    const double row = double(input.shape.back()) * (goes_first ? growth(steps.last(1)) : 1);
    const bool pays = !queue_.device().is_cuda() && steps[last].axis == input.rank() - 1 &&
                      (row >= kLongRow || options_.copies) &&
                      between(last) <= kMostSwell * between(last - 1);
    return pays ? last : last - 1;
  }

  static double growth(Steps steps) {
    double factor = 1;
    for (const ResampleStep& step : steps) {
      const double forward = double(step.rule.outputs) / double(step.rule.inputs);
      factor *= step.rule.is_transposed ? 1 / forward : forward;
    }
    return factor;
  }

  DType dtype_between(const ArrayView& input, const Dims& shape, const ArrayView& output) const {
    if (options_.copies || options_.is_stepwise) return output.dtype;
    if (is_double_) return kFloat64;
    // For a large volume of bytes, float32 could take more memory than a call may. Halves still
    // hold a byte to within 1/16.
    constexpr std::int64_t kSpare = std::int64_t{64} << 20;
    const bool is_bytes = input.dtype.bytes == 1 && output.dtype.bytes == 1;
    const std::int64_t allowance = output.size() + 2 * input.size() + kSpare;
    return is_bytes && element_count(shape) * kFloat32.bytes > allowance ? kFloat16 : kFloat32;
  }

  Queue& queue_;
  const ResampleOptions& options_;
  bool is_double_;
};

}  // namespace

void resample(Queue& queue, const ArrayView& input, const MutableArrayView& output,
              const ResampleSteps& steps, const ResampleOptions& options) {
  if (queue.wants_reference() && queue.device().is_cuda()) {
    Queue host(queue.call(), Device::cpu(), queue.context());
    const Staging staging(host, output, output.dtype, false);
    resample(host, host.copy_of(input, input.dtype).view, staging.view(), steps, options);
    staging.deliver();
    return;
  }
  // If the two layouts differ, it is the smaller array that will be copied.
  const Dims order = memory_order(input.size() > output.size() ? input : ArrayView(output));
  ResampleSteps ordered = steps;
  for (ResampleStep& step : ordered) {
    step.axis = static_cast<int>(std::ranges::find(order, step.axis) - order.begin());
  }
  if (!options.is_stepwise) sort_by_axis(ordered, std::less{});
  const bool is_double = needs_double(input.dtype) || needs_double(output.dtype) ||
                         queue.wants_reference() || steps[0].rule.is_fixed_point;
  Resampler(queue, options, is_double)
      .run(permute(input, order), permute(output, order), {ordered.begin(), ordered.end()});
}

}  // namespace knotwork
