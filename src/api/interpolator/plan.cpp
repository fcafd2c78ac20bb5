#include "knotwork/plan.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/interpolator/coefficient_table.h"
#include "api/interpolator/fit_checks.h"
#include "api/sample/splat.h"

namespace knotwork {

namespace {

constexpr std::string_view kPlan = "Plan";

Device device_of(const Points& points) {
  for (const ArrayView& array : detail::PointsAccess::arrays(points)) {
    if (array.device.is_cuda()) return array.device;
  }
  return Device::cpu();
}

/// A plan sorts its points by cell within windows. A window has as many as keep their results in
/// the cache, or all of them if the table is too large to read again for each window.
std::int64_t choose_window(Device device, const GridSpec& spec) {
  const std::int64_t cached = cached_points(device);
  return element_count(spec.extents(Given::kCoefficients)) <= 2 * cached ? cached
                                                                         : std::int64_t{1} << 31;
}

}  // namespace

struct Plan::State {
  std::shared_ptr<const DeviceGrid> grid;
  std::shared_ptr<Storage> storage;
  /// The shape of the points.
  Dims shape;
  /// The arrays of a `PlannedPoints`.
  MutableArrayView order, cells, weights;
  std::int64_t window;

  State(Executor& executor, std::shared_ptr<const GridSpec> on_host, const Dims& point_shape,
        std::int64_t window_points)
      : grid(std::make_shared<DeviceGrid>(executor, std::move(on_host))),
        storage(executor.new_storage()),
        shape(point_shape),
        window(window_points) {
    constexpr std::int64_t kWidestVector = 8;
    const std::int64_t pitch = ceil_div(points(), kWidestVector) * kWidestVector;
    std::int64_t rows = 0;
    for (const SplineAxis& axis : spec().axes) rows += PlannedPoints::rows(axis.degree() + 1);
    storage->share(grid->storage);
    order = storage->allocate({points()}, kInt32);
    cells = storage->allocate({spec().rank(), pitch}, kInt32);
    weights = storage->allocate({rows, pitch}, kFloat64);
  }

  const GridSpec& spec() const { return *grid->spec; }
  std::int64_t points() const { return element_count(shape); }
  PlannedPoints planned() const {
    return {static_cast<int*>(order.data), static_cast<int*>(cells.data),
            static_cast<double*>(weights.data), cells.shape[1], window};
  }

  void locate(const Executor& executor, const Query& query) const {
    PlanProblem problem{};
    problem.rank = spec().rank();
    problem.pitch = cells.shape[1];
    std::vector<Input> copies;
    for (int a = 0; a < problem.rank; ++a) {
      problem.axes[a] = grid->sample_axis(a, 0);
      problem.axes[a].coordinates = make_column(executor, query, a, grid->axes[a].epoch, copies);
    }
    for (std::int64_t& first = problem.first; first < points(); first += window) {
      problem.points = std::min(window, points() - first);
      problem.slots = std::min(window, problem.pitch - first);
      problem.order = static_cast<int*>(order.data) + first;
      problem.cells = static_cast<int*>(cells.data) + first;
      problem.weights = static_cast<double*>(weights.data) + first;
      executor.run(problem);
    }
  }

  /// Calls `work(executor, state)`, with a copy on the host if the strategy is the reference.
  template <typename Work>
  void run(const Context& context, Work work) const {
    Executor executor(kPlan, order.device, context);
    executor.use(storage);
    if (!executor.wants_reference() || !order.device.is_cuda()) return work(executor, *this);
    Executor host(kPlan, Device::cpu(), context);
    const State twin(host, grid->spec, shape, window);
    for (const auto array : {&State::order, &State::cells, &State::weights})
      copy(this->*array, twin.*array, context);
    work(host, twin);
  }

  /// A point that has no value is marked by a cell past the last, on the first axis.
  void check_have_values(const Executor& executor, DType result) const {
    const ArrayView marks = narrow(select(cells, 0, 0), 0, 0, points());
    const auto outlier =
        find_outside(marks, 0, spec().axes[0].cells() - 1, false, executor.context());
    if (!outlier) return;
    const double point = to_vector(select(order, 0, outlier->index[0]), executor.context())[0];
    spec().ask_for_fill(join("the point at index ", unravel(std::int64_t(point), shape)), result);
  }

