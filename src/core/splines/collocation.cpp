#include "core/splines/collocation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/huge_pages.h"

namespace knotwork {

namespace {

/// The places in `orders`, from the lowest order up.
std::vector<int> by_order(std::span<const int> orders) {
  std::vector<int> places(orders.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](int place) { return orders[place]; });
  return places;
}

/// An equation on the B-splines of a cell.
Equation equation_at(const Knots& knots, int cell, double x, int order, int source) {
  Equation equation{cell, source, knots.degree + 1, {}};
  knots.weigh(cell, x, order, equation.weights);
  if (equation.weights[knots.degree] == 0) --equation.width;  // the node is a knot
  return equation;
}

}  // namespace

std::vector<double> not_a_knot_knots(std::span<const double> x, int degree) {
  std::vector<double> t;
  reserve_in_huge_pages(t, x.size() + degree + 1);
  t.assign(degree + 1, x.front());
  for (std::size_t i = degree / 2 + 1; i + (degree + 1) / 2 < x.size(); ++i) {
    t.push_back(degree % 2 == 1 ? x[i] : (x[i - 1] + x[i]) / 2);
  }
  t.insert(t.end(), degree + 1, x.back());
  return t;
}

std::vector<double> clamped_knots(std::span<const double> x, int degree) {
  std::vector<double> t;
  reserve_in_huge_pages(t, x.size() + 2 * degree);
  t.assign(degree, x.front());
  t.insert(t.end(), x.begin(), x.end());
  t.insert(t.end(), degree, x.back());
  return t;
}

std::vector<double> periodic_knots(std::span<const double> x, int degree) {
  const int cells = static_cast<int>(x.size()) - 1;
  std::vector<double> t = clamped_knots(x, degree);
  double* const domain = t.data() + degree;
  for (int i = 1; degree % 2 == 0 && i < cells; ++i) domain[i] -= (x[i] - x[i - 1]) / 2;
  const auto width = [&](int cell) { return domain[cell + 1] - domain[cell]; };
  for (int i = 0; i < degree; ++i) {
    domain[-i - 1] = domain[-i] - width(cells - 1 - i % cells);
    domain[cells + i + 1] = domain[cells + i] + width(i % cells);
  }
  return t;
}

BandedFactors factorise_collocation(std::span<const double> x, const Knots& knots,
                                    std::span<const int> first, std::span<const int> last) {
  const int count = static_cast<int>(x.size());
  const double* const starts = knots.domain().x;
  const PieceRange live = knots.live_cells();
  BandedFactors factors;
  factors.reserve(knots.coefficients(), knots.degree + 1);

  // Values alone make a totally positive matrix, which needs no pivoting. Derivatives spoil that
  // near the ends, so there the equations wait until pivoting orders them.
  const int end_nodes = first.empty() && last.empty() ? 0 : 2 * knots.degree;
  std::vector<Equation> waiting;
  int cell = live.begin;
  const auto add_row = [&](int node, int order, int source) {
    while (cell + 1 < live.end && starts[cell + 1] <= x[node]) ++cell;
    const Equation equation = equation_at(knots, cell, x[node], order, source);
    if (node < end_nodes || node >= count - end_nodes) return waiting.push_back(equation);
    if (node == end_nodes) add_with_pivoting(factors, waiting);
    factors.add_row(cell, equation.entries(), source);
  };
  add_row(0, 0, 0);
  for (const int place : by_order(first)) add_row(0, first[place], count + place);
  for (int node = 1; node < count - 1; ++node) add_row(node, 0, node);
  std::vector<int> places = by_order(last);
  std::ranges::reverse(places);
  for (const int place : places) {
    add_row(count - 1, last[place], count + static_cast<int>(first.size()) + place);
  }
  add_row(count - 1, 0, count - 1);
  add_with_pivoting(factors, waiting);
  return factors;
}

BandedFactors factorise_periodic_collocation(std::span<const double> x, const Knots& knots) {
  // At an odd degree the nodes are knots, where the last B-spline of a cell is still zero.
  const int width = knots.degree | 1;
  const auto entries = [&](int node, double* row) {
    double weights[kMaxFitDegree + 1];
    knots.weigh(node, x[node], 0, weights);
    std::copy_n(weights, width, row);
  };
  return factorise_cyclic({.equations = static_cast<int>(x.size()) - 1,
                           .first = 0,
                           .width = width,
                           .length = knots.coefficients(),
                           .entries = entries});
}

int first_unsupported_node(std::span<const double> x, const Knots& knots, int skipped) {
  const int last = static_cast<int>(x.size()) - 1;
  const Breakpoints domain = knots.domain();
  const PieceRange live = knots.live_cells();
  for (int node = 0; node <= last; ++node) {
    const int row = node == 0 ? 0 : node == last ? knots.coefficients() - 1 : node + skipped;
    const int lowest = std::max(row - knots.degree, live.begin), end = std::min(row + 1, live.end);
    if (lowest >= end || x[node] < domain.x[lowest] || x[node] > domain.x[end]) return node;
    if (x[node] == domain.x[end] && end < live.end) return node;
  }
  return -1;
}

}  // namespace knotwork
