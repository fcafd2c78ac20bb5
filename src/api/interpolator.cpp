#include "knotwork/interpolator.h"

#include <cfloat>

#include "api/checks.h"
#include "api/packed_cubic.h"
#include "api/sample.h"
#include "api/spline_grid.h"

namespace knotwork {

namespace {

constexpr std::string_view kCall = "Interpolator";

enum class Given : std::uint8_t { kValues, kCoefficients };

/// Floats keep their dtype and halves widen. Integers take the smallest float that holds them.
DType working_dtype(DType dtype) {
  if (dtype.is_complex() || dtype == kFloat32) return dtype;
  return dtype.bytes <= 2 ? kFloat32 : kFloat64;
}

DType widened(DType dtype) { return dtype.is_complex() ? kComplex128 : kFloat64; }

void check_shape(const SplineSpace& space, const ArrayView& array, Given given) {
  const char* what = given == Given::kValues ? "values" : "coefficients";
  check_number(kCall, what, array.dtype);
  Dims expected;
  for (const SplineAxis& axis : space.axes) {
    expected.push_back(given == Given::kValues ? axis.node_count() : axis.coefficient_count());
  }
  const int first = space.first_axis(array.rank());
  if (first < 0 || first >= std::max(array.rank(), 1)) {
    fail(kCall, "axis ", space.options.axis, " is out of range for an array of shape ",
         array.shape);
  }
  const int last = first + space.rank();
  if (last > array.rank() || array.shape.slice(first, last) != expected) {
    fail(kCall, "this grid needs ", what, " of shape ", expected, " from axis ", first,
         " on, but their shape is ", array.shape);
  }
}

std::shared_ptr<const SplineGrid> make_grid(Queue& queue, const Grid& grid, const ArrayView& array,
                                            Given given, InterpolatorOptions options) {
  const auto space = std::make_shared<SplineSpace>(queue, grid, std::move(options));
  check_shape(*space, array, given);  // first, since a mistyped count could take long to factorise
  space->factorise(kCall);
  return std::make_shared<SplineGrid>(queue, space);
}

void check_can_fit(const SplineSpace& space, const ArrayView& values, const Context& context) {
  for (int a = 0; a < space.rank(); ++a) {
    const SplineAxis& axis = space.axes[a];
    if (const int least = axis.least_nodes(space.options.ends[a]); axis.node_count() < least) {
      fail(kCall, "grid axis ", a, ": a spline of degree ", axis.degree(),
           " with these ends needs ", least, " nodes, but this has ", axis.node_count());
    }
  }
  if (!space.options.check || !values.dtype.is_inexact()) return;
  if (const auto stray = find_outside(as_reals(values), -DBL_MAX, DBL_MAX, true, context)) {
    fail(kCall, "a spline fit needs finite values, but the one at index ",
         stray->index.slice(0, values.rank()), " is ", stray->value,
         "; fill it in first, or use the linear method");
  }
}

void check_inside(const SplineSpace& space, const std::vector<detail::Axis>& axes,
                  const Query& query, const Context& context) {
  for (int a = 0; a < space.rank(); ++a) {
    if (axes[a].outside != Outside::kError) continue;
    if (const auto stray =
            find_outside(query.coordinates(a), axes[a].low, axes[a].high, false, context)) {
      fail(kCall, "the point at index ", stray->index, " is outside the grid: its coordinate ", a,
           " is ", stray->value, ", not in [", axes[a].first, ", ", axes[a].last, "]");
    }
  }
}

}  // namespace

struct Interpolator::State {
  std::shared_ptr<const SplineGrid> grid;
  std::shared_ptr<Storage> storage;
  /// In kernel order.
  ArrayView coefficients;
  bool is_borrowed = false;
  PackedCubic packed;

  State(Queue& queue, std::shared_ptr<const SplineGrid> shared_grid)
      : grid(std::move(shared_grid)), storage(queue.new_storage()) {
    storage->share(grid->storage);
  }

  const SplineSpace& space() const { return *grid->space; }
  int leading_axes() const { return space().first_axis(coefficients.rank()); }

  /// `lender` is null, or the options under which the array may be borrowed.
  static std::shared_ptr<const State> make(Queue& queue, std::shared_ptr<const SplineGrid> grid,
                                           const ArrayView& array, Given given,
                                           const InterpolatorOptions* lender) {
    const SplineSpace& space = *grid->space;
    const bool fits = given == Given::kValues && space.needs_fit();
    if (fits) check_can_fit(space, array, queue.context());

    auto state = std::make_shared<State>(queue, std::move(grid));
    const ArrayView ordered = space.to_kernel_order(array);
    const DType dtype = working_dtype(array.dtype);
    if (fits) {
      state->fit(queue, ordered, dtype);
    } else if (lender && !lender->copy && dtype == array.dtype) {
      state->storage->borrow(lender->owner);
      state->coefficients = ordered;
      state->is_borrowed = true;
    } else {
      state->store(queue, ordered, dtype);
    }
    return state;
  }

  void store(const Queue& queue, const ArrayView& source, DType dtype) {
    const MutableArrayView own = storage->allocate(source.shape, dtype);
    copy(source, own, queue.context());
    coefficients = own;
  }

  void fit(const Queue& queue, const ArrayView& values, DType dtype) {
    Dims shape = values.shape;
    for (int a = 0; a < space().rank(); ++a) shape[a] = space().axes[a].coefficient_count();
    if (queue.wants_reference()) {
      Queue host(kCall, Device::cpu(), queue.context());
      const Scratch exact = host.scratch(shape, widened(dtype));
      SplineGrid(host, grid->space).fit(host, values, exact.view);
      store(queue, exact.view, dtype);
    } else {
      const MutableArrayView own = storage->allocate(shape, dtype);
      grid->fit(queue, values, own);
      coefficients = own;
    }
  }

