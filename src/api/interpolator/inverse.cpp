#include "api/interpolator/inverse.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/interpolator/inverse.h"

namespace knotwork {

namespace {

/// The number in `dtype` that is nearest to `x` on the side of `towards`.
double rounded_towards(double x, double towards, DType dtype) {
  if (dtype == kFloat64) return x;
  const auto near = float(x);
  const bool is_beyond = (near - x) * (towards - x) < 0;
  return is_beyond ? std::nextafter(near, towards > x ? HUGE_VALF : -HUGE_VALF) : near;
}

/// Whether a pass over the table costs less than searching every cell for every point.
bool repays_extremes(const SampleProblem& problem, int axis) {
  constexpr int kFewCells = 8;
  double lines = 1, lines_read = double(problem.points);
  for (int a = 0; a < problem.rank; ++a) {
    const SampleAxis& own = problem.axes[a];
    if (a == axis) continue;
    lines *= own.grid.cells + own.taps;
    lines_read *= own.is_pchip ? detail::PchipCell::kTaps : own.taps;
  }
  return problem.axes[axis].grid.cells > kFewCells && lines_read > 2 * lines;
}

/// Takes the unknown axis out of the problem's table, or there makes it one that a search can move
/// along.
void set_unknown(InverseProblem& problem, const GridSpec& spec, int axis, DType result) {
  SampleProblem& table = problem.table;
  SampleAxis& unknown = table.axes[axis];
  problem.is_log = std::exchange(unknown.grid.is_log, false);
  problem.along = unknown;
  const auto [low, high] = spec.axes[axis].bounds();
  problem.low = rounded_towards(low, high, result);
  problem.high = rounded_towards(high, low, result);
  problem.axis = spec.has_pchip() || spec.skips_nan() ? axis : -1;
  if (problem.axis >= 0) {
    unknown.coordinates = {nullptr, 0, unknown.grid.first, false};
  } else {
    std::shift_left(table.axes + axis, table.axes + table.rank--, 1);
  }
}

void run_inverse(Executor& executor, const CoefficientTable& table, int axis, const Query& query,
                 const MutableArrayView& out) {
  const GridSpec& spec = table.spec();
  const int rank = spec.rank(), point_rank = query.shape().size(), leading = table.leading_axes();
  const DType stored = table.coefficients.dtype.is_inexact() ? table.coefficients.dtype : kFloat64;
  InverseProblem problem{};
  SampleProblem& sample = problem.table;
  sample.points = element_count(query.shape());
  table.grid->describe(sample, table.coefficients.strides, Orders::filled(rank, 0));
  const bool has_extremes = repays_extremes(sample, axis) && !executor.wants_reference();
  const auto is_strided = merged_stride(table.coefficients, rank, table.coefficients.rank());
  const Input coefficients = executor.input(
      table.coefficients, stored, has_extremes ? is_dense(table.coefficients) : bool(is_strided));
  const ArrayView& view = coefficients.view;
  std::vector<Input> copies;
  for (int a = 0; a < rank; ++a) {
    SampleAxis& own = sample.axes[a] = table.grid->sample_axis(a, view.strides[a]);
    own.coordinates = make_column(executor, query, a, a == axis ? 0 : own.grid.epoch, copies);
  }
  sample.dtype = stored;
  sample.coefficients = view.data;
  sample.channels = trailing_axes(view, rank).size();
  sample.channel_stride = merged_stride(view, rank, view.rank()).value_or(0);

  Scratch extremes;
  if (has_extremes) {
    extremes = executor.scratch(concat({2}, view.shape), stored);
    const RunningExtremes routine{view.data,
                                  select(extremes.view, 0, 0).data,
                                  select(extremes.view, 0, 1).data,
                                  stored == kFloat32,
                                  element_count(view.shape.slice(0, axis)),
                                  view.shape[axis],
                                  trailing_axes(view, axis + 1).size()};
    executor.run(routine);
    problem.maxima = routine.maxima, problem.minima = routine.minima;
  }
  const MutableArrayView by_point = rotate_axes(out, 0, leading, leading + point_rank);
  const bool is_apart = !query.may_overlap(out) && !may_overlap(out, view);
  const DType result = out.dtype == kFloat32 ? kFloat32 : kFloat64;
  const Staging staging(executor, by_point, result, is_dense(by_point) && is_apart);
  sample.value = {staging.view().data, sample.channels, 1, 0};
  problem.gives_float32 = result == kFloat32;
  constexpr double kUlps = 4;
  problem.rounding = kUlps * (table.dtype == kFloat32 ? FLT_EPSILON : DBL_EPSILON);
  set_unknown(problem, spec, axis, result);
  executor.run(problem);
  staging.deliver();
}

}  // namespace

void solve_along(const CoefficientTable& table, int axis, const Points& points,
                 const MutableArrayView& out, const Context& context) {
  const GridSpec& spec = table.spec();
  const Device device = table.coefficients.device;
  check_real(spec.call, "the values of a table that is solved", table.dtype);
  if (axis < 0 || axis >= spec.rank())
    fail(spec.call, "the axis to solve along must be 0 to ", spec.rank() - 1, ", but is ", axis);
  const Query query = table.query(points);
  check_real(spec.call, "out", out.dtype);
  check_output(spec.call, "out", out, table.result_shape(points), kFloat64, device);
  for (int a = 0; a < spec.rank(); ++a) {
    if (a != axis && spec.axes[a].refuses_outside())
      spec.check_inside(a, query.coordinates(a), context);
  }
  if (out.size() == 0) return;
  Executor executor(spec.call, context.strategy == "reference" ? Device::cpu() : device, context);
  if (executor.wants_reference())
    return run_inverse(executor, CoefficientTable(executor, table, kFloat64), axis, query, out);
  executor.use(table.storage);
  run_inverse(executor, table, axis, query, out);
}

}  // namespace knotwork
