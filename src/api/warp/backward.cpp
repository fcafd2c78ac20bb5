#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/kernel_choice.h"
#include "api/warp/setup.h"
#include "core/views.h"

namespace knotwork {

namespace {

void run(const Executor& executor, const WarpBackProblem& problem) {
  if (!executor.device().is_cuda()) {
    choose_kernel(executor, cpu::warp_back_kernels(), problem).launch(problem);
  } else if constexpr (kHasCuda) {
    choose_kernel(executor, cuda::warp_back_kernels(), problem)
        .launch(problem, executor.context().stream);
  }
}

class BackwardWarp : public WarpSetup {
 public:
  using WarpSetup::WarpSetup;

  void backward(const ArrayView& input, const ArrayView& cotangent, WarpGradients gradients) {
    Dims origin;
    const ArrayView part =
        cropped(input, gradients.input ? gradients.input->dtype : cotangent.dtype, origin);
    if (gradients.input && part.shape != input.shape) {
      fill_with_zeros(Executor(executor_.call(), input.device, executor_.context()),
                      *gradients.input);
      for (int a = 0; a < input.rank(); ++a)
        gradients.input = narrow(*gradients.input, a, origin[a], part.shape[a]);
    }
    if (!steps_ || !gradients.input) return scatter(part, cotangent, gradients);
    if (steps_->steps.empty()) return copy(cotangent, *gradients.input, executor_.context());
    resample_steps(cotangent, *gradients.input, 0, true);
  }

 private:
  void scatter(const ArrayView& input, const ArrayView& cotangent, const WarpGradients& gradients) {
    if (gradients.input) geometry_.group_axes_for(*gradients.input, cotangent);
    DType dtype =
        arithmetic_dtype(executor_, cotangent,
                         gradients.input ? ArrayView(*gradients.input) : input, amplification());
    if (dtype != kFloat64 && gradients.input && is_crowded(*gradients.input, cotangent))
      dtype = kFloat64;
    const ArrayView ordered = permute(cotangent, geometry_.output_order());
    const Input given = executor_.input(ordered, dtype, suits_as_output(ordered));
    const ArrayView flat = geometry_.flattened(given.view);
    const MutableArrayView output(const_cast<void*>(flat.data), dtype, flat.shape, flat.strides);

    WarpBackProblem problem;
    problem.wants_slopes = problem.wants_sums = false;
    problem.is_repeatable = executor_.context().deterministic;
    Input source, fills;
    std::optional<SubnormalFlush> flush;
    std::optional<Staging> slopes;
    std::optional<ArrayView> layout;
    const auto& wanted = gradients.coordinates;
    // Nearest has a gradient of zero in the coordinates. On a GPU, the kernel that makes the
    // input's gradient writes those zeros too, which saves a launch.
    const bool has_zeros_to_fill =
        wanted && options_.degree == 0 &&
        !(gradients.input && wanted->device.is_cuda() && wanted->dtype == dtype);
    if (has_zeros_to_fill) {
      fill_with_zeros(Executor(executor_.call(), wanted->device, executor_.context()), *wanted);
    } else if (wanted) {
      slopes.emplace(executor_, *wanted, dtype, is_dense(*wanted));
      const MutableArrayView field = geometry_.as_field(slopes->view());
      layout = field;
      problem.slopes = images_of(field);
      problem.wants_slopes = true;
    }
    if (layout && options_.degree > 0) {
      if (is_filtered_) flush.emplace(executor_, input);
      fills = flattened_fills(filling(), input.shape, kFloat64);
      source =
          coefficients(input, prefilter(dtype, options_.fill.real()), fills, order_like(output));
      if (source.view.dtype != dtype) source = executor_.input(source.view, dtype);
      describe(problem, source.view, output, dtype, &*layout);
      describe_fill(problem, options_.fill, fills);
    }
    if (gradients.input) {
      // One pass makes both gradients, so subnormals are flushed only if neither the input nor the
      // cotangent is tiny.
      const bool may_flush = is_filtered_ && (!flush || flush->is_on());
      flush.reset();
      if (may_flush) flush.emplace(executor_, cotangent);
      sum_into(problem, *gradients.input, source.view, output, layout ? &*layout : nullptr);
    } else if (problem.wants_slopes) {
      run(executor_, problem);
    }
    if (slopes) slopes->deliver();
  }

  /// Whether an element of the input's gradient adds up too many terms for float32.
  bool is_crowded(const ArrayView& gradient, const ArrayView& cotangent) const {
    constexpr double kMostTerms = 4096;
    const double taps = std::pow(options_.degree + 1, geometry_.rank());
    const auto terms = double(cotangent.size()) * taps;
    if (terms > kMostTerms * double(gradient.size())) return true;
    // Many points may also land on one sample, as on a clamped edge. A GPU's deterministic sums are
    // exact anyway.
    if (executor_.device().is_cuda() || double(cotangent.size()) <= kMostTerms) return false;
    const auto stand_in = [](const Dims& shape) {
      return MutableArrayView(nullptr, kFloat32, shape, dense_strides(shape));
    };
    const auto flattened = [&](const ArrayView& array, const Dims& order) {
      return geometry_.flattened(stand_in(permute(array, order).shape));
    };
    const Dims shape = flattened(gradient, geometry_.input_order()).shape;
    WarpProblem problem;
    describe(problem, stand_in(is_filtered_ ? prefilter(kFloat32, 0).padded(shape) : shape),
             flattened(cotangent, geometry_.output_order()), kFloat32, nullptr);
    return cpu::has_crowded_sample(problem);
  }

