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

/// A copy of the input lets a tuned kernel read any dtype, and lays a transposed one, or one with
/// scattered channels, along its rows. That pays unless the points are few. Returns the copy's
/// dtype.
std::optional<DType> dtype_to_copy_in(const Executor& executor, const WarpProblem& problem,
                                      const ArrayView& source) {
  const double taps =
      double(problem.batches * problem.channels * problem.point_count()) * problem.stencil_size();
  if (!problem.is_tiled() || problem.antialias || problem.labels ||
      8 * taps < double(source.size()))
    return std::nullopt;
  const bool is_on_gpu = executor.device().is_cuda();
  if (!has_tuned_kernel(executor, problem)) {
    const bool would_serve =
        problem.is_tunable() || (!is_on_gpu && problem.rank == 2 && !problem.is_double);
    return would_serve ? std::optional(problem.working_dtype()) : std::nullopt;
  }
  // A GPU's tiles follow a transposed plane as it is.
  if ((is_on_gpu && problem.is_transposed_plane()) || taps <= 2 * double(source.size()))
    return std::nullopt;
  const std::int64_t first = std::abs(source.strides[2]), last = std::abs(source.strides.back());
  const bool is_transposed = first < last && first != 0;
  const bool has_scattered_pixels = !is_on_gpu && problem.rank == 2 && problem.channels == 3 &&
                                    problem.output.channel_stride == 1 &&
                                    (source.strides[1] != 1 || source.strides.back() != 3);
  return is_transposed || has_scattered_pixels ? std::optional(source.dtype) : std::nullopt;
}

/// Makes headroom for the filters that overshoot, and have no coefficients that could be damped.
void damp_weights(WarpProblem& problem) {
  WarpBasis& basis = problem.basis;
  // Tuned kernels take the weight of the fill value to be 1 minus the other weights, which damping
  // would break. So Keys's cubic is damped only if no tap reads a fill value but zero.
  const bool sums_no_fill = problem.fills_with_zeros() || basis.boundary != Boundary::kConstant;
  if (!basis.is_lanczos && !(basis.is_keys && sums_no_fill)) return;
  basis.damping = basis.is_lanczos ? 0.25 : 0.5;
  problem.gain = std::pow(basis.damping, -problem.rank);
}

class ForwardWarp : public WarpSetup {
 public:
  using WarpSetup::WarpSetup;

  bool is_nearest() const { return options_.degree == 0; }

  /// Returns the part of the input that a chunk of the output reads. `forward` then takes that
  /// part, and makes only the chunk.
  AxisChunks narrow_to(const OutputChunk& chunk) {
    const bool has_steps = steps_ && !steps_->steps.empty();
    const AxisChunks runs = has_steps
                                ? steps_->reads_of(chunk, options_.boundary == Boundary::kPixelFill)
                                : reads(kFloat64);
    has_steps ? steps_->narrow_to(chunk, runs) : steps_.reset();
    geometry_.narrow_to(runs);
    return runs;
  }

  void forward(const ArrayView& input, const MutableArrayView& out, const Filling& filling) {
    const bool is_copy = steps_ && steps_->steps.empty() && input.dtype == out.dtype;
    if (is_copy) return copy(input, out, executor_.context());
    // Only the warp engine truncates to bool as SciPy does.
    if (steps_ && !steps_->steps.empty() && (out.dtype != kBool || options_.labels))
      return resample_steps(input, out, filling.one, false);

    if (options_.degree == 0 && input.dtype == out.dtype && input.dtype.bytes == 8 &&
        input.dtype != kFloat64) {
      const Staging whole(executor_, out, out.dtype,
                          !may_overlap(input, out) && !geometry_.may_overlap(out));
      forward_in_halves(input, whole.view(), filling);
      return whole.deliver();
    }

    geometry_.group_axes_for(input, out);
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
    const Input fills =
        flattened_fills(filling, input.shape, options_.labels ? input.dtype : kFloat64);
    Prefilter filter = prefilter(dtype, filling.one.real());
    if (is_filtered_) filter.make_headroom(input.dtype);
    const Dims order = order_like(output);
    Input source = coefficients(input, filter, fills, order);

    WarpProblem problem;
    describe(problem, source.view, output, dtype, nullptr);
    describe_fill(problem, filling.one, fills);
    if (const auto copied_dtype = dtype_to_copy_in(executor_, problem, source.view)) {
      const Scratch copied = scratch_in_order(executor_, source.view.shape, *copied_dtype, order);
      copy(executor_, source.view, copied.view);
      source = {copied.memory, copied.view};
      describe(problem, source.view, output, dtype, nullptr);
      describe_fill(problem, filling.one, fills);
    }
    problem.basis.fills_nan |= !out.dtype.is_inexact();
    problem.gain = filter.gain(), problem.damping = 1 / filter.gain();
    if (!options_.antialias && needs_headroom(input.dtype, 0, dtype)) damp_weights(problem);
    run(executor_, problem);
    staging.deliver();
  }

