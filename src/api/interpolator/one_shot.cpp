#include "api/interpolator/one_shot.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/views.h"
#include "cpu/one_shot.h"
#include "knotwork/interpolator.h"

namespace knotwork {

namespace {

using GridAxis = Grid::value_type;

std::int64_t node_count(const GridAxis& axis) {
  const auto* const nodes = std::get_if<ArrayView>(&axis);
  return nodes ? nodes->shape[0] : std::get<Uniform>(axis).count;
}

OneShotAxis one_shot_axis(const GridAxis& axis, std::int64_t stride) {
  const int cells = int(node_count(axis) - 1);
  if (const auto* const nodes = std::get_if<ArrayView>(&axis)) {
    const auto node = [&](int i) {
      return load_real(nodes->data, nodes->dtype, i * nodes->strides[0]);
    };
    return {nodes->data, nodes->strides[0], node(0), node(cells), 0, stride, cells, nodes->dtype};
  }
  const auto [first, last, count, log] = std::get<Uniform>(axis);
  return {nullptr, 0, first, last, cells / (last - first), stride, cells, kFloat64};
}

/// Positive if the nodes are strictly monotone, zero if one repeats, and negative if they are out
/// of order or hold NaN.
double least_step(const OneShotAxis& axis) {
  if (!axis.nodes) return std::fabs(1 / axis.scale);
  return visit_real(axis.node_dtype, [&]<typename T>(Type<T>) {
    const auto node = [&](int i) {
      return double(static_cast<const T*>(axis.nodes)[i * axis.node_stride]);
    };
    const double direction = axis.first < axis.last ? 1 : -1;
    double least = HUGE_VAL;
    for (int i = 0; i < axis.cells; ++i) {
      const double step = direction * (node(i + 1) - node(i));
      if (step > 0) continue;
      if (step != 0) return -1.0;
      least = 0;
    }
    return least;
  });
}

/// `extra` is how many more items than nodes each axis of the array has.
void check_grid(std::string_view call, const Grid& grid, int degree, std::string_view what,
                const ArrayView& array, int extra) {
  const int rank = int(std::min<std::size_t>(grid.size(), kMaxGridRank + 1));
  if (rank < 1 || rank > kMaxGridRank)
    fail(call, "the grid must have 1 to ", kMaxGridRank, " axes, but has ", grid.size());
  Dims expected;
  for (int a = 0; a < rank; ++a) {
    if (const auto* const nodes = std::get_if<ArrayView>(&grid[a])) {
      if (degree == 3)
        fail(call, "a cubic needs (low, high, count), but grid axis ", a, " is an array");
      check_axis(call, "a grid axis", *nodes, Device::cpu());
    }
    const std::int64_t count = node_count(grid[a]);
    if (count < 2 || count >= INT32_MAX)
      fail(call, "grid axis ", a, " must have from 2 to 2^31 - 2 nodes, but has ", count);
    const OneShotAxis axis = one_shot_axis(grid[a], 0);
    if (axis.first == axis.last || !std::isfinite(axis.last - axis.first)) {
      fail(call, "the ends of grid axis ", a, " must be finite and differ, but are ", axis.first,
           " and ", axis.last);
    }
    expected.push_back(count + extra);
  }
  check_number(call, what, array.dtype);
  if (array.rank() < rank || array.rank() > rank + 1 || array.shape.slice(0, rank) != expected) {
    fail(call, what, " must have shape ", expected, ", or that and one more axis, but have ",
         array.shape);
  }
}

/// Also checks the order of all the nodes.
bool repeats_a_node(std::string_view call, const Grid& grid) {
  bool repeats = false;
  for (std::size_t a = 0; a < grid.size(); ++a) {
    const double least = least_step(one_shot_axis(grid[a], 0));
    if (least < 0) fail(call, "grid axis ", a, " must be sorted, and hold no NaN");
    repeats |= least == 0;
  }
  return repeats;
}

void evaluate_in_place(const Executor& executor, const CheckedOneShot& spline, const Query& points,
                       std::span<const Slopes> slopes, const MutableArrayView& out) {
  const ArrayView& array = spline.coefficients;
  const int rank = points.rank(), point_rank = points.shape().size();
  const bool has_channels = array.rank() > rank;
  OneShotTable table;
  table.coefficients = array.data, table.dtype = array.dtype, table.rank = rank;
  table.channels = has_channels ? array.shape.back() : 1,
  table.channel_stride = array.strides.back();
  table.degree = std::uint8_t(spline.degree), table.outside = spline.outside;

  OneShotQuery query;
  std::shared_ptr<void> copies[kMaxGridRank];
  for (int a = 0; a < rank; ++a) {
    table.axes[a] = one_shot_axis(spline.grid[a], array.strides[a]);
    const ArrayView given = broadcast(points.coordinates(a), points.shape());
    const Input line =
        executor.input(given, kFloat64, merged_stride(given, 0, point_rank).has_value());
    copies[a] = line.memory;
    query.coordinates[a] = {static_cast<const double*>(line.view.data),
                            merged_stride(line.view, 0, point_rank).value_or(0)};
  }
  const Staging staging(
      executor, out, kFloat64,
      merged_stride(out, 0, point_rank) && !points.may_overlap(out) && !may_overlap(array, out));
  const MutableArrayView& target = staging.view();
  query.points = element_count(points.shape());
  query.slopes = slopes.data(), query.terms = std::ssize(slopes);
  query.out = static_cast<double*>(target.data);
  query.point_stride = merged_stride(target, 0, point_rank).value_or(0);
  query.channel_stride = target.strides[point_rank], query.term_stride = target.strides.back();
  cpu::run(table, query);
  staging.deliver();
}

/// An interpolator that has the rules of a `OneShotTable` for this derivative.
Interpolator interpolator_for(const Executor& executor, const CheckedOneShot& spline,
                              const ArrayView& coefficients, Slopes slopes, bool may_pack) {
  Grid grid = spline.grid;
  std::vector<std::vector<double>> raised;
  std::vector<Outside> outside(grid.size(), spline.outside);
  for (std::size_t a = 0; a < grid.size(); ++a) {
    if (!(slopes >> a & 1)) continue;
    if (outside[a] == Outside::kClamp) outside[a] = Outside::kLinear;
    if (auto* const given = std::get_if<ArrayView>(&grid[a])) {
      // At a node, a one-shot spline takes the slope of the cell below, and an interpolator that of
      // the cell above. Raising the nodes by an ulp makes them agree.
      auto& nodes = raised.emplace_back(to_vector(*given, {}));
      for (std::size_t i = 1; i + 1 < nodes.size(); ++i)
        nodes[i] = std::nextafter(nodes[i], HUGE_VAL);
      *given = nodes;
    }
  }
  return Interpolator::from_coefficients(grid, coefficients,
                                         {.method = Method(spline.degree),
                                          .outside = PerAxis(outside),
                                          .fill = 0,
                                          .copy = may_pack,
                                          .like_scipy = true},
                                         executor.context());
}

}  // namespace

bool is_small_query(int degree, int rank, std::int64_t listed_nodes, std::int64_t results) {
  constexpr double kFewTaps = 1 << 13;
  const std::int64_t taps = std::int64_t{1} << (degree == 1 ? rank : 2 * rank);
  return double(results) * double(taps + 8) < kFewTaps + 2 * double(listed_nodes);
}

void CheckedOneShot::evaluate(const Executor& executor, const Points& points,
                              std::span<const Slopes> slopes, const MutableArrayView& out) const {
  const int rank = int(grid.size());
  const Query query(executor.call(), points, rank, executor.device(), false);
  const bool has_repeats = repeats_a_node(executor.call(), grid);
  if (out.size() == 0) return;
  if (!executor.device().is_cuda() && !out.dtype.is_complex()) {
    const bool needs_cast = coefficients.dtype != kFloat64 && out.size() < coefficients.size() / 8;
    std::int64_t listed_nodes = 0;
    for (const GridAxis& axis : grid)
      listed_nodes += std::holds_alternative<ArrayView>(axis) ? node_count(axis) : 0;
    const bool is_faster_in_place =
        is_small_query(degree, rank, listed_nodes, out.size()) || needs_cast;
    if ((is_faster_in_place && executor.context().strategy == "auto") || has_repeats)
      return evaluate_in_place(executor, *this, query, slopes, out);
  } else if (has_repeats) {
    fail(executor.call(), "a grid axis may repeat a node only for real values on the CPU");
  }

  const Input table = executor.input(coefficients, widened(coefficients.dtype));
  const bool may_pack =
      degree == 3 && !executor.device().is_cuda() && out.size() > table.view.size();
  const Staging staging(executor, out, out.dtype,
                        !query.may_overlap(out) && !may_overlap(table.view, out));
  Points::Arrays coordinates;
  for (int a = 0; a < rank; ++a) coordinates.push_back(query.coordinates(a));
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    Orders nu;
    for (int a = 0; a < rank; ++a) nu.push_back(slopes[k] >> a & 1);
    interpolator_for(executor, *this, table.view, slopes[k], may_pack)
        .derivative_at(rank == 1 ? Points::per_axis(coordinates) : points, nu,
                       select(staging.view(), out.rank() - 1, std::int64_t(k)), executor.context());
  }
  staging.deliver();
}

