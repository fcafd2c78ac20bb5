#include "knotwork/plan.h"

#include "api/checks.h"
#include "api/copy.h"
#include "api/fit_checks.h"
#include "api/splat.h"
#include "api/spline_table.h"

namespace knotwork {

namespace {

constexpr std::string_view kPlan = "Plan";

Device device_of(const Points& points) {
  for (const ArrayView& array : detail::PointsAccess::arrays(points)) {
    if (array.device.is_cuda()) return array.device;
  }
  return Device::cpu();
}

/// As many points as have their results in the cache, unless the table is too large to read again
/// for each window.
std::int64_t choose_window(Device device, const SplineSpace& space) {
  const std::int64_t cached = cached_points(device);
  return element_count(space.extents(Given::kCoefficients)) <= 2 * cached ? cached
                                                                          : std::int64_t{1} << 31;
}

}  // namespace

struct Plan::State {
  std::shared_ptr<const SplineGrid> grid;
  std::shared_ptr<Storage> storage;
  /// Of the points.
  Dims shape;
  /// The arrays of a `PlannedPoints`.
  MutableArrayView order, cells, weights;
  std::int64_t window;

  State(Queue& queue, std::shared_ptr<const SplineSpace> on_host, const Dims& point_shape,
        std::int64_t window_points)
      : grid(std::make_shared<SplineGrid>(queue, std::move(on_host))),
        storage(queue.new_storage()),
        shape(point_shape),
        window(window_points) {
    constexpr std::int64_t kWidestVector = 8;
    const std::int64_t pitch = ceil_div(points(), kWidestVector) * kWidestVector;
    std::int64_t rows = 0;
    for (const SplineAxis& axis : space().axes) rows += PlannedPoints::rows(axis.degree() + 1);
    storage->share(grid->storage);
    order = storage->allocate({points()}, kInt32);
    cells = storage->allocate({space().rank(), pitch}, kInt32);
    weights = storage->allocate({rows, pitch}, kFloat64);
  }

  const SplineSpace& space() const { return *grid->space; }
  std::int64_t points() const { return element_count(shape); }
  PlannedPoints planned() const {
    return {static_cast<int*>(order.data), static_cast<int*>(cells.data),
            static_cast<double*>(weights.data), cells.shape[1], window};
  }

  void locate(const Queue& queue, const Query& query) const {
    PlanProblem problem{};
    problem.rank = space().rank();
    problem.pitch = cells.shape[1];
    std::vector<Input> copies;
    for (int a = 0; a < problem.rank; ++a) {
      problem.axes[a] = grid->sample_axis(a, 0);
      problem.axes[a].coordinates = make_column(queue, query, a, grid->axes[a].epoch, copies);
    }
    for (std::int64_t& first = problem.first; first < points(); first += window) {
      problem.points = std::min(window, points() - first);
      problem.slots = std::min(window, problem.pitch - first);
      problem.order = static_cast<int*>(order.data) + first;
      problem.cells = static_cast<int*>(cells.data) + first;
      problem.weights = static_cast<double*>(weights.data) + first;
      queue.run(problem);
    }
  }

  /// Calls `work(queue, state)`, with a copy on the host if the strategy is the reference.
  template <typename Work>
  void run(const Context& context, Work work) const {
    Queue queue(kPlan, order.device, context);
    queue.use(storage);
    if (!queue.wants_reference() || !order.device.is_cuda()) return work(queue, *this);
    Queue host(kPlan, Device::cpu(), context);
    const State twin(host, grid->space, shape, window);
    for (const auto array : {&State::order, &State::cells, &State::weights})
      copy(this->*array, twin.*array, context);
    work(host, twin);
  }

  /// A point that has no value is marked by a cell past the last, on the first axis.
  void check_have_values(const Queue& queue, DType result) const {
    const ArrayView marks = narrow(select(cells, 0, 0), 0, 0, points());
    const auto stray = find_outside(marks, 0, space().axes[0].cells() - 1, false, queue.context());
    if (!stray) return;
    const double point = to_vector(select(order, 0, stray->index[0]), queue.context())[0];
    space().ask_for_fill(join("the point at index ", unravel(std::int64_t(point), shape)), result);
  }

  /// The values keep the order of their axes, so that many fields need no transposing.
  void apply(const Queue& queue, const ArrayView& values, const FitChecks& checks,
             const MutableArrayView& out) const {
    const int first = space().first_axis(values.rank()), rank = space().rank();
    const DType dtype = queue.wants_reference() ? reference_dtype(checks.dtype()) : checks.dtype();
    Input table{nullptr, space().ascending(values, first)};
    if (space().needs_fit()) {
      Dims fitted_shape = values.shape;
      std::ranges::copy(space().extents(Given::kCoefficients), fitted_shape.begin() + first);
      const Scratch fitted = queue.scratch(fitted_shape, dtype);
      grid->fit(queue, table.view, fitted.view, first);
      checks.check_fitted(fitted.view);
      table = {fitted.memory, fitted.view};
    } else {
      table = queue.input(table.view, dtype);
    }
    const ArrayView coefficients = space().grid_first(table.view);
    SampleProblem problem;
    problem.planned = planned();
    grid->describe(problem, coefficients.strides, Orders::filled(rank, 0));
    const Query query(shape, rank);
    sample(queue, problem,
           {query, coefficients, trailing_axes(coefficients, rank), first, out, nullptr,
            space().options.fill});
  }

