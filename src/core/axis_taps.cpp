#include "core/axis_taps.h"

#include "core/axis_weights.h"

namespace knotwork {

namespace {

/// `weigh(row, weights)` returns the row's cell.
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

AxisTaps taps_at_nodes(const SplineAxis& axis) {
  return tabulate(axis.node_count(), axis.degree(), [&](int node, double* w) {
    const int cell = std::min(node, axis.cells() - 1);
    axis.weights_at(cell, node, 0, w);
    return cell;
  });
}

}  // namespace knotwork
