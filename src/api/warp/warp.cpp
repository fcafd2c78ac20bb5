#include "knotwork/warp.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/kernel_choice.h"
#include "api/warp/setup.h"
#include "core/fill.h"
#include "core/views.h"

namespace knotwork {

namespace {

void run(const Executor& executor, const WarpProblem& problem) {
  if (!executor.device().is_cuda()) {
    choose_kernel(executor, cpu::warp_kernels(), problem).launch(problem);
  } else if constexpr (kHasCuda) {
    choose_kernel(executor, cuda::warp_kernels(), problem)
        .launch(problem, executor.context().stream);
  }
}

bool has_tuned_kernel(const Executor& executor, const WarpProblem& problem) {
  const auto is_served = [&](const auto& kernels) {
    return std::any_of(kernels.begin(), kernels.end() - 1,
                       [&](const auto& kernel) { return kernel.serves(problem); });
  };
  if constexpr (kHasCuda) {
    if (executor.device().is_cuda()) return is_served(cuda::warp_kernels());
  }
  return is_served(cpu::warp_kernels());
}

/// A copy of the input lets a tuned kernel read any dtype, and lays a transposed one along its
/// rows. That pays unless the points are few.
bool is_worth_copying(const Executor& executor, const WarpProblem& problem,
                      const ArrayView& source) {
  const double taps =
      double(problem.batches * problem.channels * problem.point_count()) * problem.stencil_size();
  if (!problem.is_tunable() || 8 * taps < double(source.size())) return false;
  if (!has_tuned_kernel(executor, problem)) return true;
  // A GPU's tiles follow a transposed plane as it is.
  if (executor.device().is_cuda() && problem.is_transposed_plane()) return false;
  const bool is_transposed = std::abs(source.strides[2]) < std::abs(source.strides.back());
  return is_transposed && source.strides[2] != 0 && taps > 2 * double(source.size());
}

class ForwardWarp : public WarpSetup {
 public:
  using WarpSetup::WarpSetup;

  /// Returns the part of the input that a chunk of the output reads. `forward` then takes that
  /// part, and makes only the chunk.
  AxisChunks narrow_to(const OutputChunk& chunk) {
    const Boundary boundary = options_.boundary;
    const AxisChunks reads = geometry_.narrow_to(
        chunk, (options_.degree + 1) / 2.0 + (is_filtered_ ? prefilter_reach(options_.degree) : 0),
        {edge_of(boundary), boundary == Boundary::kFill, boundary == Boundary::kLoop});
    for (int a = 0; steps_ && a < chunk.input_shape.size(); ++a) {
      // An unchanged axis may still be read with a margin, which an identity step then drops.
      if (geometry_.is_warped(a) && std::ranges::count(*steps_, a, &ResampleStep::axis) == 0)
        steps_->push_back({a, TapRule::identity(chunk.input_shape[a])});
    }
    if (steps_) {
      for (auto& [a, rule, table] : *steps_)
        rule = reads[a].apply_to(rule, chunk.first[a], chunk.shape[a]);
    }
    return reads;
  }

