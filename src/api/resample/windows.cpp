#include "api/resample/windows.h"

#include "api/checks.h"
#include "api/kernel_choice.h"
#include "api/resample/resample.h"
#include "core/resample/crops.h"
#include "cpu/threads.h"

namespace knotwork {

namespace {

/// The windows on the host, item by item. It throws for one that has a fault.
std::vector<Window> checked_windows(const Executor& executor, const ResizeRules& rules,
                                    const ArrayView& given) {
  const std::vector<double> ends = to_vector(given, executor.context());
  std::vector<Window> windows(ends.size() / 2);
  for (int k = 0; k < rules.axes().size(); ++k) {
    const auto size = double(rules.axis_rule(k).taps.inputs);
    for (std::size_t i = k; i < windows.size(); i += rules.axes().size()) {
      windows[i] = {ends[2 * i], ends[2 * i + 1]};
      const auto [low, high] = AxisRule::ascending(windows[i], false);
      // Placing a window costs more than seeing that it cannot have a fault.
      if (!(low >= 0 && high <= size && high - low >= 2)) rules.rule(k, windows[i]);
    }
  }
  return windows;
}

/// The most taps that an output has under a window of up to this extent.
std::int64_t most_taps(const AxisRule& axis, double extent) {
  TapRule rule = axis.taps;
  const double spacing = extent / double(std::max<std::int64_t>(rule.outputs - 1, 1));
  rule.step = Wide(std::ceil(spacing));
  if (axis.stretches || rule.shape == TapRule::kArea) rule.stretch = std::max(spacing, 1.0);
  return std::max<std::int64_t>(rule.most_taps(), 2);
}

/// Whether windows that the host cannot see still give each output a known number of taps.
bool has_bounded_taps(const AxisRule& axis) {
  return axis.taps.edge == Edge::kDrop || !(axis.stretches || axis.taps.shape >= TapRule::kArea);
}

/// Sorts the axes that are neither resized nor the first into channels and planes. Returns false if
/// there are more than those.
bool describe_other_axes(CropsProblem& problem, const AxisList<int>& resized,
                         const ArrayView& input, const MutableArrayView& out) {
  for (int a = 1; a < input.rank(); ++a) {
    if (input.shape[a] == 1 || std::ranges::count(resized, a) > 0) continue;
    const bool is_interleaved =
        input.strides[a] == 1 && problem.columns.input_stride == input.shape[a];
    CropsProblem::Loop& loop = is_interleaved ? problem.channels : problem.planes;
    if (loop.extent > 1) return false;
    loop = {input.shape[a], input.strides[a], out.strides[a]};
  }
  return true;
}

}  // namespace

void check_windows(std::string_view call, const ResizeRules& rules, const ResizeOptions& options,
                   const ArrayView& array) {
  const ArrayView windows = options.windows.value_or(ArrayView{});
  check_real(call, "the windows", windows.dtype);
  if (windows.device.is_cuda()) check_device(call, "the window", windows.device, array.device);
  if (!options.window.empty() || !options.scale.empty())
    fail(call, "a window for each item needs a size, and neither a scale nor another window");
  if (array.rank() == 0 || std::ranges::count(rules.axes(), 0) > 0)
    fail(call, "with a window for each item of the first axis, `axes` must leave that axis out");
  const Dims expected{array.shape[0], rules.axes().size(), 2};
  if (windows.shape != expected) {
    fail(call, "a window for each item must have shape ", expected, ", but has ", windows.shape);
  }
}

bool crop_on_gpu(Executor& executor, const ResizeRules& rules, const ResizeOptions& options,
                 const ArrayView& input, const MutableArrayView& out) {
  if (!executor.device().is_cuda() || rules.axes().size() != 2) return false;
  const ArrayView windows = options.windows.value_or(ArrayView{});
  const AxisRule axes[] = {rules.axis_rule(0), rules.axis_rule(1)};
  // The kernel can report a fault only as NaN, and needs room for the longest row of taps.
  const bool reads_on_host = !windows.device.is_cuda() || !out.dtype.is_inexact() ||
                             !std::ranges::all_of(axes, has_bounded_taps);
  const std::vector<Window> known =
      reads_on_host ? checked_windows(executor, rules, windows) : std::vector<Window>{};

  CropsProblem problem{.input = input.data,
                       .output = out.data,
                       .input_dtype = input.dtype,
                       .output_dtype = out.dtype,
                       .items = {input.shape[0], input.strides[0], out.strides[0]},
                       .fill = options.fill.real(),
                       .gain = 1,
                       .is_mean = axes[0].taps.is_mean() && axes[1].taps.is_mean()};
  const bool is_transposed =
      std::abs(input.strides[rules.axes()[0]]) < std::abs(input.strides[rules.axes()[1]]);
  for (int k = 0; k < 2; ++k) {
    const int a = rules.axes()[k];
    double extent = reads_on_host ? 0 : double(input.shape[a] + 2);
    for (std::size_t i = k; i < known.size(); i += 2)
      extent = std::max(extent, std::abs(known[i].high - known[i].low));
    if (axes[k].crops_like_onnx) return false;
    CropsProblem::Axis& axis = (k == 0) != is_transposed ? problem.rows : problem.columns;
    axis = {axes[k], input.strides[a], out.strides[a], most_taps(axes[k], extent), k};
    if (axis.rule.taps.overshoots() && needs_headroom(input.dtype, 0, kFloat32))
      axis.rule.taps.damping = 0.25, problem.gain *= 4;
  }
  if (!describe_other_axes(problem, rules.axes(), input, out)) return false;

  if constexpr (kHasCuda) {
    const cuda::CropsKernel& kernel = cuda::crops_kernel();
    if (!find_kernel(executor, std::span(&kernel, 1), problem)) return false;
    const Input placed = executor.input(windows, windows.dtype);
    problem.windows = placed.view.data, problem.window_dtype = windows.dtype;
    problem.item_stride = placed.view.strides[0], problem.end_stride = placed.view.strides[2];
    problem.rows.window_offset *= placed.view.strides[1];
    problem.columns.window_offset *= placed.view.strides[1];
    kernel.launch(problem, executor.context().stream);
  }
  return true;
}

void resize_each_item(const Executor& executor, const ResizeRules& rules,
                      const ResizeOptions& options, const ArrayView& input,
                      const MutableArrayView& out, decltype(resize)& function) {
  const std::vector<Window> windows =
      checked_windows(executor, rules, options.windows.value_or(ArrayView{}));
  const int count = rules.axes().size();
  const auto resize_items = [&](std::int64_t begin, std::int64_t end) {
    ResizeOptions own = options;
    own.windows.reset(), own.check = false, own.name = executor.call();
    for (std::int64_t item = begin; item < end; ++item) {
      check_interrupt();
      own.window = std::span(windows).subspan(item * count, count);
      function(narrow(input, 0, item, 1), narrow(out, 0, item, 1), own, executor.context());
    }
  };
  const std::int64_t items = input.shape[0];
  // A caller's allocator may be used only on the caller's thread.
  if (executor.device().is_cuda() || executor.context().allocator || items < cpu::thread_count())
    return resize_items(0, items);
  const double cost = double(input.size() + out.size()) / double(items);
  cpu::parallel_for(items, cpu::grain_for(cost), resize_items);
}

}  // namespace knotwork
