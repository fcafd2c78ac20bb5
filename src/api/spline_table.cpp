#include "api/spline_table.h"

#include <numeric>

#include "api/fit_checks.h"

namespace knotwork {

SplineTable::SplineTable(Queue& queue, std::shared_ptr<const SplineGrid> shared_grid,
                         const ArrayView& array, Given given, const InterpolatorOptions* lender)
    : grid(std::move(shared_grid)),
      storage(queue.new_storage()),
      dtype(space().table_dtype(array.dtype)) {
  storage->share(grid->storage);
  const ArrayView ordered = space().to_kernel_order(array);
  if (given == Given::kValues) {
    space().check_node_counts();
    const FitChecks checks(space(), array, queue.context());
    if (space().needs_fit()) {
      fit(queue, ordered, checks.dtype());
      checks.check_fitted(coefficients);
      return;
    }
  }
  if (lender && !lender->copy && dtype == array.dtype) {
    storage->borrow(lender->owner);
    coefficients = ordered;
    is_borrowed_ = true;
  } else {
    store(queue, ordered, dtype);
  }
}

SplineTable::SplineTable(Queue& queue, const SplineTable& other, DType stored)
    : grid(std::make_shared<SplineGrid>(queue, other.grid->space)),
      storage(queue.new_storage()),
      dtype(other.dtype),
      strays(other.strays) {
  storage->share(grid->storage);
  Queue source(queue.call(), other.coefficients.device, queue.context());
  source.use(other.storage);
  store(queue, other.coefficients, stored);
}

void SplineTable::store(const Queue& queue, const ArrayView& source, DType stored) {
  const MutableArrayView own = storage->allocate(source.shape, stored);
  copy(source, own, queue.context());
  coefficients = own;
}

void SplineTable::fit(const Queue& queue, const ArrayView& values, DType stored) {
  const Dims shape =
      concat(space().extents(Given::kCoefficients), trailing_axes(values, space().rank()).shape);
  if (queue.wants_reference()) {
    Queue host(queue.call(), Device::cpu(), queue.context());
    const Scratch exact = host.scratch(shape, reference_dtype(stored));
    SplineGrid(host, grid->space).fit(host, values, exact.view);
    store(queue, exact.view, stored);
  } else {
    const MutableArrayView own = storage->allocate(shape, stored);
    grid->fit(queue, values, own);
    coefficients = own;
  }
}

Query SplineTable::query(const Points& points) const {
  return {space().call, points, space().rank(), coefficients.device, space().rank() == 1};
}

SampleRequest SplineTable::request(const Query& query, const MutableArrayView& value,
                                   const MutableArrayView* gradient) const {
  return {query,
          coefficients,
          trailing_axes(coefficients, space().rank()),
          leading_axes(),
          value,
          gradient,
          space().options.fill,
          strays};
}

void SplineTable::check_derivative(const Orders& nu) const {
  constexpr int kMostOnLogAxis = 64;
  check_orders(space().call, nu, space().rank());
  const std::int64_t total = std::accumulate(nu.begin(), nu.end(), std::int64_t{0});
  if (total <= 2) return;
  if (space().skips_nan() || space().has_pchip()) {
    fail(space().call,
         "with pchip or skipna, the orders in nu add up to at most 2, but these give ", total);
  }
  for (int a = 0; a < nu.size(); ++a) {
    if (grid->axes[a].is_log && nu[a] > kMostOnLogAxis) {
      fail(space().call, "the order on a log axis is at most ", kMostOnLogAxis, ", but is ", nu[a]);
    }
  }
}

void SplineTable::evaluate(const Points& points, const Orders& nu, const MutableArrayView& value,
                           const MutableArrayView* gradient, const Context& context) const {
  const Query checked = query(points);
  check_derivative(nu);
  const SampleRequest own = request(checked, value, gradient);
  check_outputs(space().call, own, coefficients.device);
  if (strays == Strays::kMarked) {
    space().check_inside(checked, context);
    for (int a = 0; a < space().rank() && space().lacks_fill(value.dtype); ++a)
      space().check_have_values(a, checked.coordinates(a), value.dtype, context);
  }
  if (context.strategy != "reference") return run(own, nu, context);
  Queue host(space().call, Device::cpu(), context);
  const SplineTable twin(host, *this, reference_dtype(coefficients.dtype));
  twin.run(twin.request(checked, value, gradient), nu, context);
}

void SplineTable::run(SampleRequest request, const Orders& nu, const Context& context) const {
  Queue queue(space().call, coefficients.device, context);
  queue.use(storage);
  SampleProblem problem;
  grid->describe(problem, coefficients.strides, nu);
  if (!is_borrowed_ && !queue.wants_reference()) {
    const std::int64_t points = element_count(request.query.shape());
    if (const void* first = packed_.apply(queue, coefficients, points, problem))
      request.components.data = first;
  }
  sample(queue, problem, request);
}

}  // namespace knotwork
