#include "knotwork/resize.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/resample/nonlinear.h"
#include "api/resample/windows.h"
#include "api/warp/prefilter.h"
#include "core/fill.h"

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
FlippedSteps steps_of(const ResizeRules& rules, const ResizeOptions& options, bool is_transposed) {
  FlippedSteps all;
  for (int k = 0; k < rules.axes().size(); ++k) {
    const auto window = options.window.empty() ? std::nullopt : std::optional(options.window[k]);
    TapRule rule = rules.rule(k, window);
    rule.is_transposed = is_transposed;
    if (!rule.is_identity()) all.steps.push_back({rules.axes()[k], rule});
    if (window && window->low > window->high) all.flipped.push_back(rules.axes()[k]);
  }
  return all;
}

bool has_spline(const ResampleSteps& steps) {
  return std::ranges::any_of(
      steps, [](const ResampleStep& step) { return step.rule.shape == TapRule::kBSpline; });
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

/// A forward resize whose arguments have been checked.
class Resize {
 public:
  /// It makes one chunk of the output, or all of it if `chunk` is null.
  Resize(const ArrayView& input, const MutableArrayView& out, const OutputChunk* chunk,
         const ResizeOptions& options, const Context& context)
      : executor_(name_of(options), input.device, context),
        options_(options),
        chunk_(chunk),
        input_(input),
        class_axis_(options.argmax ? checked_axis(call(), *options.argmax, input.rank()) : -1),
        out_(options.argmax ? with_class_axis(out) : out),
        shape_(resized_shape()),
        dtype_(options.argmax ? resized_dtype(input.dtype, options) : out.dtype),
        rules_(call(), options, chunk ? chunk->input_shape : input.shape, shape_) {
    options.argmax ? check_argmax() : check_arrays(executor_, input, out, true);
    check_values();
  }

  void run() {
    if (options_.windows) check_windows(call(), rules_, options_, input_);
    if (out_.size() == 0) return;
    const bool rounds = !dtype_.is_inexact();
    const bool copies = is_nearest(options_) && input_.dtype == dtype_;
    const ResampleOptions sums{options_.fill, copies,
                               rounds && !copies && !options_.labels && rules_.rounds_each_axis()};
    if (options_.windows) return run_in_windows(sums);

    FlippedSteps all = steps_of(rules_, options_, false);
    if (sums.is_stepwise) follow_library(all.steps, input_, options_);
    if (chunk_) {
      const AxisChunks reads = all.reads_of(*chunk_);
      check_shapes(call(), *chunk_, reads, input_.shape, out_.shape);
      all.narrow_to(*chunk_, reads);
    }
    ResamplePart part{input_, all.unflipped(out_), all.steps};
    const bool is_filtered = has_spline(part.steps);
    if (is_filtered && !chunk_ && !options_.window.empty()) part = part.cropped();
    if (is_filtered && options_.check)
      refuse_holes(executor_, part.input, chunk_ ? nullptr : &part.origin, out_.dtype);
    if (!options_.argmax) return make(part, sums);

    if (std::ranges::count(part.steps, class_axis_, &ResampleStep::axis) > 0 ||
        std::ranges::count(all.flipped, class_axis_) > 0) {
      fail(call(), "argmax needs axis ", class_axis_, " as it is; leave it out of `axes`");
    }
    resample_argmax(executor_, part, class_axis_, dtype_, !is_filtered && !skips_nan(),
                    [&](const ResamplePart& own) { make(own, sums); });
  }

 private:
  std::string_view call() const { return executor_.call(); }
  bool skips_nan() const { return options_.skipna && input_.dtype.is_inexact(); }

  MutableArrayView with_class_axis(const MutableArrayView& out) const {
    if (out.rank() != input_.rank() - 1) {
      fail(call(), "with argmax, out must have ", input_.rank() - 1, " axes, but has shape ",
           out.shape);
    }
    return with_unit_axis(out, class_axis_);
  }

  Dims resized_shape() const {
    Dims shape = chunk_ ? chunk_->output_shape : out_.shape;
    if (options_.argmax) shape[class_axis_] = input_.shape[class_axis_];
    return shape;
  }

  void check_argmax() const {
    check_real(call(), "the input of argmax", input_.dtype);
    check_writable(call(), "out", out_, input_.device);
    const std::int64_t classes = input_.shape[class_axis_];
    if (classes == 0)
      fail(call(), "argmax needs at least one class, but axis ", class_axis_, " is empty");
    if (out_.dtype.is_inexact() || !is_number(out_.dtype) || !holds(out_.dtype, classes - 1)) {
      fail<DTypeError>(call(), "out must hold integers up to ", classes - 1, ", but has dtype ",
                       out_.dtype);
    }
    if (shares_elements(input_, out_)) fail(call(), "out must not overlap the input");
    if (options_.labels)
      fail(call(), "give either labels, for a map of them, or argmax, for scores");
    if (chunk_) fail(call(), "a chunk cannot have argmax; reduce its result instead");
  }

  void check_values() const {
    if (options_.labels) {
      check_labels(call(), input_.dtype, dtype_, options_.fill);
    } else if (dtype_ == kBool && !is_nearest(options_)) {
      fail<DTypeError>(call(), "only nearest can give bool; use it, or give a floating out");
    }
    if (!dtype_.is_inexact() && !std::isfinite(options_.fill.real()))
      fail(call(), "a result of dtype ", dtype_, " cannot be filled with ", options_.fill.real());
    if (options_.skipna) {
      check_real(call(), "the input of skipna", input_.dtype);
      if (!(*options_.skipna >= 0 && *options_.skipna <= 1))
        fail(call(), "skipna must be a weight from 0 to 1, but is ", *options_.skipna);
      if (dtype_.is_complex()) fail<DTypeError>(call(), "with skipna, out must be real");
    }
    if (chunk_ && options_.windows) fail(call(), "a chunk takes one window for all its items");
  }

  void make(const ResamplePart& part, const ResampleOptions& sums) {
    const bool has_sums = !part.steps.empty() && !is_nearest(options_);
    if (has_sums && options_.labels) return resample_labels(executor_, part, options_.fill);
    if (has_sums && skips_nan())
      return resample_skipping_nan(executor_, part, options_.fill.real(),
                                   options_.skipna.value_or(0));
    apply(executor_, part.input, part.output, part.steps, sums);
  }

  void run_in_windows(const ResampleOptions& sums) {
    const bool is_plain =
        !options_.argmax && !skips_nan() && !sums.is_stepwise && (!options_.labels || sums.copies);
    if (is_plain && crop_on_gpu(executor_, rules_, options_, input_, out_)) return;
    if (class_axis_ == 0) fail(call(), "argmax cannot run across the items that have windows");
    for (int k = 0; options_.check && k < rules_.axes().size(); ++k) {
      if (rules_.kind(k) != Filter::kSpline) continue;
      const Dims origin = Dims::filled(input_.rank(), 0);
      refuse_holes(executor_, input_, &origin, out_.dtype);
      break;
    }
    resize_each_item(executor_, rules_, options_, input_,
                     options_.argmax ? select(out_, class_axis_, 0) : out_, resize);
  }

  Executor executor_;
  const ResizeOptions& options_;
  const OutputChunk* chunk_;
  const ArrayView& input_;
  int class_axis_;
  /// With `argmax`, it has length 1 on the axis of classes.
  MutableArrayView out_;
  /// Of the whole resized array, before any argmax.
  Dims shape_;
  DType dtype_;
  ResizeRules rules_;
};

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
  if (input.is_inexact() || options.like != Like::kJax || is_nearest(options) || options.labels)
    return input;
  return input.bytes <= 4 ? kFloat32 : kFloat64;
}