  std::shared_ptr<const State> copy_to(Device device, DType dtype, const Context& context) const {
    Queue source(kCall, coefficients.device, context), queue(kCall, device, context);
    source.use(storage);
    auto state = std::make_shared<State>(queue, std::make_shared<SplineGrid>(queue, grid->space));
    state->store(queue, coefficients, dtype);
    return state;
  }

  Query query(const Points& points) const {
    return {kCall, points, space().rank(), coefficients.device, space().rank() == 1};
  }

  SampleRequest request(const Query& query, const MutableArrayView& value,
                        const MutableArrayView* gradient) const {
    return {query,          coefficients, trailing_axes(coefficients, space().rank()),
            leading_axes(), value,        gradient};
  }

  void evaluate(const Points& points, const Orders& nu, const MutableArrayView& value,
                const MutableArrayView* gradient, const Context& context) const {
    const Query checked = query(points);
    check_orders(kCall, nu, space().rank());
    SampleRequest own = request(checked, value, gradient);
    check_outputs(kCall, own, coefficients.device);
    check_inside(space(), grid->axes, checked, context);
    if (context.strategy == "reference") {
      const auto twin = copy_to(Device::cpu(), widened(coefficients.dtype), context);
      SampleRequest exact = twin->request(checked, value, gradient);
      twin->run(exact, nu, context);
    } else {
      run(own, nu, context);
    }
  }

  void run(SampleRequest& request, const Orders& nu, const Context& context) const {
    Queue queue(kCall, coefficients.device, context);
    queue.use(storage);
    SampleProblem problem;
    problem.basis = Basis::kBSpline;
    problem.rank = space().rank();
    problem.fill = space().options.fill;
    for (int a = 0; a < problem.rank; ++a) {
      const int taps = space().axes[a].degree() + 1;
      const std::int64_t stride = coefficients.strides[a];
      problem.axes[a] = {grid->axes[a], {}, stride, stride, taps, std::min(nu[a], taps), false};
    }
    if (!is_borrowed && !queue.wants_reference()) {
      const std::int64_t points = element_count(request.query.shape());
      if (const void* first = packed.apply(queue, coefficients, points, problem))
        request.components.data = first;
    }
    sample(queue, problem, request);
  }
};

Interpolator::Interpolator(const Grid& grid, const ArrayView& values,
                           const InterpolatorOptions& options, const Context& context) {
  Queue queue(kCall, values.device, context);
  state_ = State::make(queue, make_grid(queue, grid, values, Given::kValues, options), values,
                       Given::kValues, &options);
}

Interpolator Interpolator::from_coefficients(const Grid& grid, const ArrayView& coefficients,
                                             const InterpolatorOptions& options,
                                             const Context& context) {
  Queue queue(kCall, coefficients.device, context);
  return Interpolator(
      State::make(queue, make_grid(queue, grid, coefficients, Given::kCoefficients, options),
                  coefficients, Given::kCoefficients, &options));
}

Interpolator Interpolator::with_values(const ArrayView& values, const Context& context) const {
  check_device(kCall, "values", values.device, device());
  check_shape(state_->space(), values, Given::kValues);
  Queue queue(kCall, device(), context);
  queue.use(state_->grid->storage);
  return Interpolator(State::make(queue, state_->grid, values, Given::kValues, nullptr));
}

Interpolator Interpolator::to(Device target, const Context& context) const {
  if (target.is_cuda() && device().is_cuda() && target != device()) {
    return to(Device::cpu(), context).to(target);
  }
  return Interpolator(state_->copy_to(target, dtype(), context));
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

Dims Interpolator::result_shape(const Points& points) const {
  const Dims& shape = state_->coefficients.shape;
  return state_->query(points).result_shape(shape.slice(rank(), shape.size()),
                                            state_->leading_axes());
}

int Interpolator::rank() const { return state_->space().rank(); }
DType Interpolator::dtype() const { return state_->coefficients.dtype; }
Device Interpolator::device() const { return state_->coefficients.device; }

Dims Interpolator::coefficient_shape() const {
  return state_->space().to_given_order(state_->coefficients).shape;
}

void Interpolator::copy_coefficients(const MutableArrayView& out, const Context& context) const {
  Queue queue(kCall, device(), context);
  queue.use(state_->storage);
  copy(state_->space().to_given_order(state_->coefficients), out, context);
}

Interpolator::Loan Interpolator::lend(const Request& request, const Context& context) const {
  constexpr std::string_view kView = "Interpolator::view";
  if (request.dtype != dtype() || request.rank != rank()) {
    fail(kView, "asked for ", request.dtype, " and rank ", request.rank, ", but this has ", dtype(),
         " and rank ", rank());
  }
  for (int a = 0; a < rank(); ++a) {
    if (const int degree = state_->space().axes[a].degree(); degree != request.degree) {
      fail(kView, "asked for degree ", request.degree, ", but axis ", a, " has degree ", degree);
    }
  }
  const ArrayView components = trailing_axes(state_->coefficients, rank());
  if (request.component == kScalar && components.size() != 1) {
    fail(kView, "the values have shape ", components.shape, " at each node; use component_view");
  }
  const std::int64_t component = request.component == kScalar ? 0 : request.component;
  if (component < 0 || component >= components.size()) {
    fail(kView, "component ", component, " is not among the ", components.size(), " at each node");
  }
  Queue(kView, device(), context).lend(state_->storage);
  const auto offset = LoopNest<1>(components.shape, components.strides).offsets(component).of[0];
  return {state_->grid->axes.data(), state_->coefficients.strides.begin(),
          advance(components.data, dtype(), offset), state_->space().options.fill};
}

}  // namespace knotwork
