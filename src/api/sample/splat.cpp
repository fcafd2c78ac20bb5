#include "api/sample/splat.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/sample/sample.h"
#include "core/views.h"

namespace knotwork {

namespace {

void splat_by_gathering(const Executor& executor, const SplatProblem& problem) {
  constexpr std::int64_t kLeastChunk = 64;
  std::int64_t cells = 1;
  for (int a = 0; a < problem.rank; ++a) cells *= problem.cells[a];
  const std::int64_t chunk = std::max(kLeastChunk, problem.stencil_size());
  const Scratch starts = executor.scratch({cells + 1}, kInt32);
  const Scratch sums = executor.scratch(
      {problem.points / chunk, problem.stencil_size(), problem.channels}, kFloat64);
  const SplatByGathering steps{problem, static_cast<int*>(starts.view.data), cells,
                               static_cast<double*>(sums.view.data), chunk};
  executor.run(FindCellStarts{steps});
  executor.run(SumChunks{steps});
  executor.run(GatherSplat{steps});
}

/// Plans the points a window at a time, which bounds the memory that their weights take.
void splat_windows(const Executor& executor, PlanProblem plan, SplatProblem problem,
                   std::int64_t points, std::int64_t nodes) {
  // On a GPU each window passes over all the nodes, so it should not be much smaller than they are.
  constexpr std::int64_t kLargestWindow = 1 << 23;
  const std::int64_t passed = executor.device().is_cuda() ? nodes : 0;
  const std::int64_t window =
      std::min(points, std::clamp(passed, cached_points(executor.device()), kLargestWindow));
  const Scratch order = executor.scratch({window}, kInt32);
  const Scratch cells = executor.scratch({plan.rank, window}, kInt32);
  const Scratch weights = executor.scratch({problem.weight_rows(), window}, kFloat64);
  plan.pitch = window;
  plan.order = static_cast<int*>(order.view.data);
  plan.cells = static_cast<int*>(cells.view.data);
  plan.weights = static_cast<double*>(weights.view.data);
  problem.planned = {plan.order, plan.cells, plan.weights, window, window};
  for (std::int64_t left = points; left > 0; left -= plan.points) {
    plan.points = plan.slots = problem.points = std::min(window, left);
    executor.run(plan);
    splat(executor, problem);
    problem.cotangent += plan.points * problem.channels;
    for (int a = 0; a < plan.rank; ++a) {
      Column& column = plan.axes[a].coordinates;
      column.data = advance(column.data, column.dtype(), plan.points * column.stride);
    }
  }
}

}  // namespace

void splat(const Executor& executor, const SplatProblem& problem) {
  const Context& context = executor.context();
  const bool gathers = executor.wants_reference() || context.strategy == "portable" ||
                       (executor.device().is_cuda() && context.deterministic);
  gathers ? splat_by_gathering(executor, problem) : executor.run(problem);
}

Scratch splat_points(const Executor& executor, Basis basis, std::span<const SampleAxis> axes,
                     const Query& query, const ArrayView& cotangent) {
  PlanProblem plan{};
  SplatProblem problem{};
  plan.rank = query.rank();
  plan.basis = problem.basis = basis;
  plan.stores_every_tap = problem.stores_every_tap = true;
  Dims extents;
  for (int a = 0; a < plan.rank; ++a) {
    plan.axes[a] = axes[a];
    problem.add_axis(axes[a].grid.cells, axes[a].taps);
    extents.push_back(problem.extents[a]);
  }
  Scratch sums =
      executor.scratch(concat(extents, trailing_axes(cotangent, query.shape().size()).shape),
                       widened(cotangent.dtype));
  fill_with_zeros(executor, sums.view);
  if (cotangent.size() == 0) return sums;

  std::vector<Input> copies;
  for (int a = 0; a < plan.rank; ++a)
    plan.axes[a].coordinates = make_column(executor, query, a, axes[a].grid.epoch, copies);
  const Input given = executor.input(cotangent, sums.view.dtype, is_dense(cotangent));
  const std::int64_t points = element_count(query.shape());
  problem.cotangent = static_cast<const double*>(given.view.data);
  problem.coefficients = static_cast<double*>(sums.view.data);
  problem.channels = as_reals(cotangent).size() / points;
  splat_windows(executor, plan, problem, points, element_count(extents));
  return sums;
}

ArrayView by_point(std::string_view call, const ArrayView& cotangent, const Query& query,
                   int leading, Device device) {
  check_device(call, "the cotangent", cotangent.device, device);
  check_number(call, "the cotangent", cotangent.dtype);
  const int last = leading + query.shape().size();
  if (leading < 0 || last > cotangent.rank() ||
      cotangent.shape.slice(leading, last) != query.shape()) {
    fail(call, "the cotangent must have the points' shape ", query.shape(), " from axis ", leading,
         " on, but has shape ", cotangent.shape);
  }
  return rotate_axes(cotangent, 0, leading, last);
}

}  // namespace knotwork
