#include "core/interpolator/axis_taps.h"

#include "core/sample/axis_weights.h"

namespace knotwork {

namespace {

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
  const auto [lowest, highest] = std::ranges::minmax(indices);
  for (int& index : indices) index -= lowest;
  return {lowest,
          {highest - lowest + 1, std::move(starts), std::move(indices), std::move(weights)}};
}

}  // namespace

AxisTaps taps_at(const SplineAxis& axis, std::span<const double> coordinates) {
  const detail::Axis grid = axis.on_host();
  return tabulate(static_cast<int>(coordinates.size()), axis.degree(), [&](int row, double* w) {
    detail::Location at = detail::locate(grid, coordinates[row], axis.degree() == 1);
    if (at.verdict == detail::Verdict::kNaN) at = detail::locate(grid, axis.reach().first, false);
    detail::spline_weights<kMaxGridTaps>(grid, at, axis.degree(), 0, w);
    return at.cell;
  });
}

std::optional<AxisTaps> taps_inside(const SplineAxis& axis, std::span<const double> coordinates) {
  const detail::Axis grid = axis.on_host();
  const auto is_inside = [&](double x) {
    return detail::locate(grid, x, false).verdict == detail::Verdict::kCompute;
  };
  if (std::ranges::none_of(coordinates, is_inside)) return std::nullopt;
  return tabulate(static_cast<int>(coordinates.size()), axis.degree(), [&](int row, double* w) {
    const detail::Location at = detail::locate(grid, coordinates[row], axis.degree() == 1);
    detail::spline_weights<kMaxGridTaps>(grid, at, axis.degree(), 0, w);
    if (at.verdict != detail::Verdict::kCompute) std::fill_n(w, kMaxGridTaps, 0);
    return at.cell;
  });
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
    w[0] = 1;
    for (int k = 1; k <= degree; ++k) {
      const double x = knots[row - degree + k];
      w[k] = 0;
      for (int j = k - 1; j >= 0; --j) {
        const double left = grid.nodes[cell + j + 1 - k], right = grid.nodes[cell + j + 1];
        w[j + 1] += (x - left) / (right - left) * w[j];
        w[j] *= (right - x) / (right - left);
      }
    }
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
