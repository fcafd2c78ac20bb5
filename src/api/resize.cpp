#include "api/resize.h"

#include "api/checks.h"
#include "api/copy.h"
#include "api/prefilter.h"
#include "core/resize_rules.h"
#include "core/views.h"

namespace knotwork {

namespace {

void check_arrays(const Queue& queue, const ArrayView& input, const MutableArrayView& out,
                  bool may_keep_dtype) {
  check_number(queue.call(), "the input", input.dtype);
  check_writable(queue.call(), "out", out, input.device);
  if (!may_keep_dtype || out.dtype != input.dtype) {
    check_output(queue.call(), "out", out, out.shape, input.dtype, input.device);
  }
  if (shares_elements(input, out)) fail(queue.call(), "out must not overlap the input");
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

/// Integers that are rounded after each axis depend on the order, so that is the library's too.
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

void apply(Queue& queue, const ArrayView& input, const MutableArrayView& out,
           const ResampleSteps& steps, const ResampleOptions& options) {
  if (steps.empty()) {
    copy(input, out, queue.context());
  } else if (!out.dtype.is_complex() || (input.dtype.is_complex() && options.fill == 0)) {
    resample_values(queue, as_reals(input), as_reals(out), steps, options);
  } else {
    resample_values(queue, complex_part(input, 0), complex_part(out, 0), steps, options);
    if (input.dtype.is_complex()) {
      resample_values(queue, complex_part(input, 1), complex_part(out, 1), steps,
                      {options.fill.imag(), options.copies});
    } else {
      fill_with_zeros(queue, complex_part(out, 1));
    }
  }
}

Excerpts excerpts_of(const ResultPiece& piece, const ResampleSteps& steps) {
  Excerpts excerpts;
  for (int a = 0; a < piece.from.size(); ++a)
    excerpts.push_back(Excerpt::of_run(piece.first[a], piece.first[a] + piece.shape[a]));
  for (const ResampleStep& step : steps) {
    const int a = step.axis;
    const TapRule& rule = step.rule;
    const auto position = [&rule](std::int64_t j) {
      return double(rule.start + j * rule.step) / rule.pitch;
    };
    const int degree = rule.shape == TapRule::kBSpline ? int(rule.parameter) : 0;
    excerpts[a] =
        Excerpt::around(position(piece.first[a]), position(piece.first[a] + piece.shape[a] - 1),
                        rule.radius() / rule.pitch + prefilter_reach(degree), rule.inputs,
                        {rule.edge, rule.fills_beyond});
  }
  return excerpts;
}

/// The whole of a resize, if `piece` is null.
void resize_part(const ArrayView& input, const MutableArrayView& out, const ResultPiece* piece,
                 const ResizeOptions& options, const Context& context) {
  Queue queue("resize", input.device, context);
  const ResizeRules rules(queue.call(), options, piece ? piece->from : input.shape,
                          piece ? piece->to : out.shape);
  check_arrays(queue, input, out, true);
  const bool rounds = !out.dtype.is_inexact();
  if (out.dtype.kind == DType::kBool && !rules.is_nearest()) {
    fail<DTypeError>(queue.call(), "only nearest can give bool; use it, or give a floating out");
  }
  if (rounds && !std::isfinite(options.fill.real())) {
    fail(queue.call(), "a result of dtype ", out.dtype, " cannot be filled with ",
         options.fill.real());
  }
  if (out.size() == 0) return;

  ResampleSteps steps = steps_of(rules, false);
  const bool copies = rules.is_nearest() && input.dtype == out.dtype;
  const bool is_stepwise = rounds && !copies && rules.rounds_each_axis();
  if (is_stepwise) follow_library(steps, input, options);
  if (piece) {
    const Excerpts excerpts = excerpts_of(*piece, steps);
    check_shapes(queue.call(), *piece, excerpts, input.shape, out.shape);
    for (auto& [a, rule, table] : steps)
      rule = excerpts[a].apply_to(rule, piece->first[a], out.shape[a]);
  }
  apply(queue, input, out, steps, {options.fill, copies, is_stepwise});
}

}  // namespace

Dims scaled_shape(const Dims& shape, const ResizeOptions& options) {
  constexpr std::string_view kCall = "resize";
  const auto axes = resized_axes(kCall, options, shape.size());
  Dims result = shape;
  for (int k = 0; k < options.scale.size(); ++k) {
    result[axes[k]] = scaled_size(kCall, options, k, shape[axes[k]]);
  }
  return result;
}

void resize(const ArrayView& input, const MutableArrayView& out, const ResizeOptions& options,
            const Context& context) {
  resize_part(input, out, nullptr, options, context);
}

Excerpts resize_excerpts(const ResultPiece& piece, const ResizeOptions& options) {
  check_piece("resize", piece);
  return excerpts_of(piece, steps_of(ResizeRules("resize", options, piece.from, piece.to), false));
}

void resize_piece(const ArrayView& excerpts, const MutableArrayView& out, const ResultPiece& piece,
                  const ResizeOptions& options, const Context& context) {
  check_piece("resize", piece);
  resize_part(excerpts, out, &piece, options, context);
}

void resize_adjoint(const ArrayView& cotangent, const MutableArrayView& out,
                    const ResizeOptions& options, const Context& context) {
  Queue queue("resize_adjoint", cotangent.device, context);
  const ResizeRules rules(queue.call(), options, out.shape, cotangent.shape);
  check_arrays(queue, cotangent, out, false);
  if (out.size() == 0) return;
  if (cotangent.size() == 0) {
    fill_with_zeros(queue, out);
  } else {
    apply(queue, cotangent, out, steps_of(rules, true), {});
  }
}

}  // namespace knotwork
