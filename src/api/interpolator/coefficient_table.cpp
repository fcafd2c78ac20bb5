#include "api/interpolator/coefficient_table.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/interpolator/fit_checks.h"
#include "core/dispatch.h"

namespace knotwork {

CoefficientTable::CoefficientTable(Executor& executor,
                                   std::shared_ptr<const DeviceGrid> shared_grid,
                                   const ArrayView& array, Given given,
                                   const InterpolatorOptions* borrow_options)
    : grid(std::move(shared_grid)),
      storage(executor.new_storage()),
      dtype(spec().table_dtype(array.dtype)) {
  storage->share(grid->storage);
  const ArrayView ordered = spec().to_kernel_order(array);
  if (given == Given::kValues) {
    spec().check_node_counts();
    const FitChecks checks(spec(), array, executor.context());
    if (spec().needs_fit()) {
      fit(executor, ordered, checks.dtype());
      checks.check_fitted(coefficients);
      return;
    }
  }
  if (borrow_options && !borrow_options->copy && dtype == array.dtype) {
    storage->borrow(borrow_options->owner);
    coefficients = ordered;
    is_borrowed_ = true;
  } else {
    store(executor, ordered, dtype);
  }
}

CoefficientTable::CoefficientTable(Executor& executor, const CoefficientTable& other, DType stored)
    : grid(std::make_shared<DeviceGrid>(executor, other.grid->spec)),
      storage(executor.new_storage()),
      dtype(other.dtype),
      invalid_points(other.invalid_points) {
  storage->share(grid->storage);
  Executor source(executor.call(), other.coefficients.device, executor.context());
  source.use(other.storage);
  store(executor, other.coefficients, stored);
}

void CoefficientTable::store(const Executor& executor, const ArrayView& source, DType stored) {
  const MutableArrayView own = storage->allocate(source.shape, stored);
  copy(source, own, executor.context());
  coefficients = own;
}

void CoefficientTable::fit(const Executor& executor, const ArrayView& values, DType stored) {
  const Dims shape =
      concat(spec().extents(Given::kCoefficients), trailing_axes(values, spec().rank()).shape);
  if (executor.wants_reference()) {
    Executor host(executor.call(), Device::cpu(), executor.context());
    const Scratch exact = host.scratch(shape, reference_dtype(stored));
    DeviceGrid(host, grid->spec).fit(host, values, exact.view);
    store(executor, exact.view, stored);
  } else {
    const MutableArrayView own = storage->allocate(shape, stored);
    grid->fit(executor, values, own);
    coefficients = own;
  }
}

Query CoefficientTable::query(const Points& points) const {
  return {spec().call, points, spec().rank(), coefficients.device, spec().rank() == 1};
}

Dims CoefficientTable::result_shape(const Points& points) const {
  return query(points).result_shape(trailing_axes(coefficients, spec().rank()).shape,
                                    leading_axes());
}

SampleRequest CoefficientTable::request(const Query& query, const MutableArrayView& value,
                                        const MutableArrayView* gradient) const {
  return {query,
          coefficients,
          trailing_axes(coefficients, spec().rank()),
          leading_axes(),
          value,
          gradient,
          spec().options.fill,
          invalid_points};
}

void CoefficientTable::evaluate(const Points& points, const Orders& nu,
                                const MutableArrayView& value, const MutableArrayView* gradient,
                                const Context& context) const {
  const Query checked = query(points);
  spec().check_derivative(nu);
  serve(request(checked, value, gradient), nu, context);
}

bool CoefficientTable::has_hessian_pass() const {
  const auto is_plain_cubic = [](const SplineAxis& axis) {
    return axis.degree() == 3 && !axis.on_host().is_log;
  };
  return knotwork::has_hessian_pass(spec().rank()) &&
         std::ranges::all_of(spec().axes, is_plain_cubic);
}

void CoefficientTable::hessian(const Points& points, const MutableArrayView& out,
                               const Context& context) const {
  const int rank = spec().rank(), last = out.rank() - 1;
  check_output(spec().call, "out", out, concat(result_shape(points), {rank, rank}), dtype,
               coefficients.device);
  const Executor executor(spec().call, coefficients.device, context);
  const bool is_apart = !query(points).may_overlap(out) && !may_overlap(coefficients, out);
  const Staging staging(executor, out, out.dtype,
                        is_apart && merged_stride(out, last - 1, last + 1));
  MutableArrayView flat = select(staging.view(), last - 1, 0);
  flat.shape[last - 1] *= rank;
  flat_hessian(points, flat, context);
  staging.deliver();
}

void CoefficientTable::flat_hessian(const Points& points, const MutableArrayView& out,
                                    const Context& context) const {
  const int rank = spec().rank();
  if (has_hessian_pass()) {
    const Query checked = query(points);
    SampleRequest all = request(checked, out, nullptr);
    all.is_hessian = true;
    return serve(all, Orders::filled(rank, 0), context);
  }
  const auto entry = [&](int a, int b) { return select(out, out.rank() - 1, a * rank + b); };
  for (int a = 0; a < rank; ++a) {
    for (int b = a; b < rank; ++b) {
      Orders nu = Orders::filled(rank, 0);
      ++nu[a];
      ++nu[b];
      evaluate(points, nu, entry(a, b), nullptr, context);
      if (a != b) copy(entry(a, b), entry(b, a), context);
    }
  }
}

void CoefficientTable::serve(const SampleRequest& own, const Orders& nu,
                             const Context& context) const {
  check_outputs(spec().call, own, coefficients.device);
  if (invalid_points == InvalidPoints::kMarked) {
    spec().check_inside(own.query, context);
    for (int a = 0; a < spec().rank() && spec().lacks_fill(own.value.dtype); ++a)
      spec().check_have_values(a, own.query.coordinates(a), own.value.dtype, context);
  }
  if (context.strategy != "reference") return run(own, nu, context);
  Executor host(spec().call, Device::cpu(), context);
  const CoefficientTable twin(host, *this, reference_dtype(coefficients.dtype));
  SampleRequest same = twin.request(own.query, own.value, own.gradient);
  same.is_hessian = own.is_hessian;
  twin.run(same, nu, context);
}

void CoefficientTable::run(SampleRequest request, const Orders& nu, const Context& context) const {
  Executor executor(spec().call, coefficients.device, context);
  executor.use(storage);
  SampleProblem problem;
  grid->describe(problem, coefficients.strides, nu);
  if ((!is_borrowed_ || serves_one_call) && !executor.wants_reference()) {
    // A copy that no later call will use takes more points to repay.
    const std::int64_t points = element_count(request.query.shape()) / (serves_one_call ? 2 : 1);
    if (const void* first = packed_.apply(executor, coefficients, points, problem))
      request.components.data = first;
  }
  sample(executor, problem, request);
}

}  // namespace knotwork
