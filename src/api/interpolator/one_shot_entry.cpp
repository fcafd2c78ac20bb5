// The functions that code compiled by Numba calls, once it has checked their arguments.
#include "api/interpolator/one_shot.h"
#include "cpu/one_shot.h"

namespace knotwork {

namespace {

constexpr std::string_view kInterpolation = "interpolation";

Grid grid_of(const OneShotTable& table) {
  Grid grid;
  for (const OneShotAxis& axis : std::span(table.axes, table.rank)) {
    if (axis.nodes) {
      grid.emplace_back(
          ArrayView(axis.nodes, axis.node_dtype, {axis.cells + 1}, {axis.node_stride}));
    } else {
      grid.emplace_back(Uniform{axis.first, axis.last, axis.cells + 1});
    }
  }
  return grid;
}

MutableArrayView array_of(const OneShotTable& table) {
  Dims shape, strides;
  for (const OneShotAxis& axis : std::span(table.axes, table.rank)) {
    shape.push_back(axis.cells + table.degree);
    strides.push_back(axis.stride);
  }
  shape.push_back(table.channels);
  strides.push_back(table.channel_stride);
  return {const_cast<void*>(table.coefficients), table.dtype, shape, strides};
}

[[gnu::noinline]] bool evaluate_many(const OneShotTable& table, const OneShotQuery& query) try {
  Points::Arrays coordinates;
  for (const auto& [data, stride] : std::span(query.coordinates, table.rank))
    coordinates.push_back({data, kFloat64, {query.points}, {stride}});
  const MutableArrayView out(query.out, kFloat64, {query.points, table.channels, query.terms},
                             {query.point_stride, query.channel_stride, query.term_stride});
  CheckedOneShot{grid_of(table), array_of(table), table.degree, table.outside}.evaluate(
      Executor(kInterpolation, Device::cpu(), {}), Points::per_axis(coordinates),
      std::span(query.slopes, query.terms), out);
  return true;
} catch (const std::exception&) {
  return false;
}

/// Never fails: it falls back on going point by point, which allocates nothing.
void evaluate(const OneShotTable* table, const OneShotQuery* query) {
  std::int64_t listed_nodes = 0;
  for (const OneShotAxis& axis : std::span(table->axes, table->rank))
    listed_nodes += axis.nodes ? axis.cells : 0;
  if (is_small_query(table->degree, table->rank, listed_nodes, query->points) ||
      !evaluate_many(*table, *query))
    cpu::run(*table, *query);
}

/// From a table of degree 1 to one of degree 3. Returns false if memory runs out.
bool fit(const OneShotTable* values, const OneShotTable* cubic) try {
  solve_natural_cubic(Executor(kInterpolation, Device::cpu(), {}), grid_of(*values),
                      array_of(*values), array_of(*cubic));
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

std::vector<std::pair<std::string, const void*>> one_shot_entry_points() {
  const auto address = [](auto* function) { return reinterpret_cast<const void*>(function); };
  std::vector<std::pair<std::string, const void*>> entries{{"knotwork_evaluate", address(evaluate)},
                                                           {"knotwork_fit", address(fit)}};
  for (const int degree : {1, 3}) {
    for (int rank = 1; rank <= kMaxGridRank; ++rank) {
      for (const auto& [name, dtype] :
           {std::pair("float64", kFloat64), std::pair("float32", kFloat32),
            std::pair("integer", dtype_of<int>())}) {
        entries.emplace_back(join("knotwork_point_", degree, "_", rank, "_", name),
                             address(cpu::point_function(degree, rank, dtype)));
      }
    }
  }
  return entries;
}

}  // namespace knotwork