  void forward(const ArrayView& input, const MutableArrayView& out, const Fill& fill) const {
    const bool is_copy = steps_ && steps_->empty() && input.dtype == out.dtype;
    if (is_copy) return copy(input, out, executor_.context());
    if (steps_ && !steps_->empty() && out.dtype != kBool && input.dtype != kBool)
      return resample_steps(input, out, fill, false);

    if (options_.degree == 0 && input.dtype == out.dtype && input.dtype.bytes == 8 &&
        input.dtype != kFloat64) {
      const Staging whole(executor_, out, out.dtype,
                          !may_overlap(input, out) && !geometry_.may_overlap(out));
      forward_in_halves(input, whole.view(), fill);
      return whole.deliver();
    }

    const MutableArrayView target = permute(out, geometry_.output_order());
    const Staging staging(executor_, target, out.dtype,
                          suits_as_output(target) && !geometry_.may_overlap(out) &&
                              (is_filtered_ || !may_overlap(input, out)));
    const MutableArrayView output = geometry_.flattened(staging.view());
    const DType dtype = arithmetic_dtype(executor_, input, out, amplification());
    // Deciding whether to flush searches the whole input, which a few points are not worth.
    std::optional<SubnormalFlush> flush;
    if (is_filtered_ || (options_.degree > 1 && 8 * out.size() > input.size()))
      flush.emplace(executor_, input);
    Prefilter filter = prefilter(dtype, fill.real());
    if (is_filtered_) filter.make_headroom(input.dtype);
    const Dims order = order_like(output);
    Input source = coefficients(input, filter, order);

    WarpProblem problem;
    describe(problem, source.view, output, dtype, fill.real(), nullptr);
    if (is_worth_copying(executor_, problem, source.view)) {
      const Scratch copied = scratch_in_order(executor_, source.view.shape, dtype, order);
      copy(executor_, source.view, copied.view);
      source = {copied.memory, copied.view};
      describe(problem, source.view, output, dtype, fill.real(), nullptr);
    }
    problem.basis.fills_nan = !out.dtype.is_inexact();
    problem.gain = filter.gain();
    problem.damped_fill /= problem.gain;
    // Tuned kernels take the weight of the fill value to be 1 minus the other weights, which
    // damping would break. So Keys's cubic is damped only if the fill value is zero.
    if (options_.keys && fill == 0 && needs_headroom(input.dtype, 0, dtype)) {
      problem.basis.damping = 0.5;
      problem.gain = std::ldexp(1, problem.rank);
    }
    run(executor_, problem);
    staging.deliver();
  }

 private:
  /// Tuned kernels hold samples as doubles, which would round 64-bit integers. So nearest warps
  /// their two 32-bit halves separately.
  void forward_in_halves(const ArrayView& input, const MutableArrayView& out,
                         const Fill& fill) const {
    const std::uint64_t bits = fill_bits(fill, out.dtype);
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
};

/// Makes one chunk of the output, or all of it if `chunk` is null.
void warp_part(const ArrayView& input, const Mapping& mapping, const MutableArrayView& out,
               const OutputChunk* chunk, const WarpOptions& options, const Context& context) {
  const std::string_view call = options.name;
  Executor executor(call, working_device(input.device, context), context);
  check_number(call, "the input", input.dtype);
  check_number(call, "out", out.dtype);
  check_castable(call, "the input", input.dtype, out.dtype);
  check_writable(call, "out", out, input.device);
  const bool fills = options.boundary == Boundary::kFill || options.boundary == Boundary::kConstant;
  if (fills && !out.dtype.is_inexact() && std::isnan(options.fill.real())) {
    fail(call, "a result of dtype ", out.dtype,
         " cannot be filled with NaN; give an integer, or ask for a floating result");
  }
  if (chunk) check_chunk(call, *chunk);
  ForwardWarp setup(executor, mapping, chunk ? chunk->input_shape : input.shape,
                    chunk ? chunk->output_shape : out.shape, input.device, options, false);
  if (out.size() == 0) return;
  if (chunk) check_shapes(call, *chunk, setup.narrow_to(*chunk), input.shape, out.shape);
  setup.forward(complex_part(input, 0), complex_part(out, 0), options.fill);
  if (input.dtype.is_complex()) {
    setup.forward(complex_part(input, 1), complex_part(out, 1), options.fill.imag());
  } else if (out.dtype.is_complex()) {
    fill_with_zeros(Executor(call, out.device, context), complex_part(out, 1));
  }
}

}  // namespace

void warp(const ArrayView& input, const Mapping& mapping, const MutableArrayView& out,
          const WarpOptions& options, const Context& context) {
  warp_part(input, mapping, out, nullptr, options, context);
}

void warp_chunk(const ArrayView& input, const Mapping& mapping, const MutableArrayView& out,
                const OutputChunk& chunk, const WarpOptions& options, const Context& context) {
  warp_part(input, mapping, out, &chunk, options, context);
}

InputChunk warp_input_chunk(const OutputChunk& chunk, const Mapping& mapping,
                            const WarpOptions& options) {
  check_chunk(options.name, chunk);
  Executor executor(options.name, Device::cpu(), {});
  ForwardWarp setup(executor, mapping, chunk.input_shape, chunk.output_shape, Device::cpu(),
                    options, false);
  return runs_of(setup.narrow_to(chunk));
}

}  // namespace knotwork
