#include "api/warp.h"

#include "api/checks.h"
#include "api/copy.h"
#include "api/kernel_choice.h"
#include "api/warper.h"
#include "core/fill.h"
#include "core/views.h"

namespace knotwork {

namespace {

void run(const Queue& queue, const WarpProblem& problem) {
  if (!queue.device().is_cuda()) {
    choose_kernel(queue, cpu::warp_kernels(), problem).launch(problem);
  } else if constexpr (kHasCuda) {
    choose_kernel(queue, cuda::warp_kernels(), problem).launch(problem, queue.context().stream);
  }
}

bool has_tuned_kernel(const Queue& queue, const WarpProblem& problem) {
  const auto is_served = [&](const auto& kernels) {
    return std::any_of(kernels.begin(), kernels.end() - 1,
                       [&](const auto& kernel) { return kernel.serves(problem); });
  };
  if constexpr (kHasCuda) {
    if (queue.device().is_cuda()) return is_served(cuda::warp_kernels());
  }
  return is_served(cpu::warp_kernels());
}

/// A copy of the input lets a tuned kernel read any dtype, and lays a transposed one along its
/// rows. That pays unless the points are few.
bool is_worth_copying(const Queue& queue, const WarpProblem& problem, const ArrayView& source) {
  const double taps =
      double(problem.batches * problem.channels * problem.point_count()) * problem.stencil_size();
  if (!problem.is_tunable() || 8 * taps < double(source.size())) return false;
  if (!has_tuned_kernel(queue, problem)) return true;
  // A GPU's bricks follow a transposed plane as it is.
  if (queue.device().is_cuda() && problem.is_transposed_plane()) return false;
  const bool is_transposed = std::abs(source.strides[2]) < std::abs(source.strides.back());
  return is_transposed && source.strides[2] != 0 && taps > 2 * double(source.size());
}

class ForwardWarper : public Warper {
 public:
  using Warper::Warper;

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

  void forward(const ArrayView& input, const MutableArrayView& out, const Fill& fill) const {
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
    const DType dtype = arithmetic_dtype(queue_, input, out, amplification());
    // A few points do not repay a look at the whole input.
    std::optional<SubnormalFlush> flush;
    if (is_filtered_ || (options_.degree > 1 && 8 * out.size() > input.size()))
      flush.emplace(queue_, input);
    Prefilter filter = prefilter(dtype, fill.real());
    if (is_filtered_) filter.make_headroom(input.dtype);
    const Dims order = order_like(output);
    Input source = coefficients(input, filter, order);

    WarpProblem problem;
    describe(problem, source.view, output, dtype, fill.real(), nullptr);
    if (is_worth_copying(queue_, problem, source.view)) {
      const Scratch copied = scratch_in_order(queue_, source.view.shape, dtype, order);
      copy(queue_, source.view, copied.view);
      source = {copied.memory, copied.view};
      describe(problem, source.view, output, dtype, fill.real(), nullptr);
    }
    problem.basis.fills_nan = !out.dtype.is_inexact();
    problem.gain = filter.gain();
    problem.damped_fill /= problem.gain;
    // Tuned kernels take the weight of the fill value to be what the other weights lack of 1.
    if (options_.keys && fill == 0 && needs_headroom(input.dtype, 0, dtype)) {
      problem.basis.damping = 0.5;
      problem.gain = std::ldexp(1, problem.rank);
    }
    run(queue_, problem);
    staging.deliver();
  }

 private:
  /// Tuned kernels hold samples as doubles, which keep every bit of only half a 64-bit label.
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
  const bool fills = options.boundary == Boundary::kFill || options.boundary == Boundary::kConstant;
  if (fills && !out.dtype.is_inexact() && std::isnan(options.fill.real())) {
    fail(call, "a result of dtype ", out.dtype,
         " cannot be filled with NaN; give an integer, or ask for a floating result");
  }
  if (piece) check_piece(call, *piece);
  ForwardWarper warper(queue, mapping, piece ? piece->from : input.shape,
                       piece ? piece->to : out.shape, input.device, options, false);
  if (out.size() == 0) return;
  if (piece) check_shapes(call, *piece, warper.narrow_to(*piece), input.shape, out.shape);
  warper.forward(complex_part(input, 0), complex_part(out, 0), options.fill);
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
  return ForwardWarper(queue, mapping, piece.from, piece.to, Device::cpu(), options, false)
      .narrow_to(piece);
}

}  // namespace knotwork
