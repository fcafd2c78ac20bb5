#include "core/fitting/basis.h"

#include <cmath>
#include <numbers>

namespace knotwork {

namespace {

double binomial(int n, int k) { return k == 0 ? 1 : binomial(n - 1, k - 1) * n / k; }

}  // namespace

FitBasis::FitBasis(const SplineAxis& axis)
    : degree_(axis.degree()), is_periodic_(axis.is_periodic()), knots_(axis.knots()) {
  for (int i = -degree_; axis.is_uniform() && i <= axis.cells() + degree_; ++i)
    knots_.push_back(i * axis.on_host().step);
}

FitBasis::FitBasis(const FitBasis& finer, const std::vector<int>& kept)
    : degree_(finer.degree_), is_periodic_(finer.is_periodic_) {
  // The knots beyond the edges repeat the ends, or continue the period.
  const int count = int(kept.size()) - 1;
  for (int i = -degree_; i <= count + degree_; ++i) {
    const int inside = i >= 0 && i <= count ? i
                       : is_periodic_       ? (i % count + count) % count
                                            : std::clamp(i, 0, count);
    const int turns = is_periodic_ ? (i - inside) / count : 0;
    knots_.push_back(finer.edge(kept[inside]) + turns * finer.length());
  }
}

std::array<FitBasis::Weights, FitBasis::kMostTaps> FitBasis::pieces_in(int cell) const {
  if (degree_ == 1) return {{{1, 0}, {0, 1}}};
  std::array<Weights, kMostTaps> pieces;
  for (int j = 0; j < kMostTaps; ++j) {
    Bezier<3> piece{{}, degree_};
    piece.points[j] = 1;
    piece.insert_knots([&](int i) { return edge(cell + i); });
    pieces[j] = {piece.points[0], 3 * piece.points[1], 3 * piece.points[2], piece.points[3]};
  }
  return pieces;
}

FitBasis::Weights FitBasis::penalty_root(int cell, int index) const {
  // Gauss's rule, of one point or two.
  const double width = edge(cell + 1) - edge(cell);
  const double fraction = 0.5 + (order() - 1) * (index - 0.5) * std::numbers::inv_sqrt3;
  Weights row{};
  detail::bspline_weights([&](int i) { return edge(cell + i) - edge(cell); }, fraction * width,
                          std::min(degree_, kMostTaps - 1), order(), row.data());
  for (double& weight : row) weight *= std::sqrt(width / order());
  return row;
}

std::vector<double> FitBasis::mass() const {
  double integrals[2 * kMostTaps - 1];
  for (int r = 0; r < offsets(); ++r) integrals[r] = 1 / (offsets() * binomial(offsets() - 1, r));
  std::vector<double> entries(pairs());
  for_each_product([&](int pair, int moment, double weight) {
    const int cell = moment / offsets();
    entries[pair] += weight * integrals[moment % offsets()] * (edge(cell + 1) - edge(cell));
  });
  return entries;
}

std::vector<double> FitBasis::stiffness() const {
  std::vector<double> entries(pairs());
  for (int cell = 0; cell < cells(); ++cell) {
    for (int index = 0; index < order(); ++index) {
      const Weights row = penalty_root(cell, index);
      for (int i = 0; i <= degree_; ++i) {
        for (int j = 0; j <= degree_; ++j)
          entries[pair_of(unknown_of(cell + i), unknown_of(cell + j))] += row[i] * row[j];
      }
    }
  }
  return entries;
}

TapTable FitBasis::unfolding() const {
  TableBuilder table;
  for (int spline = 0; spline < cells() + degree_; ++spline)
    table.add(spline, unknown_of(spline), 1);
  return table.build(cells() + degree_, unknowns());
}

TapTable FitBasis::refinement_of(const FitBasis& coarser) const {
  TableBuilder table;
  const auto width = [&](int cell) { return edge(cell + 1) - edge(cell); };
  for (int spline = 0; spline < unknowns(); ++spline) {
    // Its coefficient is the blossom, at its inner knots, of any piece under it. The widest piece
    // is extrapolated least.
    int widest = std::max(spline - degree_, 0);
    for (int cell = widest; cell <= std::min(spline, cells() - 1); ++cell)
      widest = width(cell) > width(widest) ? cell : widest;
    const int cell = detail::bisect(0, coarser.cells() - 1,
                                    [&](int i) { return coarser.edge(i) <= edge(widest); });
    Weights weights;
    blossom_weights([&](int i) { return coarser.edge(cell + i); }, &knots_[spline + 1], degree_,
                    weights.data());
    for (int j = 0; j <= degree_; ++j) table.add(spline, coarser.unknown_of(cell + j), weights[j]);
  }
  return table.build(unknowns(), coarser.unknowns());
}

}  // namespace knotwork
