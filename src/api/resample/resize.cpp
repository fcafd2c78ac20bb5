#include "knotwork/resize.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/warp/prefilter.h"
#include "core/resample/chunk.h"
#include "core/resample/resize_rules.h"
#include "core/views.h"

namespace knotwork {

namespace {

std::string_view name_of(const ResizeOptions& options, std::string_view own = "resize") {
  return options.name.empty() ? own : options.name;
}

void check_arrays(const Executor& executor, const ArrayView& input, const MutableArrayView& out,
                  bool may_keep_dtype) {
  check_number(executor.call(), "the input", input.dtype);
  check_writable(executor.call(), "out", out, input.device);
  if (!may_keep_dtype || out.dtype != input.dtype) {
    check_output(executor.call(), "out", out, out.shape, input.dtype, input.device);
  }
  if (shares_elements(input, out)) fail(executor.call(), "out must not overlap the input");
}

/// The steps of the axes that change.
ResampleSteps steps_of(const ResizeRules& rules, bool is_transposed) {
  ResampleSteps steps;
  for (int k = 0; k < rules.axes().size(); ++k) {
    TapRule rule = rules.rule(k);
    rule.is_transposed = is_transposed;
    if (!rule.is_identity()) steps.push_back({rules.axes()[k], rule});
  }
  return steps;
}

/// Integers that are rounded after each axis depend on the order of the axes, so this takes them in
/// the order of the library that `options.like` names.
void follow_library(ResampleSteps& steps, const ArrayView& input, const ResizeOptions& options) {
  sort_by_axis(steps, std::greater{});
  if (options.like != Like::kPillow) return;
  for (ResampleStep& step : steps)
    step.rule.is_fixed_point = input.dtype == dtype_of<std::uint8_t>();
  constexpr int kTall = 100;
  if (steps.size() == 2 && steps[1].rule.inputs > kTall * steps[0].rule.inputs &&
      steps[1].rule.outputs < steps[1].rule.inputs) {
    std::swap(steps[0], steps[1]);
  }
}

void apply(Executor& executor, const ArrayView& input, const MutableArrayView& out,
           const ResampleSteps& steps, const ResampleOptions& options) {
  if (steps.empty()) {
    copy(input, out, executor.context());
  } else if (!out.dtype.is_complex() || (input.dtype.is_complex() && options.fill == 0)) {
    resample_values(executor, as_reals(input), as_reals(out), steps, options);
  } else {
    resample_values(executor, complex_part(input, 0), complex_part(out, 0), steps, options);
    if (input.dtype.is_complex()) {
      resample_values(executor, complex_part(input, 1), complex_part(out, 1), steps,
                      {options.fill.imag(), options.copies});
    } else {
      fill_with_zeros(executor, complex_part(out, 1));
    }
  }
}

AxisChunks axes_read_by(const OutputChunk& chunk, const ResampleSteps& steps) {
  AxisChunks reads;
  for (int a = 0; a < chunk.input_shape.size(); ++a)
    reads.push_back(AxisChunk::of_run(chunk.first[a], chunk.first[a] + chunk.shape[a]));
  for (const ResampleStep& step : steps) {
    const int a = step.axis;
    const TapRule& rule = step.rule;
    const auto position = [&rule](std::int64_t j) {
      return double(rule.start + j * rule.step) / rule.pitch;
    };
    const int degree = rule.shape == TapRule::kBSpline ? int(rule.parameter) : 0;
    reads[a] =
        AxisChunk::around(position(chunk.first[a]), position(chunk.first[a] + chunk.shape[a] - 1),
                          rule.radius() / rule.pitch + prefilter_reach(degree), rule.inputs,
                          {rule.edge, rule.fills_beyond});
  }
  return reads;
}

/// Makes one chunk of the output, or all of it if `chunk` is null.
void resize_part(const ArrayView& input, const MutableArrayView& out, const OutputChunk* chunk,
                 const ResizeOptions& options, const Context& context) {
  Executor executor(name_of(options), input.device, context);
  const ResizeRules rules(executor.call(), options, chunk ? chunk->input_shape : input.shape,
                          chunk ? chunk->output_shape : out.shape);
  check_arrays(executor, input, out, true);
  const bool rounds = !out.dtype.is_inexact();
  if (out.dtype.kind == DType::kBool && !rules.is_nearest()) {
    fail<DTypeError>(executor.call(), "only nearest can give bool; use it, or give a floating out");
  }
  if (rounds && !std::isfinite(options.fill.real())) {
    fail(executor.call(), "a result of dtype ", out.dtype, " cannot be filled with ",
         options.fill.real());
  }
  if (out.size() == 0) return;

  ResampleSteps steps = steps_of(rules, false);
  const bool copies = rules.is_nearest() && input.dtype == out.dtype;
  const bool is_stepwise = rounds && !copies && rules.rounds_each_axis();
  if (is_stepwise) follow_library(steps, input, options);
  if (chunk) {
    const AxisChunks reads = axes_read_by(*chunk, steps);
    check_shapes(executor.call(), *chunk, reads, input.shape, out.shape);
    for (auto& [a, rule, table] : steps)
      rule = reads[a].apply_to(rule, chunk->first[a], out.shape[a]);
  }
  apply(executor, input, out, steps, {options.fill, copies, is_stepwise});
}

}  // namespace

AxisList<int> resized_axes(int rank, const ResizeOptions& options) {
  return resized_axes(name_of(options), options, rank);
}

Dims scaled_shape(const Dims& shape, const ResizeOptions& options) {
  const std::string_view call = name_of(options);
  const auto axes = resized_axes(call, options, shape.size());
  Dims result = shape;
  for (int k = 0; k < options.scale.size(); ++k) {
    result[axes[k]] = scaled_size(call, options, k, shape[axes[k]]);
  }
  return result;
}

DType resized_dtype(DType input, const ResizeOptions& options) {
  if (input.is_inexact() || options.like != Like::kJax || filter_kind(options) == Filter::kNearest)
    return input;
  return input.bytes <= 4 ? kFloat32 : kFloat64;
}

DType resize_adjoint_dtype(DType cotangent) {
  return cotangent.is_inexact() ? cotangent : working_dtype(cotangent);
}

void resize(const ArrayView& input, const MutableArrayView& out, const ResizeOptions& options,
            const Context& context) {
  resize_part(input, out, nullptr, options, context);
}

InputChunk resize_input_chunk(const OutputChunk& chunk, const ResizeOptions& options) {
  check_chunk(name_of(options), chunk);
  const ResizeRules rules(name_of(options), options, chunk.input_shape, chunk.output_shape);
  return runs_of(axes_read_by(chunk, steps_of(rules, false)));
}

void resize_chunk(const ArrayView& input, const MutableArrayView& out, const OutputChunk& chunk,
                  const ResizeOptions& options, const Context& context) {
  check_chunk(name_of(options), chunk);
  resize_part(input, out, &chunk, options, context);
}

void resize_adjoint(const ArrayView& cotangent, const MutableArrayView& out,
                    const ResizeOptions& options, const Context& context) {
  Executor executor(name_of(options, "resize_adjoint"), cotangent.device, context);
  const ResizeRules rules(executor.call(), options, out.shape, cotangent.shape);
  check_arrays(executor, cotangent, out, false);
  if (out.size() == 0) return;
  if (cotangent.size() == 0) {
    fill_with_zeros(executor, out);
  } else {
    apply(executor, cotangent, out, steps_of(rules, true), {});
  }
}

}  // namespace knotwork
