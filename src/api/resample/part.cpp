#include "api/resample/part.h"

#include "api/warp/prefilter.h"
#include "cpu/threads.h"

namespace knotwork {

AxisChunk read_by(const TapRule& rule, std::int64_t first, std::int64_t count, DType dtype,
                  bool fills_beyond) {
  const auto position = [&](std::int64_t j) {
    return double(rule.start + j * rule.step) / rule.pitch;
  };
  const int degree = rule.shape == TapRule::kBSpline ? int(rule.parameter) : 0;
  return AxisChunk::around(position(first), position(first + count - 1),
                           rule.radius() / rule.pitch + prefilter_reach(degree, dtype), rule.inputs,
                           {rule.edge, rule.fills_beyond || fills_beyond});
}

std::int64_t FlippedSteps::first_of(const OutputChunk& chunk, int axis) const {
  return std::ranges::count(flipped, axis) > 0
             ? chunk.output_shape[axis] - chunk.first[axis] - chunk.shape[axis]
             : chunk.first[axis];
}

AxisChunks FlippedSteps::reads_of(const OutputChunk& chunk, bool fills_beyond) const {
  AxisChunks reads;
  for (int a = 0; a < chunk.input_shape.size(); ++a)
    reads.push_back(AxisChunk::of_run(first_of(chunk, a), first_of(chunk, a) + chunk.shape[a]));
  for (const auto& [a, rule, table, table_id] : steps)
    reads[a] = read_by(rule, first_of(chunk, a), chunk.shape[a], kFloat64, fills_beyond);
  return reads;
}

void FlippedSteps::narrow_to(const OutputChunk& chunk, const AxisChunks& reads) {
  for (auto& [a, rule, table, table_id] : steps)
    rule = reads[a].apply_to(rule, first_of(chunk, a), chunk.shape[a]);
}

ResamplePart ResamplePart::narrowed(int axis, std::int64_t first, std::int64_t count) const {
  ResamplePart part = *this;
  AxisChunk reads = AxisChunk::of_run(first, first + count);
  for (auto& [a, rule, table, table_id] : part.steps) {
    if (a != axis) continue;
    reads = read_by(rule, first, count, precision_of(input.dtype, output.dtype))
                .as_one_run(rule.inputs);
    rule = reads.apply_to(rule, first, count);
  }
  part.input = narrow(input, axis, reads.begin, reads.size());
  part.output = narrow(output, axis, first, count);
  part.origin[axis] += reads.begin;
  return part;
}

ResamplePart ResamplePart::cropped() const {
  ResamplePart part = *this;
  for (const ResampleStep& step : steps) part = part.narrowed(step.axis, 0, step.rule.outputs);
  return part;
}

/// Pieces of a resized axis read some samples twice, so the others go first. The innermost axis is
/// kept longer than the rest.
int ResamplePart::axis_to_halve() const {
  const Dims order = memory_order(input);
  const auto merit = [&](std::int64_t axis) {
    const auto length = double(output.shape[int(axis)]);
    if (length == 1) return 0.0;
    if (axis == order.back()) return length / 8;
    return std::ranges::count(steps, axis, &ResampleStep::axis) > 0 ? length : HUGE_VAL;
  };
  return int(std::ranges::max(order, {}, merit));
}

void ResamplePart::split(const std::function<bool(const ResamplePart&)>& fits,
                         const std::function<void(const ResamplePart&)>& visit) const {
  check_interrupt();
  if (output.size() == 1 || fits(*this)) return visit(*this);
  const int axis = axis_to_halve();
  const std::int64_t half = output.shape[axis] / 2;
  narrowed(axis, 0, half).split(fits, visit);
  narrowed(axis, half, output.shape[axis] - half).split(fits, visit);
}

std::int64_t ResamplePart::roomy_bytes(Device device) {
  constexpr std::int64_t kMost = 32 << 20, kPerThread = 4 << 20;
  return device.is_cuda() ? kMost : std::min(kMost, kPerThread * cpu::thread_count());
}

}  // namespace knotwork
