#include "api/spline_grid.h"

#include "api/copy.h"

namespace knotwork {

SplineGrid::SplineGrid(Queue& queue, std::shared_ptr<const SplineSpace> on_host)
    : space(std::move(on_host)),
      storage(queue.new_storage()),
      solvers(space->rank()),
      transposed_solvers(space->rank()) {
  for (int a = 0; a < space->rank(); ++a) {
    const SplineAxis& axis = space->axes[a];
    axes.push_back(axis.for_kernel(storage->place(axis.knots()), storage->place(axis.buckets())));
    if (const auto& system = space->systems[a]) solvers[a].emplace(*system, *storage);
    if (const auto& system = space->transposes[a]) transposed_solvers[a].emplace(*system, *storage);
  }
}

void SplineGrid::fit(const Queue& queue, const ArrayView& values,
                     const MutableArrayView& coefficients, int first) const {
  Input latest = queue.input(values, coefficients.dtype, is_dense(values));
  int last = space->rank() - 1;
  while (!space->axes[last].needs_fit()) --last;
  for (int a = 0; a <= last; ++a) {
    if (!space->axes[a].needs_fit()) continue;
    const int axis = first + a;
    Dims shape = latest.view.shape;
    const std::int64_t nodes = std::exchange(shape[axis], coefficients.shape[axis]);
    const Scratch next =
        a == last ? Scratch{{}, coefficients} : queue.scratch(shape, coefficients.dtype);
    if (const auto& solver = solvers[a]) {
      solver->solve(queue, latest.view, next.view, axis);
    } else {  // a closing node repeats the first
      copy(queue, latest.view, narrow(next.view, axis, 0, nodes));
      copy(queue, select(latest.view, axis, 0), select(next.view, axis, nodes));
    }
    latest = {next.memory, next.view};
  }
}

Scratch SplineGrid::fit_transposed(const Queue& queue, Scratch coefficients) const {
  Scratch latest = std::move(coefficients);
  for (int a = 0; a < space->rank(); ++a) {
    Dims shape = latest.view.shape;
    const std::int64_t nodes = shape[a] = space->axes[a].node_count();
    if (!space->axes[a].needs_fit()) continue;
    const Scratch next = queue.scratch(shape, latest.view.dtype);
    if (const auto& solver = transposed_solvers[a]) {
      solver->solve(queue, latest.view, next.view, a);
    } else {
      copy(queue, narrow(latest.view, a, 0, nodes), next.view);
      copy(queue, select(latest.view, a, nodes), select(next.view, a, 0), true);
    }
    latest = next;
  }
  return latest;
}

SampleAxis SplineGrid::sample_axis(int a, std::int64_t stride, int order) const {
  const bool is_pchip = space->is_pchip(a);
  const int taps = is_pchip ? 1 : space->axes[a].degree() + 1;
  return {axes[a], {},      stride,
          stride,  taps,    is_pchip || axes[a].is_log ? order : std::min(order, taps),
          false,   is_pchip};
}

void SplineGrid::describe(SampleProblem& problem, const Dims& strides, const Orders& nu) const {
  problem.basis = Basis::kBSpline;
  problem.rank = space->rank();
  problem.fill = space->options.fill.real();
  problem.skips_nan = space->skips_nan();
  problem.least_weight = space->options.skipna.value_or(0);
  for (int a = 0; a < problem.rank; ++a) {
    SampleAxis& axis = problem.axes[a] = sample_axis(a, strides[a], nu[a]);
    // A single node stands for every tap of a tuned kernel that the other axes suit.
    if (space->axes[a].node_count() == 1 && nu[a] == 0 && !problem.planned.order &&
        space->common_degree() == 3) {
      axis.taps = 4;
      axis.tap_stride = 0;
    }
  }
}

}  // namespace knotwork