 private:
  /// Tuned kernels hold samples as doubles, which would round 64-bit integers. So nearest warps
  /// their two 32-bit halves separately.
  void forward_in_halves(const ArrayView& input, const MutableArrayView& out,
                         const Filling& filling) {
    const std::uint64_t bits = fill_bits(filling.one, out.dtype);
    const Input fills = filling.each ? executor_.input(*filling.each, out.dtype) : Input{};
    for (int part = 0; part < 2; ++part) {
      const auto half = [&](auto view) {
        view.dtype = kComplex64;
        view = complex_part(view, part);
        view.dtype = dtype_of<std::uint32_t>();
        return view;
      };
      forward(half(input), half(out),
              {std::uint32_t(bits >> 32 * part),
               filling.each ? std::optional(half(fills.view)) : std::nullopt});
    }
  }
};

/// The real or the imaginary part.
Filling part_of(const Filling& filling, int part) {
  if (!filling.each) return {part == 0 ? filling.one : filling.one.imag()};
  if (part == 1 && !filling.each->dtype.is_complex()) return {};
  return {0, complex_part(*filling.each, part)};
}

void check_fill(const Executor& executor, const Filling& filling, DType input, DType out,
                const WarpOptions& options) {
  const std::string_view call = executor.call();
  if (options.labels) check_labels(call, input, out, filling.one);
  if (filling.each && !input.is_complex()) check_real(call, "fill", filling.each->dtype);
  if (out.is_inexact()) return;
  const bool fills = options.boundary == Boundary::kFill ||
                     options.boundary == Boundary::kConstant ||
                     options.boundary == Boundary::kPixelFill;
  const auto check = [&](const Fill& fill) {
    if (options.labels) check_labels(call, input, out, fill);
    if (fills && std::isnan(fill.real())) {
      fail(call, "a result of dtype ", out,
           " cannot be filled with NaN; give an integer, or ask for a floating result");
    }
  };
  check(filling.one);
  const bool needs_search = filling.each && filling.each->dtype != out &&
                            (options.labels || filling.each->dtype.is_inexact());
  if (needs_search) std::ranges::for_each(to_vector(*filling.each, executor.context()), check);
}

/// What `kw.resize` asks of its arrays too.
void check_transformed(std::string_view call, const ArrayView& input, const Transform& transform,
                       const MutableArrayView& out) {
  if (out.dtype != input.dtype)
    check_output(call, "out", out, out.shape, input.dtype, input.device);
  if (shares_elements(input, out)) fail(call, "out must not overlap the input");
  for (const auto& array : {transform.matrix, transform.coordinates, transform.displacement}) {
    if (array && shares_elements(*array, out)) fail(call, "out must not overlap the mapping");
  }
}

/// Makes one chunk of the output, or all of it if `chunk` is null.
void warp_part(const ArrayView& whole, const Mapping& mapping, const MutableArrayView& out,
               const OutputChunk* chunk, const WarpOptions& options, const Context& context) {
  const std::string_view call = options.name;
  Executor executor(call, working_device(whole.device, context), context);
  check_number(call, "the input", whole.dtype);
  check_number(call, "out", out.dtype);
  check_castable(call, "the input", whole.dtype, out.dtype);
  check_writable(call, "out", out, whole.device);
  if (chunk) check_chunk(call, *chunk);
  ForwardWarp setup(
      executor, mapping,
      chunk ? WarpShapes{chunk->input_shape, chunk->output_shape, whole.device, {}, chunk}
            : WarpShapes{whole.shape, out.shape, whole.device, out.strides},
      options, false);
  if (const auto* const transform = std::get_if<Transform>(&mapping)) {
    check_transformed(call, whole, *transform, out);
    if (out.dtype == kBool && !options.labels && !setup.is_nearest())
      fail<DTypeError>(call,
                       "only nearest and labels can give bool; use one, or give a floating out");
  }
  const Filling filling = setup.filling();
  check_fill(executor, filling, whole.dtype, out.dtype, options);
  if (out.size() == 0) return;
  if (chunk) check_shapes(call, *chunk, setup.narrow_to(*chunk), whole.shape, out.shape);
  Dims origin;
  const ArrayView input = chunk ? whole : setup.cropped(whole, out.dtype, origin);
  if (options.check && setup.is_filtered())
    refuse_holes(executor, input, chunk ? nullptr : &origin, out.dtype);
  setup.forward(complex_part(input, 0), complex_part(out, 0), part_of(filling, 0));
  if (input.dtype.is_complex()) {
    setup.forward(complex_part(input, 1), complex_part(out, 1), part_of(filling, 1));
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
  ForwardWarp setup(executor, mapping,
                    {chunk.input_shape, chunk.output_shape, Device::cpu(), {}, &chunk}, options,
                    false);
  return runs_of(setup.narrow_to(chunk));
}

}  // namespace knotwork
