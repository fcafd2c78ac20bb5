// The knots are writable and may be on a GPU, so the host knows nothing of their values. The sample
// engine is given an endless axis, and what depends on the domain is settled on the device first.
#include <cfloat>

#include "api/sample.h"
#include "api/spline.h"

namespace knotwork::detail {

namespace {

/// An axis with one bucket. Under `Outside::kFill`, only infinite coordinates are outside.
Axis endless_axis(const Knots& knots, const int* bucket, Outside outside) {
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
void sample_endless(const Queue& queue, const Spline& spline, const int* buckets, Outside outside,
                    const SampleRequest& request, const Orders& nu) {
  SampleProblem problem{};
  problem.basis = Basis::kBSpline;
  problem.rank = spline.rank();
  problem.fill = 0;
  for (int a = 0; a < problem.rank; ++a, buckets += 2) {
    SampleAxis& axis = problem.axes[a];
    axis.grid = endless_axis(spline.along(a), buckets, outside);
    axis.cell_stride = axis.tap_stride = spline.coefficients.strides[a];
    axis.taps = spline.degrees[a] + 1;
    axis.order = std::min(nu[a], axis.taps);
  }
  sample(queue, problem, request);
}

/// Whether the knots are on the host, and show that the coordinates need no screening.
bool is_plain(const Spline& spline, Extrapolate extrapolate) {
  if (spline.device().is_cuda() || extrapolate != Extrapolate::kExtend) return false;
  for (int a = 0; a < spline.rank(); ++a) {
    if (spline.along(a).vanishes_before() || spline.along(a).vanishes_after()) return false;
  }
  return true;
}

void sample_plain(const Queue& queue, const Spline& spline, const SampleRequest& request,
                  const Orders& nu) {
  int buckets[2 * kMaxGridRank] = {};
  for (int a = 0; a < spline.rank(); ++a) buckets[2 * a + 1] = spline.along(a).domain().pieces - 1;
  sample_endless(queue, spline, buckets, Outside::kExtend, request, nu);
}

void sample_screened(const Queue& queue, const Spline& spline, Extrapolate extrapolate,
                     const SampleRequest& request, const Orders& nu) {
  const Dims& shape = request.query.shape();
  const Scratch table = queue.scratch({spline.rank(), 2}, dtype_of<int>());
  int* const buckets = static_cast<int*>(table.view.data);
  std::vector<Scratch> copies;
  Points::Arrays coordinates;
  for (int a = 0; a < spline.rank(); ++a) {
    const ArrayView given = broadcast(request.query.coordinates(a), shape);
    const Input input =
        queue.input(given, kFloat64, merged_stride(given, 0, given.rank()).has_value());
    const MutableArrayView screened = copies.emplace_back(queue.scratch(shape, kFloat64)).view;
    queue.run(ScreenCoordinates{.knots = spline.along(a),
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
  const Query query(spline.call, points, spline.rank(), queue.device(), false);
  sample_endless(
      queue, spline, buckets, Outside::kFill,
      {query, request.table, request.components, request.leading, request.value, nullptr}, nu);
}

}  // namespace

void evaluate(const Spline& spline, Extrapolate extrapolate, const Query& query, const Orders& nu,
              int leading, const MutableArrayView& out, const Context& context) {
  check_orders(spline.call, nu, spline.rank());
  const bool moves = context.strategy == "reference" && spline.device().is_cuda();
  const SharedSpline twin = moves ? copy_spline(spline, Device::cpu(), context) : nullptr;
  const Spline& source = twin ? *twin : spline;
  const ArrayView& c = source.coefficients;
  const SampleRequest request{query, c, trailing_axes(c, source.rank()), leading, out, nullptr};
  check_outputs(spline.call, request, spline.device());
  if (out.size() == 0) return;

  Queue queue(source.call, source.device(), context);
  queue.use(source.storage);
  if (is_plain(source, extrapolate)) {
    sample_plain(queue, source, request, nu);
  } else {
    sample_screened(queue, source, extrapolate, request, nu);
  }
}

}  // namespace knotwork::detail