void solve_natural_cubic(const Executor& executor, const Grid& grid, const ArrayView& values,
                         const MutableArrayView& coefficients) {
  const Input wide = executor.input(values, widened(values.dtype));
  const InterpolatorOptions options{
      .method = Method::kCubic, .ends = Ends::kNatural, .check = false};
  Interpolator(grid, wide.view, options, executor.context())
      .copy_coefficients(coefficients, executor.context());
}

OneShotSpline::OneShotSpline(Grid grid, const ArrayView& coefficients,
                             const OneShotOptions& options, const Context& context)
    : grid_(std::move(grid)), coefficients_(coefficients), options_(options) {
  const auto [degree, outside, name] = options;
  for (GridAxis& axis : grid_) {
    if (auto* const nodes = std::get_if<ArrayView>(&axis); nodes && nodes->device.is_cuda()) {
      check_axis(name, "a grid axis", *nodes, nodes->device);
      *nodes = fetched_.emplace_back(to_vector(*nodes, context));
    }
  }
  if (degree != 1 && degree != 3) fail(name, "the degree must be 1 or 3, but is ", degree);
  if (outside == Outside::kExtend || outside == Outside::kError)
    fail(name, "outside must be linear, clamp or fill");
  check_grid(name, grid_, degree, degree == 1 ? "the values" : "the coefficients", coefficients,
             degree - 1);
}

