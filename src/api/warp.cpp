#include "api/warp.h"

#include "api/checks.h"
#include "api/copy.h"
#include "api/kernel_choice.h"
#include "api/prefilter.h"
#include "api/warp_geometry.h"
#include "core/views.h"

namespace knotwork {

namespace {

template <typename Void>
Images<Void> images_of(const detail::BasicView<Void>& flattened) {
  return {flattened.data, flattened.dtype, flattened.strides[0], flattened.strides[1]};
}

Device working_device(Device device, const Context& context) {
  return context.strategy == "reference" ? Device::cpu() : device;
}

/// A warp between two shapes. Its arrays are real, and are flattened once they are inside.
class Warper {
 public:
  Warper(Queue& queue, const Mapping& mapping, const Dims& from, const Dims& to, Device device,
         const WarpOptions& options, bool wants_slopes)
      : queue_(queue),
        options_(options),
        is_filtered_(options.prefilter && options.degree > 1 && !options.keys),
        geometry_(
            queue, mapping, from, to, device,
            !wants_slopes && options.nu.empty() && (options.prefilter || options.degree < 2)) {
    check_options();
    if (element_count(to) == 0) return;
    if (element_count(from) == 0)
      fail(queue.call(), "an empty input of shape ", from, " has nothing to sample");
    if (!wants_slopes) steps_ = separable_steps(mapping, from, to, options);
  }

  /// Makes `forward` go from the excerpts that this returns to the piece.
  Excerpts narrow_to(const ResultPiece& piece) {
    const Boundary boundary = options_.boundary;
    const Excerpts excerpts = geometry_.narrow_to(
        piece, (options_.degree + 1) / 2.0 + (is_filtered_ ? prefilter_reach(options_.degree) : 0),
        {edge_of(boundary), boundary == Boundary::kFill, boundary == Boundary::kLoop});
    for (int a = 0; steps_ && a < piece.from.size(); ++a) {
      // An axis that stays as it is may still have a wider excerpt, which it must drop.
      if (geometry_.is_warped(a) && std::ranges::count(*steps_, a, &ResampleStep::axis) == 0)
        steps_->push_back({a, TapRule::identity(piece.from[a])});
    }
    if (steps_) {
      for (auto& [a, rule, table] : *steps_)
        rule = excerpts[a].apply_to(rule, piece.first[a], piece.shape[a]);
    }
    return excerpts;
  }

  const WarpGeometry& geometry() const { return geometry_; }

  void forward(const ArrayView& input, const MutableArrayView& out, double fill) const {
    const bool is_copy = steps_ && steps_->empty() && input.dtype == out.dtype;
    if (is_copy) return copy(input, out, queue_.context());
    if (steps_ && !steps_->empty() && out.dtype != kBool && input.dtype != kBool)
      return resample_steps(input, out, fill, false);

    if (options_.degree == 0 && input.dtype == out.dtype && input.dtype.bytes == 8 &&
        input.dtype != kFloat64) {
      const Staging whole(queue_, out, out.dtype,
                          !may_overlap(input, out) && !geometry_.may_overlap(out));
      forward_in_halves(input, whole.view(), fill);
      return whole.deliver();
    }

    const MutableArrayView target = permute(out, geometry_.output_order());
    const Staging staging(queue_, target, out.dtype,
                          suits_as_output(target) && !geometry_.may_overlap(out) &&
                              (is_filtered_ || !may_overlap(input, out)));
    const MutableArrayView output = geometry_.flattened(staging.view());
    const DType dtype = arithmetic_dtype(queue_, input, out, is_filtered_);
    const Dims order = order_like(output);
    Input source = coefficients(input, dtype, fill, order);
    WarpProblem problem;
    describe(problem, source.view, output, dtype, fill, nullptr);
    if (is_worth_copying(problem, source.view)) {
      const Scratch copied = scratch_in_order(queue_, source.view.shape, dtype, order);
      copy(queue_, source.view, copied.view);
      source = {copied.memory, copied.view};
      describe(problem, source.view, output, dtype, fill, nullptr);
    }
    run(problem, cpu::warp_kernels(), cuda_kernels<WarpProblem>());
    staging.deliver();
  }