  void transpose(const Queue& queue, const ArrayView& cotangent,
                 const MutableArrayView& out) const {
    const int first = space().first_axis(out.rank());
    const ArrayView by_point = rotate_axes(cotangent, 0, first, first + shape.size());
    const Input given = queue.input(by_point, widened(cotangent.dtype), is_dense(by_point));
    Scratch sums = queue.scratch(
        concat(space().extents(Given::kCoefficients), trailing_axes(by_point, shape.size()).shape),
        given.view.dtype);
    SplatProblem problem{};
    problem.cotangent = static_cast<const double*>(given.view.data);
    problem.coefficients = static_cast<double*>(sums.view.data);
    problem.channels = as_reals(by_point).size() / points();
    for (const SplineAxis& axis : space().axes) problem.add_axis(axis.cells(), axis.degree() + 1);
    fill_with_zeros(queue, sums.view);
    for (std::int64_t slot = 0; slot < points(); slot += window) {
      problem.planned = planned().from(slot);
      problem.points = std::min(window, points() - slot);
      splat(queue, problem);
    }
    copy(grid->fit_transposed(queue, std::move(sums)).view, space().to_kernel_order(out),
         queue.context());
  }
};

Plan::Plan(const Grid& grid, const Points& points, const InterpolatorOptions& options,
           const Context& context) {
  constexpr std::int64_t kMostPoints = (std::int64_t{1} << 31) - 64;
  Queue queue(kPlan, device_of(points), context);
  const auto space = std::make_shared<SplineSpace>(queue, grid, options, KnotRule::kFitted);
  if (space->has_pchip()) fail(kPlan, "pchip is not linear in the values, so it cannot be planned");
  space->check_node_counts();
  element_count(space->extents(Given::kCoefficients));  // throws if no values could match
  const Query query(kPlan, points, space->rank(), queue.device(), space->rank() == 1);
  const std::int64_t count = element_count(query.shape());
  if (count > kMostPoints) fail(kPlan, "a plan has at most ", kMostPoints, " points, not ", count);
  space->check_inside(query, context);
  space->factorise(true);
  state_ =
      std::make_shared<State>(queue, space, query.shape(), choose_window(queue.device(), *space));
  if (count > 0) state_->locate(queue, query);
}

void Plan::operator()(const ArrayView& values, const MutableArrayView& out,
                      const Context& context) const {
  check_device(kPlan, "values", values.device, device());
  state_->space().check_array(values, Given::kValues);
  check_output(kPlan, "out", out, result_shape(values.shape), result_dtype(values.dtype), device());
  const FitChecks checks(state_->space(), values, context);
  if (out.size() == 0) return;
  state_->run(context, [&](const Queue& queue, const State& state) {
    if (state.space().lacks_fill(out.dtype)) state.check_have_values(queue, out.dtype);
    state.apply(queue, values, checks, out);
  });
}

Dims Plan::result_shape(const Dims& values_shape) const {
  const SplineSpace& space = state_->space();
  space.check_shape(values_shape, Given::kValues);
  const int first = space.first_axis(values_shape.size());
  return concat(concat(values_shape.slice(0, first), state_->shape),
                values_shape.slice(first + space.rank(), values_shape.size()));
}

DType Plan::result_dtype(DType values_dtype) const {
  return state_->space().table_dtype(values_dtype);
}

void Plan::adjoint(const ArrayView& cotangent, const MutableArrayView& out,
                   const Context& context) const {
  if (state_->space().options.skipna)
    fail(kPlan, "skipna is not linear in the values, so it has no adjoint");
  check_device(kPlan, "the cotangent", cotangent.device, device());
  check_number(kPlan, "the cotangent", cotangent.dtype);
  check_output(kPlan, "out", out, adjoint_shape(cotangent.shape), working_dtype(cotangent.dtype),
               device());
  if (cotangent.size() == 0) return fill_with_zeros(Queue(kPlan, device(), context), out);
  state_->run(context, [&](const Queue& queue, const State& state) {
    state.transpose(queue, cotangent, out);
  });
}

Dims Plan::adjoint_shape(const Dims& cotangent_shape) const {
  const SplineSpace& space = state_->space();
  const Dims& points = state_->shape;
  const int first = space.first_axis(cotangent_shape.size() - points.size() + space.rank()),
            last = first + points.size();
  if (first < 0 || last > cotangent_shape.size() || cotangent_shape.slice(first, last) != points) {
    fail(kPlan, "the cotangent must have the points' shape ", points,
         " in place of the grid, which starts at axis ", space.options.axis, ", but has shape ",
         cotangent_shape);
  }
  return concat(concat(cotangent_shape.slice(0, first), space.extents(Given::kValues)),
                cotangent_shape.slice(last, cotangent_shape.size()));
}

Device Plan::device() const { return state_->order.device; }

}  // namespace knotwork