DType argmax_dtype(std::int64_t length) {
  const int bytes = length <= 1 << 8 ? 1 : length <= 1 << 16 ? 2 : length <= 1LL << 32 ? 4 : 8;
  return {DType::kUInt, std::uint8_t(bytes)};
}

DType resize_adjoint_dtype(DType cotangent) {
  return cotangent.is_inexact() ? cotangent : working_dtype(cotangent);
}

void resize(const ArrayView& input, const MutableArrayView& out, const ResizeOptions& options,
            const Context& context) {
  Resize(input, out, nullptr, options, context).run();
}

InputChunk resize_input_chunk(const OutputChunk& chunk, const ResizeOptions& options) {
  check_chunk(name_of(options), chunk);
  const ResizeRules rules(name_of(options), options, chunk.input_shape, chunk.output_shape);
  return runs_of(steps_of(rules, options, false).reads_of(chunk));
}

void resize_chunk(const ArrayView& input, const MutableArrayView& out, const OutputChunk& chunk,
                  const ResizeOptions& options, const Context& context) {
  check_chunk(name_of(options), chunk);
  Resize(input, out, &chunk, options, context).run();
}

void resize_adjoint(const ArrayView& cotangent, const MutableArrayView& out,
                    const ResizeOptions& options, const Context& context) {
  Executor executor(name_of(options, "resize_adjoint"), cotangent.device, context);
  const ResizeRules rules(executor.call(), options, out.shape, cotangent.shape);
  check_arrays(executor, cotangent, out, false);
  if (options.labels || options.skipna || options.argmax)
    fail(executor.call(), "labels, skipna and argmax are not linear, and have no transpose");
  if (options.windows) check_windows(executor.call(), rules, options, cotangent);
  if (out.size() == 0) return;
  if (cotangent.size() == 0) return fill_with_zeros(executor, out);
  if (options.windows)
    return resize_each_item(executor, rules, options, cotangent, out, resize_adjoint);
  const FlippedSteps all = steps_of(rules, options, true);
  apply(executor, all.unflipped(cotangent), out, all.steps, {});
}

}  // namespace knotwork