  void backward(const ArrayView& input, const ArrayView& cotangent,
                const WarpGradients& gradients) const {
    if (steps_ && gradients.input) {
      if (steps_->empty()) return copy(cotangent, *gradients.input, queue_.context());
      return resample_steps(cotangent, *gradients.input, 0, true);
    }
    const DType dtype = arithmetic_dtype(
        queue_, gradients.input ? ArrayView(*gradients.input) : input, cotangent, is_filtered_);
    const ArrayView ordered = permute(cotangent, geometry_.output_order());
    const Input given = queue_.input(ordered, dtype, suits_as_output(ordered));
    const ArrayView flat = geometry_.flattened(given.view);
    const MutableArrayView output(const_cast<void*>(flat.data), dtype, flat.shape, flat.strides);

    WarpBackProblem problem;
    problem.wants_slopes = problem.wants_sums = false;
    problem.is_repeatable = queue_.context().deterministic;
    Input source;
    std::optional<Staging> slopes;
    if (const auto& wanted = gradients.coordinates; wanted && options_.degree == 0) {
      fill_with_zeros(Queue(queue_.call(), wanted->device, queue_.context()), *wanted);
    } else if (wanted) {
      source = coefficients(input, dtype, options_.fill.real(), order_like(output));
      if (source.view.dtype != dtype) source = queue_.input(source.view, dtype);
      slopes.emplace(queue_, *wanted, dtype, is_dense(*wanted));
      const MutableArrayView field = geometry_.as_field(slopes->view());
      const ArrayView layout = field;
      describe(problem, source.view, output, dtype, options_.fill.real(), &layout);
      problem.slopes = images_of(field);
      problem.wants_slopes = true;
    }
    if (gradients.input) {
      sum_into(problem, *gradients.input, source.view, output);
    } else if (problem.wants_slopes) {
      run(problem, cpu::warp_back_kernels(), cuda_kernels<WarpBackProblem>());
    }
    if (slopes) slopes->deliver();
  }

