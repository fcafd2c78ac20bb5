#include "api/warp/setup.h"

#include "api/arrays/copy.h"
#include "api/resample/nonlinear.h"
#include "api/warp/options.h"
#include "api/warp/steps.h"
#include "core/fill.h"
#include "core/views.h"
#include "core/warp/footprint.h"
#include "core/warp/prefilter.h"

namespace knotwork {

WarpSetup::WarpSetup(Executor& executor, const Mapping& mapping, const WarpShapes& shapes,
                     const WarpOptions& options, bool wants_slopes)
    : executor_(executor),
      options_(settled(executor.call(), options)),
      basis_(basis_of(options_, mapping)),
      is_filtered_(is_smoothing(options_) && options.prefilter),
      geometry_(executor, mapping, shapes,
                {.may_simplify = !wants_slopes && options.nu.empty() &&
                                 (is_filtered_ || !is_smoothing(options_)),
                 .wants_slopes = wants_slopes,
                 .wants_neighbours = options_.antialias}) {
  check_derivatives(wants_slopes);
  basis_.fills_nan = geometry_.is_projective();
  if (element_count(shapes.to) == 0) return;
  if (element_count(shapes.from) == 0)
    fail(executor.call(), "an empty input of shape ", shapes.from, " has nothing to sample");
  if (!wants_slopes) steps_ = separable_steps(mapping, geometry_, shapes, options_);
  if (options_.antialias && !steps_) check_footprint();
}

void WarpSetup::check_derivatives(bool wants_slopes) const {
  const std::string_view call = executor_.call();
  const Orders& nu = options_.nu;
  if (!nu.empty() && (nu.size() != geometry_.rank() || std::ranges::min(nu) < 0)) {
    fail(call, "nu must have an order of 0 or more for each of ", geometry_.rank(),
         " axes, but is ", Dims(nu));
  }
  const int order = (nu.empty() ? 0 : std::ranges::max(nu)) + wants_slopes;
  if (options_.antialias && order > 0)
    fail(call, "with antialias, there is a gradient in the input but none in the mapping");
  if (basis_.is_lanczos && order > kHighestLanczosOrder)
    fail(call, "Lanczos has derivatives in the mapping up to order ", kHighestLanczosOrder);
}

/// What antialiasing would widen the filter by, if the mapping is known here, and else the limit.
double WarpSetup::greatest_stretch() const {
  const int rank = geometry_.rank(), unused = Stretch::kRank - rank;
  const auto rows = geometry_.affine_rows();
  double greatest = rows.empty() ? most_stretch(rank) : 1;
  for (std::size_t first = 0; first + rank <= rows.size(); first += geometry_.rows_per_matrix()) {
    Stretch::Matrix jacobian = {};
    for (int a = 0; a < rank; ++a)
      std::copy_n(rows[first + a] + 1, Stretch::kRank, jacobian[unused + a]);
    greatest = std::max(greatest, Stretch(jacobian, 1).greatest);
  }
  return greatest;
}

void WarpSetup::check_footprint() const {
  const std::string_view call = executor_.call();
  const int rank = geometry_.rank();
  if (rank > kMaxFootprintRank || rank != geometry_.point_rank() ||
      options_.boundary == Boundary::kLoop) {
    fail(call, "antialias takes up to ", kMaxFootprintRank,
         " warped axes, and as many of the output, ", "unless the matrix is diagonal");
  }
  if (greatest_stretch() > most_stretch(rank) * (1 + 0x1p-20)) {
    fail(call, "antialias can shrink by up to ", most_stretch(rank),
         " here, but the matrix shrinks by more; resize first");
  }
}

Filling WarpSetup::filling() const {
  if (!options_.fills) return {options_.fill};
  return {0, geometry_.spread_over_images("fill", *options_.fills)};
}

AxisChunks WarpSetup::reads(DType precision) const {
  const double stretch = options_.antialias ? greatest_stretch() * std::sqrt(geometry_.rank()) : 1;
  const Boundary boundary = options_.boundary;
  return geometry_.reads(
      stretch * basis_.taps / 2 + (is_filtered_ ? prefilter_reach(options_.degree, precision) : 0),
      {edge_of(options_), boundary == Boundary::kFill || boundary == Boundary::kPixelFill,
       boundary == Boundary::kLoop});
}

template <typename View>
View WarpSetup::cropped(const View& input, DType result, Dims& origin) {
  origin = Dims::filled(input.rank(), 0);
  if (!is_filtered_) return input;
  const DType precision = precision_of(input.dtype, result);
  AxisChunks runs = steps_ ? AxisChunks{} : reads(precision);
  for (int axis = 0; steps_ && axis < input.rank(); ++axis)
    runs.push_back(AxisChunk::of_run(0, input.shape[axis]));
  for (int k = 0; steps_ && k < steps_->steps.size(); ++k) {
    auto& [axis, rule, table, table_id] = steps_->steps[k];
    runs[axis] =
        read_by(rule, 0, rule.outputs, precision, options_.boundary == Boundary::kPixelFill)
            .as_one_run(rule.inputs);
    rule = runs[axis].apply_to(rule, 0, rule.outputs);
  }
  View part = input;
  bool meets_an_edge = steps_.has_value();
  for (int a = 0; a < input.rank(); ++a) {
    const int axis = int(geometry_.input_order()[a]);
    const AxisChunk run = runs[axis] = runs[axis].as_one_run(input.shape[axis]);
    part = narrow(part, axis, origin[axis] = run.begin, run.size());
    meets_an_edge |=
        a >= input.rank() - geometry_.rank() && (run.begin == 0 || run.end == input.shape[axis]);
  }
  geometry_.narrow_to(runs);
  // These edges would pad the samples for nothing.
  if (!meets_an_edge &&
      (basis_.boundary == Boundary::kClamp || basis_.boundary == Boundary::kConstant))
    basis_.boundary = options_.boundary = Boundary::kMirror;
  return part;
}
template ArrayView WarpSetup::cropped(const ArrayView&, DType, Dims&);
template MutableArrayView WarpSetup::cropped(const MutableArrayView&, DType, Dims&);

void WarpSetup::resample_steps(const ArrayView& from, const MutableArrayView& to, const Fill& fill,
                               bool is_transposed) const {
  const FlippedSteps all = steps_.value_or(FlippedSteps{});
  const Input input = executor_.input(from, from.dtype, !may_overlap(from, to));
  const Staging staging(executor_, to, to.dtype, true);
  ResamplePart part{is_transposed ? all.unflipped(input.view) : input.view,
                    is_transposed ? staging.view() : all.unflipped(staging.view()), all.steps};
  const Word16 fill_word{fill_bits(fill, to.dtype), 0};
  bool copies = from.dtype == to.dtype && !is_transposed;
  for (auto& [axis, rule, table, table_id] : part.steps) {
    copies &= rule.shape == TapRule::kNearest;
    if (options_.boundary == Boundary::kPixelFill) {
      const std::int64_t length = rule.outputs, first = keep_outputs_on_pixels(rule, basis_.slack),
                         end = first + rule.outputs;
      if (is_transposed) {
        part.input = narrow(part.input, axis, first, rule.outputs);
      } else {
        knotwork::fill(executor_, narrow(part.output, axis, 0, first), fill_word);
        knotwork::fill(executor_, narrow(part.output, axis, end, length - end), fill_word);
        part.output = narrow(part.output, axis, first, rule.outputs);
      }
    }
    rule.is_transposed = is_transposed;
  }
  if (part.input.size() == 0 || part.output.size() == 0) {
    fill_with_zeros(executor_, part.output);
  } else if (options_.labels) {
    resample_labels(executor_, part, fill);
  } else if (is_filtered_) {
    resample_values(executor_, part.input, part.output, part.steps, {fill, copies});
  } else {
    resample(executor_, part.input, part.output, part.steps, {fill, copies});
  }
  staging.deliver();
}

bool WarpSetup::suits_as_output(const ArrayView& ordered) const {
  return geometry_.can_flatten(ordered) && (!geometry_.needs_dense_points() || is_dense(ordered));
}

Dims WarpSetup::order_like(const ArrayView& output) const {
  const bool is_channels_last = output.shape[1] > 1 && output.strides[1] == 1;
  Dims order = is_channels_last ? Dims{0} : Dims{0, 1};
  for (int a = 0; a < geometry_.rank(); ++a) order.push_back(2 + a);
  if (is_channels_last) order.push_back(1);
  return order;
}

double WarpSetup::amplification() const {
  return is_filtered_ ? std::pow(uniform_amplification(options_.degree), geometry_.rank()) : 1;
}

Prefilter WarpSetup::prefilter(DType dtype, double fill) const {
  Prefilter filter{options_.degree, edge_of(options_), {}, dtype, fill};
  for (int a = 0; a < geometry_.rank(); ++a) filter.axes.push_back(2 + a);
  return filter;
}

Input WarpSetup::flattened_fills(const Filling& filling, const Dims& shape, DType dtype) const {
  if (!filling.each) return {};
  Dims images = shape;
  for (int a = shape.size() - geometry_.rank(); a < shape.size(); ++a)
    images[int(geometry_.input_order()[a])] = 1;
  const ArrayView ordered = permute(broadcast(*filling.each, images), geometry_.input_order());
  const Input placed = executor_.input(ordered, dtype, geometry_.can_flatten(ordered));
  return {placed.memory, geometry_.flattened(placed.view)};
}

Input WarpSetup::coefficients(const ArrayView& input, Prefilter filter, const Input& fills,
                              const Dims& order) const {
  const ArrayView ordered = permute(input, geometry_.input_order());
  const Input given = executor_.input(ordered, input.dtype, geometry_.can_flatten(ordered));
  const ArrayView flat = geometry_.flattened(given.view);
  if (!is_filtered_) return {given.memory, flat};
  if (fills.view.data) filter.fills = &fills.view;
  const Scratch filtered = filter.apply(executor_, flat, order);
  return {filtered.memory, filtered.view};
}

void WarpSetup::describe(WarpProblem& problem, const ArrayView& source,
                         const MutableArrayView& output, DType dtype,
                         const ArrayView* slopes) const {
  const int margin = is_filtered_ ? prefilter(dtype, 0).margin() : 0;
  problem.basis = basis_;
  problem.rank = geometry_.rank();
  problem.is_double = dtype == kFloat64;
  problem.antialias = options_.antialias, problem.labels = options_.labels;
  describe_fill(problem, 0, {});
  problem.gain = problem.damping = 1;
  problem.batches = output.shape[0], problem.channels = output.shape[1];
  problem.input = images_of(source), problem.output = images_of(output);
  geometry_.describe(problem, output, slopes);
  for (int a = 0; a < problem.rank; ++a) {
    const std::int64_t length = source.shape[2 + a];
    WarpScale<double> scale = geometry_.scale(a);
    const int reach = options_.degree / 2;
    scale.low = reach - margin, scale.high = double(length - 1 - reach - margin);
    problem.axes[a] = {
        {length, edge_of(options_)},
        margin,
        options_.nu.empty() ? 0 : std::min(options_.nu[geometry_.reordered(a)], kMaxWarpTaps),
        length > 1 ? source.strides[2 + a] : 0,
        {float(scale.factor), float(scale.shift), float(scale.low), float(scale.high),
         float(scale.origin)},
        scale};
  }
}

void WarpSetup::describe_fill(WarpProblem& problem, const Fill& one, const Input& each) {
  problem.fill = one.real();
  problem.fill_bits = problem.labels && one != 0 ? fill_bits(one, problem.output.dtype) : 0;
  problem.fills = each.view.data ? images_of(each.view) : WarpImages<const void>{};
}

}  // namespace knotwork
