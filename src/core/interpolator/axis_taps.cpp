#include "core/interpolator/axis_taps.h"

#include "core/sample/axis_weights.h"

namespace knotwork {

namespace {

AxisTaps from_rows(std::vector<int> starts, std::vector<int> indices, std::vector<double> weights) {
  if (indices.empty()) return {0, {1, std::move(starts), {}, {}}};
  const auto [lowest, highest] = std::ranges::minmax(indices);
  for (int& index : indices) index -= lowest;
  return {lowest,
          {highest - lowest + 1, std::move(starts), std::move(indices), std::move(weights)}};
}

/// `weigh(row, weights)` writes a row's weights, and returns the row's cell.
template <typename Weigh>
AxisTaps tabulate(int rows, int degree, Weigh weigh) {
  std::vector<int> starts{0}, indices;
  std::vector<double> weights;
  for (int row = 0; row < rows; ++row) {
    double w[kMaxGridTaps];
    const int cell = weigh(row, w);
    for (int j = 0; j <= degree; ++j) {
      if (w[j] == 0) continue;
      indices.push_back(cell + j);
      weights.push_back(w[j]);
    }
    starts.push_back(static_cast<int>(indices.size()));
  }
  return from_rows(std::move(starts), std::move(indices), std::move(weights));
}

class AxisWeigher {
 public:
  AxisWeigher(const SplineAxis& axis, int order) : order_(order) {
    axis_.grid = axis.on_host();
    axis_.taps = axis.degree() + 1;
  }

  detail::Location locate(double x) const {
    return detail::locate(axis_.grid, x, detail::has_jumps(axis_.taps - 1, order_));
  }
  int weigh(const detail::Location& at, double* w) const {
    weigh_bsplines<kMaxGridTaps>(axis_, at, order_, w);
    return at.cell;
  }
  int weigh_if_inside(double x, double* w) const {
    const detail::Location at = locate(x);
    if (at.verdict == detail::Verdict::kCompute) return weigh(at, w);
    std::fill_n(w, kMaxGridTaps, 0);
    return at.cell;
  }

 private:
  SampleAxis axis_{};
  int order_;
};

}  // namespace

AxisTaps taps_at(const SplineAxis& axis, std::span<const double> coordinates, int order) {
  const AxisWeigher weigher(axis, order);
  return tabulate(static_cast<int>(coordinates.size()), axis.degree(), [&](int row, double* w) {
    const detail::Location at = weigher.locate(coordinates[row]);
    return weigher.weigh(
        at.verdict == detail::Verdict::kNaN ? weigher.locate(axis.reach().first) : at, w);
  });
}

AxisTaps taps_inside(const SplineAxis& axis, std::span<const double> coordinates, int order) {
  const AxisWeigher weigher(axis, order);
  return tabulate(static_cast<int>(coordinates.size()), axis.degree(),
                  [&](int row, double* w) { return weigher.weigh_if_inside(coordinates[row], w); });
}

AxisTaps taps_of(const SplineAxis& axis, const Quadrature& rule, int order) {
  const AxisWeigher weigher(axis, order);
  int first = axis.cells(), last = -1;
  for (const double x : rule.coordinates) {
    const int cell = weigher.locate(x).cell;
    first = std::min(first, cell), last = std::max(last, cell + axis.degree());
  }
  std::vector<double> sums(std::max(last + 1 - first, 0));
  for (std::size_t k = 0; k < rule.weights.size(); ++k) {
    double w[kMaxGridTaps];
    const int cell = weigher.weigh_if_inside(rule.coordinates[k], w);
    for (int j = 0; j <= axis.degree(); ++j) sums[cell - first + j] += rule.weights[k] * w[j];
  }
  std::vector<int> indices;
  for (int i = first; i <= last; ++i) {
    if (sums[i - first] != 0) indices.push_back(i);
  }
  std::erase(sums, 0.0);
  const int count = static_cast<int>(sums.size());
  return from_rows({0, count}, std::move(indices), std::move(sums));
}

AxisTaps taps_between_bases(const SplineAxis& from, const SplineAxis& to) {
  const int degree = from.degree();
  const detail::Axis grid = from.on_host();
  const double* const knots = to.on_host().nodes;
  return tabulate(to.coefficient_count(), degree, [&](int row, double* w) {
    // A coefficient is the blossom, at its inner knots, of any piece under its B-spline. The widest
    // piece is taken, since it is extrapolated least.
    int widest = std::max(row - degree, 0);
    for (int i = widest + 1; i <= std::min(row, to.cells() - 1); ++i) {
      if (knots[i + 1] - knots[i] > knots[widest + 1] - knots[widest]) widest = i;
    }
    const int cell = detail::uneven_cell(grid, std::max(knots[widest], grid.first));
    blossom_weights([&](int i) { return grid.nodes[cell + i]; }, knots + row - degree + 1, degree,
                    w);
    return cell;
  });
}

AxisTaps taps_at_nodes(const SplineAxis& axis) {
  return tabulate(axis.node_count(), axis.degree(), [&](int node, double* w) {
    const int cell = axis.cell_of(node);
    axis.weights_at(cell, node, 0, w);
    return cell;
  });
}

}  // namespace knotwork