  /// Makes the input's gradient, in the same pass as any slopes if the strides allow.
  void sum_into(WarpBackProblem& problem, const MutableArrayView& gradient, const ArrayView& source,
                const MutableArrayView& output, const ArrayView* slopes) const {
    const DType dtype = output.dtype;
    const MutableArrayView target = permute(gradient, geometry_.input_order());
    const Staging staging(
        executor_, target, is_filtered_ ? target.dtype : dtype,
        geometry_.can_flatten(target) && is_dense(permute(target, memory_order(target))));
    const MutableArrayView flat = geometry_.flattened(staging.view());
    const Prefilter filter = prefilter(dtype, 0);
    const Scratch sums = is_filtered_ ? scratch_in_order(executor_, filter.padded(flat.shape),
                                                         dtype, order_like(output))
                                      : Scratch{nullptr, flat};
    fill_with_zeros(executor_, sums.view);

    const int end = flat.rank();
    if (options_.degree == 0 || !problem.wants_slopes) {
      describe(problem, sums.view, output, dtype, slopes);
    } else if (source.strides.slice(2, end) != sums.view.strides.slice(2, end)) {
      run(executor_, problem);
      problem.wants_slopes = false;
      describe(problem, sums.view, output, dtype, nullptr);
    }
    problem.sums = images_of(sums.view);
    problem.sum_count = sums.view.size();
    problem.wants_sums = true;
    run(executor_, problem);
    if (is_filtered_) filter.transpose(executor_, sums.view, flat);
    staging.deliver();
  }
};

void run_backward(std::string_view call, const ArrayView& input, const Mapping& mapping,
                  const ArrayView& cotangent, const WarpGradients& gradients,
                  const WarpOptions& options, const Context& context) {
  Executor executor(call, working_device(input.device, context), context);
  check_real(call, "the input", input.dtype);
  check_real(call, "the cotangent", cotangent.dtype);
  check_device(call, "the cotangent", cotangent.device, input.device);
  if (options.labels) fail(call, "a warp of labels is not linear, and has no transpose");
  BackwardWarp setup(executor, mapping,
                     {input.shape, cotangent.shape, input.device, cotangent.strides}, options,
                     gradients.coordinates.has_value());
  const auto for_each_gradient = [&](auto visit) {
    if (gradients.input) visit(*gradients.input, "the input's gradient", input.shape);
    if (gradients.coordinates)
      visit(*gradients.coordinates, "the coordinates' gradient", setup.geometry().slope_shape());
  };
  for_each_gradient([&](const MutableArrayView& gradient, const char* what, const Dims& shape) {
    check_real(call, what, gradient.dtype);
    check_output(call, what, gradient, shape, kFloat64, input.device);
    if (may_overlap(gradient, cotangent) || setup.geometry().may_overlap(gradient) ||
        (gradients.coordinates && may_overlap(gradient, input))) {
      fail(call, what, " must not overlap what the call reads");
    }
  });
  if (cotangent.size() == 0) {
    for_each_gradient([&](const MutableArrayView& gradient, auto&&...) {
      fill_with_zeros(Executor(call, input.device, context), gradient);
    });
  } else if (gradients.input || gradients.coordinates) {
    setup.backward(input, cotangent, gradients);
  }
}

}  // namespace

void warp_backward(const ArrayView& input, const Mapping& mapping, const ArrayView& cotangent,
                   const WarpGradients& gradients, const WarpOptions& options,
                   const Context& context) {
  run_backward("warp_backward", input, mapping, cotangent, gradients, options, context);
}

void warp_adjoint(const ArrayView& cotangent, const Mapping& mapping, const MutableArrayView& out,
                  const WarpOptions& options, const Context& context) {
  constexpr std::string_view kCall = "warp_adjoint";
  check_number(kCall, "the cotangent", cotangent.dtype);
  check_output(kCall, "out", out, out.shape, cotangent.dtype.is_complex() ? kComplex128 : kFloat64,
               cotangent.device);
  if (shares_elements(cotangent, out)) fail(kCall, "out must not overlap the cotangent");
  for (int part = 0; part < 1 + out.dtype.is_complex(); ++part) {
    const MutableArrayView target = complex_part(out, part);
    if (part == 1 && !cotangent.dtype.is_complex())
      return fill_with_zeros(Executor(kCall, out.device, context), target);
    run_backward(kCall, target, mapping, complex_part(cotangent, part), {target}, options, context);
  }
}

}  // namespace knotwork
