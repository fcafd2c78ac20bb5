#include "api/interpolator/device_grid.h"

#include "api/arrays/copy.h"

namespace knotwork {

DeviceGrid::DeviceGrid(Executor& executor, std::shared_ptr<const GridSpec> on_host)
    : spec(std::move(on_host)),
      storage(executor.new_storage()),
      solvers(spec->rank()),
      transposed_solvers(spec->rank()) {
  for (int a = 0; a < spec->rank(); ++a) {
    axes.push_back(
        spec->axes[a].for_kernel([&](const auto& table) { return storage->place(table); }));
    if (const auto& system = spec->systems[a]) solvers[a].emplace(*system, *storage);
    if (const auto& system = spec->transposes[a]) transposed_solvers[a].emplace(*system, *storage);
  }
}

void DeviceGrid::fit(const Executor& executor, const ArrayView& values,
                     const MutableArrayView& coefficients, int first) const {
  Input latest = executor.input(values, coefficients.dtype, is_dense(values));
  int last = spec->rank() - 1;
  while (!spec->axes[last].needs_fit()) --last;
  auto passes_left = std::ranges::count_if(spec->axes, &SplineAxis::needs_fit);
  const bool may_borrow = is_dense(coefficients) && !may_overlap(latest.view, coefficients);
  for (int a = 0; a <= last; ++a) {
    if (!spec->axes[a].needs_fit()) continue;
    const int axis = first + a;
    Dims shape = latest.view.shape;
    const std::int64_t nodes = std::exchange(shape[axis], coefficients.shape[axis]);
    // Every other pass borrows the result's memory, since faulting in new pages costs a CPU about
    // as much as a pass.
    const bool borrows =
        --passes_left % 2 == 0 && may_borrow && element_count(shape) <= coefficients.size();
    const Scratch next = a == last ? Scratch{{}, coefficients}
                         : borrows ? Scratch{{},
                                             {coefficients.data, coefficients.dtype, shape,
                                              dense_strides(shape), coefficients.device}}
                                   : executor.scratch(shape, coefficients.dtype);
    if (const auto& solver = solvers[a]) {
      solver->solve(executor, latest.view, next.view, axis);
    } else {  // a periodic axis gains a last node, which repeats the first
      copy(executor, latest.view, narrow(next.view, axis, 0, nodes));
      copy(executor, select(latest.view, axis, 0), select(next.view, axis, nodes));
    }
    latest = {next.memory, next.view};
  }
}

Scratch DeviceGrid::fit_transposed(const Executor& executor, Scratch coefficients,
                                   int first) const {
  Scratch latest = std::move(coefficients);
  for (int a = first; a < spec->rank(); ++a) {
    if (!spec->axes[a].needs_fit()) continue;
    Dims shape = latest.view.shape;
    shape[a] = spec->axes[a].node_count();
    const Scratch next = executor.scratch(shape, latest.view.dtype);
    fit_transposed_along(executor, a, latest.view, next.view);
    latest = next;
  }
  return latest;
}

void DeviceGrid::fit_transposed_along(const Executor& executor, int a,
                                      const ArrayView& coefficients,
                                      const MutableArrayView& values) const {
  if (const auto& solver = transposed_solvers[a])
    return solver->solve(executor, coefficients, values, a);
  const std::int64_t nodes = values.shape[a];
  copy(executor, narrow(coefficients, a, 0, nodes), values);
  copy(executor, select(coefficients, a, nodes), select(values, a, 0), true);
}

SampleAxis DeviceGrid::sample_axis(int a, std::int64_t stride, int order) const {
  const bool is_pchip = spec->is_pchip(a);
  const int taps = is_pchip ? 1 : spec->axes[a].degree() + 1;
  return {axes[a], {},      stride,
          stride,  taps,    is_pchip || axes[a].is_log ? order : std::min(order, taps),
          false,   is_pchip};
}

void DeviceGrid::describe(SampleProblem& problem, const Dims& strides, const Orders& nu) const {
  problem.basis = Basis::kBSpline;
  problem.rank = spec->rank();
  problem.fill = spec->options.fill.real();
  problem.skips_nan = spec->skips_nan();
  problem.least_weight = spec->options.skipna.value_or(0);
  for (int a = 0; a < problem.rank; ++a) {
    SampleAxis& axis = problem.axes[a] = sample_axis(a, strides[a], nu[a]);
    // If the other axes are cubic, an axis of one node reads it as all four taps, so that the tuned
    // cubic kernels still serve.
    if (spec->axes[a].node_count() == 1 && nu[a] == 0 && !problem.planned.order &&
        spec->common_degree() == 3) {
      axis.taps = 4;
      axis.tap_stride = 0;
    }
  }
}

}  // namespace knotwork