 private:
  void check_options() const {
    const std::string_view call = queue_.call();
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

  /// Tuned kernels hold samples as doubles, which keep every bit of only half a 64-bit label.
  void forward_in_halves(const ArrayView& input, const MutableArrayView& out, double fill) const {
    const auto bits = out.dtype == kInt64 ? std::uint64_t(rounded_to<std::int64_t>(fill))
                                          : rounded_to<std::uint64_t>(fill);
    for (int part = 0; part < 2; ++part) {
      const auto half = [&](auto view) {
        view.dtype = kComplex64;
        view = complex_part(view, part);
        view.dtype = dtype_of<std::uint32_t>();
        return view;
      };
      forward(half(input), half(out), std::uint32_t(bits >> 32 * part));
    }
  }

  void resample_steps(const ArrayView& from, const MutableArrayView& to, double fill,
                      bool is_transposed) const {
    ResampleSteps steps = steps_.value_or(ResampleSteps{});
    bool copies = from.dtype == to.dtype && !is_transposed;
    for (ResampleStep& step : steps) {
      step.rule.is_transposed = is_transposed;
      copies &= step.rule.shape == TapRule::kNearest;
    }
    const Input input = queue_.input(from, from.dtype, !may_overlap(from, to));
    const Staging staging(queue_, to, to.dtype, true);
    if (is_filtered_) {
      resample_values(queue_, input.view, staging.view(), steps, {fill, copies});
    } else {
      resample(queue_, input.view, staging.view(), steps, {fill, copies});
    }
    staging.deliver();
  }

  bool suits_as_output(const ArrayView& ordered) const {
    return geometry_.can_flatten(ordered) &&
           (geometry_.point_rank() <= kTunedPointRank || is_dense(ordered));
  }

  /// The order in memory for a flattened input: channels go last if they do in the output.
  Dims order_like(const ArrayView& output) const {
    const bool is_deep = output.shape[1] > 1 && output.strides[1] == 1;
    Dims order = is_deep ? Dims{0} : Dims{0, 1};
    for (int a = 0; a < geometry_.rank(); ++a) order.push_back(2 + a);
    if (is_deep) order.push_back(1);
    return order;
  }

  Prefilter prefilter(DType dtype, double fill) const {
    Prefilter filter{options_.degree, edge_of(options_.boundary), {}, dtype, fill};
    for (int a = 0; a < geometry_.rank(); ++a) filter.axes.push_back(2 + a);
    return filter;
  }

  Input coefficients(const ArrayView& input, DType dtype, double fill, const Dims& order) const {
    const ArrayView ordered = permute(input, geometry_.input_order());
    const Input given = queue_.input(ordered, input.dtype, geometry_.can_flatten(ordered));
    const ArrayView flat = geometry_.flattened(given.view);
    if (!is_filtered_) return {given.memory, flat};
    const Scratch filtered = prefilter(dtype, fill).apply(queue_, flat, order);
    return {filtered.memory, filtered.view};
  }

  /// A copy of the input lets a tuned kernel read any dtype, and lays a transposed one along its
  /// rows. That pays unless the points are few.
  bool is_worth_copying(const WarpProblem& problem, const ArrayView& source) const {
    const double taps =
        double(problem.batches * problem.channels * problem.point_count()) * problem.stencil_size();
    if (!problem.is_tunable() || 8 * taps < double(source.size())) return false;
    const auto has_tuned = [&](const auto& kernels) {
      return std::any_of(kernels.begin(), kernels.end() - 1,
                         [&](const auto& kernel) { return kernel.serves(problem); });
    };
    const bool is_read = queue_.device().is_cuda() ? has_tuned(cuda_kernels<WarpProblem>())
                                                   : has_tuned(cpu::warp_kernels());
    const bool is_transposed = std::abs(source.strides[2]) < std::abs(source.strides.back());
    return !is_read ||
           (is_transposed && source.strides[2] != 0 && taps > 2 * double(source.size()));
  }

  void describe(WarpProblem& problem, const ArrayView& source, const MutableArrayView& output,
                DType dtype, double fill, const ArrayView* slopes) const {
    const int taps = options_.degree + 1, margin = is_filtered_ ? prefilter(dtype, 0).margin() : 0;
    problem.basis = {taps, options_.boundary, options_.like_torch, options_.keys.has_value(),
                     options_.keys.value_or(0)};
    problem.rank = geometry_.rank();
    problem.is_double = dtype == kFloat64;
    problem.fill = fill;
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

  /// Makes the input's gradient, in the same pass as any slopes if the strides allow.
  void sum_into(WarpBackProblem& problem, const MutableArrayView& gradient, const ArrayView& source,
                const MutableArrayView& output) const {
    const DType dtype = output.dtype;
    const MutableArrayView target = permute(gradient, geometry_.input_order());
    const Staging staging(
        queue_, target, is_filtered_ ? target.dtype : dtype,
        geometry_.can_flatten(target) && is_dense(permute(target, memory_order(target))));
    const MutableArrayView flat = geometry_.flattened(staging.view());
    const Prefilter filter = prefilter(dtype, 0);
    const Scratch sums = is_filtered_ ? scratch_in_order(queue_, filter.padded(flat.shape), dtype,
                                                         order_like(output))
                                      : Scratch{nullptr, flat};
    fill_with_zeros(queue_, sums.view);

    const int end = flat.rank();
    if (problem.wants_slopes && source.strides.slice(2, end) != sums.view.strides.slice(2, end)) {
      run(problem, cpu::warp_back_kernels(), cuda_kernels<WarpBackProblem>());
      problem.wants_slopes = false;
    }
    if (!problem.wants_slopes) describe(problem, sums.view, output, dtype, 0, nullptr);
    problem.sums = images_of(sums.view);
    problem.sum_count = sums.view.size();
    problem.wants_sums = true;
    run(problem, cpu::warp_back_kernels(), cuda_kernels<WarpBackProblem>());
    if (is_filtered_) filter.transpose(queue_, sums.view, flat);
    staging.deliver();
  }

  template <typename Problem>
  static std::span<const Kernel<Problem, Stream>> cuda_kernels() {
    if constexpr (!kHasCuda) {
      return {};
    } else if constexpr (std::is_same_v<Problem, WarpProblem>) {
      return cuda::warp_kernels();
    } else {
      return cuda::warp_back_kernels();
    }
  }

  template <typename Problem>
  void run(const Problem& problem, std::span<const Kernel<Problem>> on_cpu,
           std::span<const Kernel<Problem, Stream>> on_gpu) const {
    if (queue_.device().is_cuda()) {
      choose_kernel(queue_, on_gpu, problem).run(problem, queue_.context().stream);
    } else {
      choose_kernel(queue_, on_cpu, problem).run(problem);
    }
  }

  Queue& queue_;
  const WarpOptions& options_;
  bool is_filtered_;
  WarpGeometry geometry_;
  std::optional<ResampleSteps> steps_;
};

}  // namespace

void warp(const ArrayView& input, const Mapping& mapping, const MutableArrayView& out,
          const WarpOptions& options, const Context& context) {
  warp_as("warp", input, mapping, out, options, context);
}

void warp_as(std::string_view call, const ArrayView& input, const Mapping& mapping,
             const MutableArrayView& out, const WarpOptions& options, const Context& context,
             const ResultPiece* piece) {
  Queue queue(call, working_device(input.device, context), context);
  check_number(call, "the input", input.dtype);
  check_number(call, "out", out.dtype);
  check_castable(call, "the input", input.dtype, out.dtype);
  check_writable(call, "out", out, input.device);
  if (piece) check_piece(call, *piece);
  Warper warper(queue, mapping, piece ? piece->from : input.shape, piece ? piece->to : out.shape,
                input.device, options, false);
  if (out.size() == 0) return;
  if (piece) check_shapes(call, *piece, warper.narrow_to(*piece), input.shape, out.shape);
  warper.forward(complex_part(input, 0), complex_part(out, 0), options.fill.real());
  if (input.dtype.is_complex()) {
    warper.forward(complex_part(input, 1), complex_part(out, 1), options.fill.imag());
  } else if (out.dtype.is_complex()) {
    fill_with_zeros(Queue(call, out.device, context), complex_part(out, 1));
  }
}

Excerpts warp_excerpts(std::string_view call, const ResultPiece& piece, const Mapping& mapping,
                       const WarpOptions& options) {
  check_piece(call, piece);
  Queue queue(call, Device::cpu(), {});
  return Warper(queue, mapping, piece.from, piece.to, Device::cpu(), options, false)
      .narrow_to(piece);
}

void warp_backward(const ArrayView& input, const Mapping& mapping, const ArrayView& cotangent,
                   const WarpGradients& gradients, const WarpOptions& options,
                   const Context& context) {
  constexpr std::string_view kCall = "warp_backward";
  Queue queue(kCall, working_device(input.device, context), context);
  check_real(kCall, "the input", input.dtype);
  check_real(kCall, "the cotangent", cotangent.dtype);
  check_device(kCall, "the cotangent", cotangent.device, input.device);
  const Warper warper(queue, mapping, input.shape, cotangent.shape, input.device, options,
                      gradients.coordinates.has_value());
  const auto for_each_gradient = [&](auto visit) {
    if (gradients.input) visit(*gradients.input, "the input's gradient", input.shape);
    if (gradients.coordinates)
      visit(*gradients.coordinates, "the coordinates' gradient", warper.geometry().slope_shape());
  };
  for_each_gradient([&](const MutableArrayView& gradient, const char* what, const Dims& shape) {
    check_real(kCall, what, gradient.dtype);
    check_output(kCall, what, gradient, shape, kFloat64, input.device);
    if (may_overlap(gradient, cotangent) || warper.geometry().may_overlap(gradient) ||
        (gradients.coordinates && may_overlap(gradient, input))) {
      fail(kCall, what, " must not overlap what the call reads");
    }
  });
  if (cotangent.size() == 0) {
    for_each_gradient([&](const MutableArrayView& gradient, auto&&...) {
      fill_with_zeros(Queue(kCall, input.device, context), gradient);
    });
  } else if (gradients.input || gradients.coordinates) {
    warper.backward(input, cotangent, gradients);
  }
}

}  // namespace knotwork