Dims OneShotSpline::result_shape(const Points& points) const {
  const Query query(options_.name, points, int(grid_.size()), coefficients_.device, false);
  return concat(query.shape(), coefficients_.shape.slice(query.rank(), coefficients_.rank()));
}

void OneShotSpline::operator()(const Points& points, const MutableArrayView& out,
                               const Context& context) const {
  static constexpr Slopes kValue[] = {0};
  check_output(options_.name, "out", out, result_shape(points), dtype(), coefficients_.device);
  CheckedOneShot{grid_, coefficients_, options_.degree, options_.outside}.evaluate(
      Executor(options_.name, coefficients_.device, context), points, kValue,
      with_unit_axis(out, out.rank()));
}

void OneShotSpline::derivatives_at(const Points& points, std::span<const Slopes> slopes,
                                   const MutableArrayView& out, const Context& context) const {
  check_output(options_.name, "out", out, concat(result_shape(points), {std::ssize(slopes)}),
               dtype(), coefficients_.device);
  for (const Slopes term : slopes) {
    if (term >> grid_.size()) fail(options_.name, "a slope is along an axis that the grid lacks");
  }
  CheckedOneShot{grid_, coefficients_, options_.degree, options_.outside}.evaluate(
      Executor(options_.name, coefficients_.device, context), points, slopes, out);
}

Dims natural_cubic_shape(const Grid& grid, const ArrayView& values, std::string_view name) {
  check_grid(name, grid, 3, "the values", values, 0);
  Dims shape = values.shape;
  for (std::size_t a = 0; a < grid.size(); ++a) shape[int(a)] += 2;
  return shape;
}

void fit_natural_cubic(const Grid& grid, const ArrayView& values, const MutableArrayView& out,
                       std::string_view name, const Context& context) {
  check_output(name, "out", out, natural_cubic_shape(grid, values, name), widened(values.dtype),
               values.device);
  solve_natural_cubic(Executor(name, values.device, context), grid, values, out);
  if (!out.device.is_cuda()) check_no_overflow(name, out, context);
}

}  // namespace knotwork