  /// The values keep the order of their axes, so that many fields need no transposing.
  void apply(const Executor& executor, const ArrayView& values, const FitChecks& checks,
             const MutableArrayView& out) const {
    const int first = spec().first_axis(values.rank()), rank = spec().rank();
    const DType dtype =
        executor.wants_reference() ? reference_dtype(checks.dtype()) : checks.dtype();
    Input table{nullptr, spec().ascending(values, first)};
    if (spec().needs_fit()) {
      Dims fitted_shape = values.shape;
      std::ranges::copy(spec().extents(Given::kCoefficients), fitted_shape.begin() + first);
      const Scratch fitted = executor.scratch(fitted_shape, dtype);
      grid->fit(executor, table.view, fitted.view, first);
      checks.check_fitted(fitted.view);
      table = {fitted.memory, fitted.view};
    } else {
      table = executor.input(table.view, dtype);
    }
    const ArrayView coefficients = spec().grid_first(table.view);
    SampleProblem problem;
    problem.planned = planned();
    grid->describe(problem, coefficients.strides, Orders::filled(rank, 0));
    const Query query(shape, rank);
    sample(executor, problem,
           {query, coefficients, trailing_axes(coefficients, rank), first, out, nullptr,
            spec().options.fill});
  }

  /// The float64 sums of the coefficients whose index on the first axis is in [begin, end).
  Scratch splat_slab(const Executor& executor, const ArrayView& by_point, std::int64_t begin,
                     std::int64_t end) const {
    Dims extents =
        concat(spec().extents(Given::kCoefficients), trailing_axes(by_point, shape.size()).shape);
    extents[0] = end - begin;
    Scratch sums = executor.scratch(extents, widened(by_point.dtype));
    SplatProblem problem{};
    problem.cotangent = by_point.data;
    problem.dtype = real_dtype(by_point.dtype);
    problem.coefficients = static_cast<double*>(sums.view.data);
    problem.slab_begin = int(begin), problem.slab_end = int(end);
    problem.channels = as_reals(by_point).size() / points();
    for (const SplineAxis& axis : spec().axes) problem.add_axis(axis.cells(), axis.degree() + 1);
    fill_with_zeros(executor, sums.view);
    for (std::int64_t slot = 0; slot < points(); slot += window) {
      problem.planned = planned().from(slot);
      problem.points = std::min(window, points() - slot);
      splat(executor, problem);
    }
    return sums;
  }

