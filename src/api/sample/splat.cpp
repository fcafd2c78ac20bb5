#include "api/sample/splat.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/sample/sample.h"
#include "core/sample/scatter.h"
#include "core/views.h"

namespace knotwork {

namespace {

void splat_by_gathering(const Executor& executor, const SplatProblem& problem) {
  constexpr std::int64_t kLeastChunk = 64;
  const std::int64_t slice = problem.slice(problem.cells),
                     cells = (problem.end_cell() - problem.first_cell()) * slice,
                     chunk = std::max(kLeastChunk, 4 * problem.stencil_size());
  const Scratch starts = executor.scratch({cells + 1}, kInt32);
  const Scratch sums = executor.scratch(
      {problem.points / chunk, problem.stencil_size(), problem.channels}, kFloat64);
  const SplatByGathering steps{
      problem, static_cast<int*>(starts.view.data),  problem.first_cell() * slice,
      cells,   static_cast<double*>(sums.view.data), chunk};
  executor.run(FindCellStarts{steps});
  executor.run(SumChunks{steps});
  executor.run(GatherSplat{steps});
}

}  // namespace

void splat(const Executor& executor, const SplatProblem& problem) {
  const Context& context = executor.context();
  const bool gathers = executor.wants_reference() || context.strategy == "portable" ||
                       (executor.device().is_cuda() && context.deterministic);
  gathers ? splat_by_gathering(executor, problem) : executor.run(problem);
}

Scratch splat_points(const Executor& executor, Basis basis, std::span<const SampleAxis> axes,
                     const Query& query, const ArrayView& cotangent, const MutableArrayView* out) {
  const Context& context = executor.context();
  ScatterProblem problem{};
  problem.basis = basis;
  problem.rank = query.rank();
  problem.is_repeatable = context.deterministic;
  problem.is_portable = executor.wants_reference() || context.strategy == "portable";
  // The stencils of B-splines overlap, and those of pieces do not.
  const auto step_of = [&](const SampleAxis& axis) {
    return basis == Basis::kBSpline ? 1 : axis.taps;
  };
  Dims extents;
  for (const SampleAxis& axis : axes)
    extents.push_back(std::int64_t{axis.grid.cells - 1} * step_of(axis) + axis.taps);
  const DType dtype =
      problem.is_portable ? widened(cotangent.dtype) : working_dtype(cotangent.dtype);
  const DType summed = executor.device().is_cuda() ? dtype : widened(dtype);
  const bool is_in_place = out && out->dtype == summed && is_dense(*out) &&
                           !query.may_overlap(*out) && !may_overlap(cotangent, *out);
  const Dims shape = concat(extents, trailing_axes(cotangent, query.shape().size()).shape);
  Scratch sums = is_in_place
                     ? Scratch{{}, {out->data, summed, shape, dense_strides(shape), out->device}}
                     : executor.scratch(shape, summed);
  fill_with_zeros(executor, sums.view);
  if (cotangent.size() == 0) return sums;

  std::vector<Input> copies;
  const MutableArrayView reals = as_reals(sums.view);
  for (int a = 0; a < problem.rank; ++a) {
    SampleAxis& axis = problem.axes[a] = axes[a];
    axis.coordinates = make_column(executor, query, a, axis.grid.epoch, copies);
    axis.tap_stride = reals.strides[a];
    axis.cell_stride = axis.tap_stride * step_of(axis);
  }
  const Input given = executor.input(cotangent, dtype, is_dense(cotangent));
  problem.dtype = real_dtype(dtype);
  problem.points = element_count(query.shape());
  problem.channels = as_reals(cotangent).size() / problem.points;
  problem.cotangent = given.view.data;
  problem.sums = reals.data;
  problem.sum_count = reals.size();
  executor.run(problem);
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
