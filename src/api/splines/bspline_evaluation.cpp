// The knots are writable and may be on a GPU, so the host knows nothing of their values. The sample
// engine is given an unbounded axis. What depends on the domain is settled first, on the device, by
// screening the coordinates (`ScreenCoordinates`).
#include <cfloat>

#include "api/sample/sample.h"
#include "api/splines/bspline_data.h"
#include "core/splines/routines.h"

namespace knotwork::detail {

namespace {

/// An axis with one bucket. Under `Outside::kFill`, only infinite coordinates are outside.
Axis unbounded_axis(const Knots& knots, const int* bucket, Outside outside) {
  Axis axis{};
  axis.nodes = knots.domain().x;
  axis.buckets = bucket;
  axis.bucket_count = 1;
  axis.first = axis.low = -DBL_MAX;
  axis.last = axis.high = DBL_MAX;
  axis.cells = axis.widest_bucket = knots.domain().pieces;
  axis.outside = outside;
  return axis;
}

/// `buckets` holds the first and the last cell of each axis.
void sample_unbounded(const Executor& executor, const BSplineData& spline, const int* buckets,
                      Outside outside, const SampleRequest& request, const Orders& nu) {
  SampleProblem problem{};
  problem.basis = Basis::kBSpline;
  problem.rank = spline.rank();
  problem.fill = 0;
  for (int a = 0; a < problem.rank; ++a, buckets += 2) {
    SampleAxis& axis = problem.axes[a];
    axis.grid = unbounded_axis(spline.along(a), buckets, outside);
    axis.cell_stride = axis.tap_stride = spline.coefficients.strides[a];
    axis.taps = spline.degrees[a] + 1;
    axis.order = std::min(nu[a], axis.taps);
  }
  sample(executor, problem, request);
}

/// Whether the knots are on the host, and show that the coordinates need no screening.
bool needs_no_screening(const BSplineData& spline, Extrapolate extrapolate) {
  if (spline.device().is_cuda() || extrapolate != Extrapolate::kExtend) return false;
  for (int a = 0; a < spline.rank(); ++a) {
    if (spline.along(a).vanishes_before() || spline.along(a).vanishes_after()) return false;
  }
  return true;
}

void sample_unscreened(const Executor& executor, const BSplineData& spline,
                       const SampleRequest& request, const Orders& nu) {
  int buckets[2 * kMaxGridRank] = {};
  for (int a = 0; a < spline.rank(); ++a) buckets[2 * a + 1] = spline.along(a).domain().pieces - 1;
  sample_unbounded(executor, spline, buckets, Outside::kExtend, request, nu);
}

void sample_screened(const Executor& executor, const BSplineData& spline, Extrapolate extrapolate,
                     const SampleRequest& request, const Orders& nu) {
  const Dims& shape = request.query.shape();
  const Scratch table = executor.scratch({spline.rank(), 2}, dtype_of<int>());
  int* const buckets = static_cast<int*>(table.view.data);
  std::vector<Scratch> copies;
  Points::Arrays coordinates;
  for (int a = 0; a < spline.rank(); ++a) {
    const ArrayView given = broadcast(request.query.coordinates(a), shape);
    const Input input =
        executor.input(given, kFloat64, merged_stride(given, 0, given.rank()).has_value());
    const MutableArrayView screened = copies.emplace_back(executor.scratch(shape, kFloat64)).view;
    executor.run<SplineRoutine>(
        ScreenCoordinates{.knots = spline.along(a),
                          .bounded = extrapolate == Extrapolate::kNaN,
                          .periodic = extrapolate == Extrapolate::kPeriodic,
                          .is_stepped = nu[a] >= spline.degrees[a],
                          .given = {static_cast<const double*>(input.view.data),
                                    merged_stride(input.view, 0, given.rank()).value_or(0)},
                          .screened = static_cast<double*>(screened.data),
                          .count = screened.size(),
                          .bucket = buckets + std::ptrdiff_t{2} * a});
    coordinates.push_back(screened);
  }
  const Points points = Points::per_axis(coordinates);
  const Query query(spline.call, points, spline.rank(), executor.device(), false);
  sample_unbounded(
      executor, spline, buckets, Outside::kFill,
      {query, request.table, request.components, request.leading, request.value, nullptr}, nu);
}

}  // namespace

void evaluate(const BSplineData& spline, Extrapolate extrapolate, const Query& query,
              const Orders& nu, int leading, const MutableArrayView& out, const Context& context) {
  check_orders(spline.call, nu, spline.rank());
  const bool moves = context.strategy == "reference" && spline.device().is_cuda();
  const SharedBSplineData twin =
      moves ? copy_bspline_data(spline, Device::cpu(), context) : nullptr;
  const BSplineData& source = twin ? *twin : spline;
  const ArrayView& c = source.coefficients;
  const SampleRequest request{query, c, trailing_axes(c, source.rank()), leading, out, nullptr};
  check_outputs(spline.call, request, spline.device());
  if (out.size() == 0) return;

  Executor executor(source.call, source.device(), context);
  executor.use(source.storage);
  if (needs_no_screening(source, extrapolate)) {
    sample_unscreened(executor, source, request, nu);
  } else {
    sample_screened(executor, source, extrapolate, request, nu);
  }
}

}  // namespace knotwork::detail