  /// The sums would take twice a float32 table, so those of a large one are made in slabs.
  void transpose(const Executor& executor, const ArrayView& cotangent,
                 const MutableArrayView& out) const {
    constexpr std::int64_t kLeastSlabBytes = 16 << 20;
    const int first = spec().first_axis(out.rank());
    const ArrayView by_point = rotate_axes(cotangent, 0, first, first + shape.size());
    const DType dtype = working_dtype(cotangent.dtype);
    const Input given =
        executor.input(by_point, dtype, is_dense(by_point) && !may_overlap(cotangent, out));
    const MutableArrayView values = spec().to_kernel_order(out);
    const std::int64_t slices = spec().extents(Given::kCoefficients)[0],
                       slab = kLeastSlabBytes / widened(dtype).bytes + cotangent.size() / 4;
    const auto in_slabs = [&](const ArrayView& whole, int axis, auto work) {
      const std::int64_t length = whole.shape[axis], step = ceil_div(slab, whole.size() / length);
      for (std::int64_t begin = 0; begin < length; begin += step)
        work(begin, std::min(step, length - begin));
    };
    if (out.size() <= slab || executor.wants_reference()) {
      const Scratch whole =
          grid->fit_transposed(executor, splat_slab(executor, given.view, 0, slices));
      return copy(whole.view, values, executor.context());
    }
    // The fit along the first axis joins the slabs, so it comes last.
    const bool is_joined = spec().axes[0].needs_fit();
    const Scratch partial =
        is_joined ? executor.scratch(concat({slices}, trailing_axes(values, 1).shape), dtype)
                  : Scratch{{}, values};
    in_slabs(partial.view, 0, [&](std::int64_t begin, std::int64_t count) {
      const Scratch part =
          grid->fit_transposed(executor, splat_slab(executor, given.view, begin, begin + count), 1);
      copy(part.view, narrow(partial.view, 0, begin, count), executor.context());
    });
    if (!is_joined) return;
    if (values.dtype == dtype && is_dense(values))
      return grid->fit_transposed_along(executor, 0, partial.view, values);
    const MutableArrayView from = with_unit_axis(partial.view, values.rank()),
                           to = with_unit_axis(values, values.rank());
    in_slabs(from, 1, [&](std::int64_t begin, std::int64_t count) {
      const MutableArrayView lines = narrow(to, 1, begin, count);
      const Scratch dense = executor.scratch(lines.shape, dtype);
      grid->fit_transposed_along(
          executor, 0, executor.copy_of(narrow(from, 1, begin, count), dtype).view, dense.view);
      copy(dense.view, lines, executor.context());
    });
  }
};

Plan::Plan(const Grid& grid, const Points& points, const InterpolatorOptions& options,
           const Context& context) {
  constexpr std::int64_t kMostPoints = (std::int64_t{1} << 31) - 64;
  Executor executor(kPlan, device_of(points), context);
  const auto spec = std::make_shared<GridSpec>(executor, grid, options, KnotRule::kFitted);
  if (spec->has_pchip()) fail(kPlan, "pchip is not linear in the values, so it cannot be planned");
  spec->check_node_counts();
  element_count(spec->extents(Given::kCoefficients));  // throws if no values could match
  const Query query(kPlan, points, spec->rank(), executor.device(), spec->rank() == 1);
  const std::int64_t count = element_count(query.shape());
  if (count > kMostPoints) fail(kPlan, "a plan has at most ", kMostPoints, " points, not ", count);
  spec->check_inside(query, context);
  spec->factorise(true);
  state_ = std::make_shared<State>(executor, spec, query.shape(),
                                   choose_window(executor.device(), *spec));
  if (count > 0) state_->locate(executor, query);
}

void Plan::operator()(const ArrayView& values, const MutableArrayView& out,
                      const Context& context) const {
  check_device(kPlan, "values", values.device, device());
  state_->spec().check_array(values, Given::kValues);
  check_output(kPlan, "out", out, result_shape(values.shape), result_dtype(values.dtype), device());
  const FitChecks checks(state_->spec(), values, context);
  if (out.size() == 0) return;
  state_->run(context, [&](const Executor& executor, const State& state) {
    if (state.spec().lacks_fill(out.dtype)) state.check_have_values(executor, out.dtype);
    state.apply(executor, values, checks, out);
  });
}

Dims Plan::result_shape(const Dims& values_shape) const {
  const GridSpec& spec = state_->spec();
  spec.check_shape(values_shape, Given::kValues);
  const int first = spec.first_axis(values_shape.size());
  return concat(concat(values_shape.slice(0, first), state_->shape),
                values_shape.slice(first + spec.rank(), values_shape.size()));
}

DType Plan::result_dtype(DType values_dtype) const {
  return state_->spec().table_dtype(values_dtype);
}

void Plan::adjoint(const ArrayView& cotangent, const MutableArrayView& out,
                   const Context& context) const {
  if (state_->spec().options.skipna)
    fail(kPlan, "skipna is not linear in the values, so it has no adjoint");
  check_device(kPlan, "the cotangent", cotangent.device, device());
  check_number(kPlan, "the cotangent", cotangent.dtype);
  check_output(kPlan, "out", out, adjoint_shape(cotangent.shape), working_dtype(cotangent.dtype),
               device());
  if (cotangent.size() == 0) return fill_with_zeros(Executor(kPlan, device(), context), out);
  state_->run(context, [&](const Executor& executor, const State& state) {
    state.transpose(executor, cotangent, out);
  });
}

Dims Plan::adjoint_shape(const Dims& cotangent_shape) const {
  const GridSpec& spec = state_->spec();
  const Dims& points = state_->shape;
  const int first = spec.first_axis(cotangent_shape.size() - points.size() + spec.rank()),
            last = first + points.size();
  if (first < 0 || last > cotangent_shape.size() || cotangent_shape.slice(first, last) != points) {
    fail(kPlan, "the cotangent must have the points' shape ", points,
         " in place of the grid, which starts at axis ", spec.options.axis, ", but has shape ",
         cotangent_shape);
  }
  return concat(concat(cotangent_shape.slice(0, first), spec.extents(Given::kValues)),
                cotangent_shape.slice(last, cotangent_shape.size()));
}

Device Plan::device() const { return state_->order.device; }

}  // namespace knotwork
