#include "knotwork/interpolator.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/interpolator/change_of_basis.h"
#include "api/interpolator/integral.h"
#include "api/interpolator/inverse.h"
#include "api/interpolator/on_grid.h"
#include "knotwork/runtime.h"
#include "knotwork/table_file.h"

namespace knotwork {

struct Interpolator::State : CoefficientTable {
  using CoefficientTable::CoefficientTable;
};

namespace {

constexpr std::string_view kInterpolator = "Interpolator";

/// Some uniform axes store all their nodes, so a mistyped count could take all memory. This refuses
/// one before the axes are built.
void check_counts(std::string_view call, const Grid& grid, const Dims& shape) {
  std::int64_t longest = 1 << 20;
  for (const std::int64_t extent : shape) longest = std::max(longest, extent);
  for (const auto& axis : grid) {
    const auto* uniform = std::get_if<Uniform>(&axis);
    if (uniform && uniform->count > longest + 1 && uniform->count <= INT32_MAX) {
      fail(call, "an axis of ", uniform->count, " nodes needs as many values, but their shape is ",
           shape);
    }
  }
}

template <typename State>
std::shared_ptr<State> make(const Grid& grid, const ArrayView& array, Given given, KnotRule rule,
                            const InterpolatorOptions& options, const Context& context) {
  Executor executor(options.like_scipy ? "RegularGridInterpolator" : kInterpolator, array.device,
                    context);
  check_counts(executor.call(), grid, array.shape);
  const auto spec = std::make_shared<GridSpec>(executor, grid, options, rule);
  spec->check_array(array, given);  // first, since a mistyped count could take long to factorise
  spec->factorise();
  return std::make_shared<State>(executor, std::make_shared<DeviceGrid>(executor, spec), array,
                                 given, &options);
}

const SplineAxis& axis_of(const GridSpec& spec, int axis) {
  if (axis < 0 || axis >= spec.rank())
    fail(spec.call, "an axis of the grid is 0 to ", spec.rank() - 1, ", but this is ", axis);
  return spec.axes[axis];
}

}  // namespace

std::vector<double> Uniform::nodes() const {
  return SplineAxis(*this, {.degree = 1}, "Uniform").given_nodes();
}

Interpolator::Interpolator(const Grid& grid, const ArrayView& values,
                           const InterpolatorOptions& options, const Context& context)
    : state_(make<State>(grid, values, Given::kValues, KnotRule::kFitted, options, context)) {}

Interpolator Interpolator::from_coefficients(const Grid& grid, const ArrayView& coefficients,
                                             const InterpolatorOptions& options,
                                             const Context& context) {
  return from_stored(grid, coefficients, KnotRule::kContinued, options, context);
}

Interpolator Interpolator::from_stored(const Grid& grid, const ArrayView& stored, KnotRule rule,
                                       const InterpolatorOptions& options, const Context& context) {
  return Interpolator(make<State>(grid, stored, Given::kCoefficients, rule, options, context));
}

Interpolator Interpolator::load(const std::filesystem::path& path, Device device,
                                const Context& context) {
  check_usable("load", device);
  const TableFile file = TableFile::read(path);
  const auto state = make<State>(file.grid, file.coefficients, Given::kCoefficients, file.knot_rule,
                                 file.options, {});
  state->dtype = state->spec().table_dtype(file.dtype);
  return device.is_cuda() ? Interpolator(state).to(device, context) : Interpolator(state);
}

Interpolator Interpolator::with_values(const ArrayView& values, const Context& context) const {
  check_device(kInterpolator, "values", values.device, device());
  state_->spec().check_array(values, Given::kValues);
  Executor executor(kInterpolator, device(), context);
  std::shared_ptr<const DeviceGrid> grid = state_->grid;
  if (grid->spec->knot_rule == KnotRule::kContinued && grid->spec->has_two_bases()) {
    const auto spec = std::make_shared<GridSpec>(*grid->spec, KnotRule::kFitted);
    spec->factorise();
    grid = std::make_shared<DeviceGrid>(executor, spec);
  } else {
    executor.use(grid->storage);
  }
  return Interpolator(std::make_shared<State>(executor, grid, values, Given::kValues, nullptr));
}

Interpolator Interpolator::to(Device target, const Context& context) const {
  if (target.is_cuda() && device().is_cuda() && target != device()) {
    return to(Device::cpu(), context).to(target);
  }
  Executor executor(kInterpolator, target, context);
  return Interpolator(std::make_shared<State>(executor, *state_, state_->coefficients.dtype));
}

void Interpolator::operator()(const Points& points, const MutableArrayView& out,
                              const Context& context) const {
  state_->evaluate(points, Orders::filled(rank(), 0), out, nullptr, context);
}

void Interpolator::derivative_at(const Points& points, const Orders& nu,
                                 const MutableArrayView& out, const Context& context) const {
  state_->evaluate(points, nu, out, nullptr, context);
}

void Interpolator::value_and_gradient(const Points& points, const MutableArrayView& value,
                                      const MutableArrayView& gradient,
                                      const Context& context) const {
  state_->evaluate(points, Orders::filled(rank(), 0), value, &gradient, context);
}

void Interpolator::hessian(const Points& points, const MutableArrayView& out,
                           const Context& context) const {
  state_->hessian(points, out, context);
}

Dims Interpolator::result_shape(const Points& points) const { return state_->result_shape(points); }

void Interpolator::on_grid(Targets targets, const MutableArrayView& out,
                           const Context& context) const {
  derivative_on_grid(targets, Orders::filled(rank(), 0), out, context);
}

void Interpolator::derivative_on_grid(Targets targets, const Orders& nu,
                                      const MutableArrayView& out, const Context& context) const {
  check_output(kInterpolator, "out", out, on_grid_shape(targets), dtype(), device());
  evaluate_on_grid(*state_, targets, nu, out, context);
}

Dims Interpolator::on_grid_shape(Targets targets) const {
  const GridSpec& spec = state_->spec();
  return shape_on_grid(spec, spec.to_given_order(state_->coefficients), targets);
}

void Interpolator::integrate(Limits limits, const MutableArrayView& out,
                             const Context& context) const {
  Integral(state_->spec(), limits, {}, context).apply(*state_, out, context);
}

Dims Interpolator::integral_shape(Limits limits) const {
  return shape_of_integral(state_->spec(), limits, stored_shape());
}

Interpolator Interpolator::integrated(Limits limits, const Context& context) const {
  const Integral integral(state_->spec(), limits, {}, context);
  std::vector<int> kept;
  for (int a = 0; a < rank(); ++a) {
    if (!limits[a]) kept.push_back(a);
  }
  if (kept.empty()) fail(kInterpolator, "integrated must keep an axis; call integrate instead");
  Executor executor(kInterpolator, device(), context);
  const Scratch stored =
      executor.scratch(integral_shape(limits), working_dtype(coefficient_dtype()));
  integral.apply(*state_, stored.view, context);
  const std::complex<double> fill = state_->spec().options.fill;
  const auto spec = std::make_shared<GridSpec>(state_->spec(), kept,
                                               fill == 0.0 ? fill : fill * integral.volume());
  spec->factorise();
  return Interpolator(std::make_shared<State>(executor,
                                              std::make_shared<DeviceGrid>(executor, spec),
                                              stored.view, Given::kCoefficients, nullptr));
}

void Interpolator::solve(int axis, const Points& points, const MutableArrayView& out,
                         const Context& context) const {
  solve_along(*state_, axis, points, out, context);
}

std::vector<double> Interpolator::nodes(int axis) const {
  return axis_of(state_->spec(), axis).given_nodes();
}

std::pair<double, double> Interpolator::bounds(int axis) const {
  return axis_of(state_->spec(), axis).bounds();
}

const InterpolatorOptions& Interpolator::options() const { return state_->spec().options; }
int Interpolator::rank() const { return state_->spec().rank(); }
DType Interpolator::dtype() const { return state_->dtype; }
DType Interpolator::coefficient_dtype() const { return state_->coefficients.dtype; }
Device Interpolator::device() const { return state_->coefficients.device; }

Dims Interpolator::coefficient_shape() const {
  const GridSpec& spec = state_->spec();
  Dims shape = stored_shape();
  std::ranges::copy(continued_extents(spec), shape.begin() + state_->leading_axes());
  return shape;
}

void Interpolator::copy_coefficients(const MutableArrayView& out, const Context& context) const {
  const GridSpec& spec = state_->spec();
  if (spec.knot_rule == KnotRule::kContinued || !spec.has_two_bases())
    return copy_stored(out, context);
  check_castable(kInterpolator, "the coefficients", dtype(), out.dtype);
  check_output(kInterpolator, "out", out, coefficient_shape(), out.dtype, out.device);
  Executor executor(kInterpolator, device(), context);
  executor.use(state_->storage);
  check_knots_continue(executor, spec, state_->coefficients);
  continue_knots(executor, spec, state_->coefficients, spec.to_kernel_order(out));
}

void Interpolator::copy_stored(const MutableArrayView& out, const Context& context) const {
  Executor executor(kInterpolator, device(), context);
  executor.use(state_->storage);
  copy(state_->spec().to_given_order(state_->coefficients), out, context);
}

Dims Interpolator::stored_shape() const {
  return state_->spec().to_given_order(state_->coefficients).shape;
}

KnotRule Interpolator::knot_rule() const { return state_->spec().knot_rule; }

const CoefficientTable& coefficients_of(const Interpolator& spline) { return *spline.state_; }

}  // namespace knotwork
