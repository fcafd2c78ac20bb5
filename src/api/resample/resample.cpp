// Cuts a resample into passes of one to three axes.
#include "api/resample/resample.h"

#include "api/arrays/copy.h"
#include "api/resample/pass.h"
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
  Resampler(Executor& executor, bool is_stepwise, const PassOptions& whole)
      : executor_(executor), is_stepwise_(is_stepwise), whole_(whole) {}

  /// `damping` is the factor that the input is already scaled by (see core/headroom.h). Only the
  /// last pass of all undoes it.
  void run(const ArrayView& input, const MutableArrayView& output, Steps steps, double damping,
           bool is_last) const {
    PassOptions options = whole_;
    if (damping != 1) options.fill = whole_.fill.real() * damping;
    if (!is_last) options.gain = 1;
    const std::size_t most_at_once = is_stepwise_ ? 1 : executor_.device().is_cuda() ? 3 : 2;
    if (steps.size() <= most_at_once && resample_pass(executor_, input, output, steps, options))
      return;
    // Whichever part leaves less data goes first.
    const std::size_t cut = outer_steps(input, steps);
    Steps first = steps.first(cut), second = steps.subspan(cut);
    if (!is_stepwise_ && growth(second) < growth(first)) std::swap(first, second);
    const Dims shape = shape_after(input.shape, first);
    const Scratch between = executor_.scratch(shape, dtype_between(input, shape, output));
    run(input, between.view, first, damping, false);
    for (const ResampleStep& step : first) damping *= step.rule.damping;
    run(between.view, output, second, damping, is_last);
  }

 private:
  /// How many steps the outer part takes. The innermost two axes make the best pass for a GPU. On a
  /// CPU the last axis costs most, so it gets a pass of its own, at the stage that has the fewest
  /// rows.
  std::size_t outer_steps(const ArrayView& input, Steps steps) const {
    constexpr double kLongRow = 32, kMostExtraData = 1.25;
    if (steps.size() <= 2 || is_stepwise_) return 1;
    const std::size_t last = steps.size() - 1;
    const auto between = [&](std::size_t cut) {
      return std::min(growth(steps.first(cut)), growth(steps.subspan(cut)));
    };
    const bool goes_first = growth(steps.last(1)) < growth(steps.first(last));
    const double row = double(input.shape.back()) * (goes_first ? growth(steps.last(1)) : 1);
    const bool pays = !executor_.device().is_cuda() && steps[last].axis == input.rank() - 1 &&
                      (row >= kLongRow || whole_.copies) &&
                      between(last) <= kMostExtraData * between(last - 1);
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
    if (whole_.copies || is_stepwise_) return output.dtype;
    if (whole_.is_double) return kFloat64;
    // For a large volume of bytes, float32 could take more memory than a call may. Float16 still
    // holds a byte to within 1/16.
    constexpr std::int64_t kSpare = std::int64_t{64} << 20;
    const bool is_bytes = input.dtype.bytes == 1 && output.dtype.bytes == 1;
    const std::int64_t allowance = output.size() + 2 * input.size() + kSpare;
    return is_bytes && element_count(shape) * kFloat32.bytes > allowance ? kFloat16 : kFloat32;
  }

  Executor& executor_;
  bool is_stepwise_;
  PassOptions whole_;
};

/// Damps the steps that overshoot, and returns the gain that undoes it.
double make_headroom(ResampleSteps& steps) {
  constexpr double kGain = 4;
  double gain = 1;
  for (ResampleStep& step : steps) {
    if (!step.rule.overshoots() || step.rule.is_transposed) continue;
    step.rule.damping = 1 / kGain;
    gain *= kGain;
  }
  return gain;
}

bool is_mean(const ResampleStep& step) {
  return step.table ? step.table->is_linear() : step.rule.is_mean();
}

}  // namespace

void resample(Executor& executor, const ArrayView& input, const MutableArrayView& output,
              const ResampleSteps& steps, const ResampleOptions& options) {
  if (executor.wants_reference() && executor.device().is_cuda()) {
    Executor host(executor.call(), Device::cpu(), executor.context());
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
                         executor.wants_reference() || steps[0].rule.is_fixed_point;
  PassOptions whole{is_double, options.copies, false, options.fill, options.gain};
  if (needs_headroom(input.dtype, 0, is_double ? kFloat64 : kFloat32))
    whole.gain *= make_headroom(ordered);
  whole.is_mean = !options.copies && (output.dtype == kFloat32 || output.dtype == kFloat64) &&
                  std::ranges::all_of(steps, is_mean);
  Resampler(executor, options.is_stepwise, whole)
      .run(permute(input, order), permute(output, order), {ordered.begin(), ordered.end()},
           1 / options.gain, true);
}

}  // namespace knotwork
