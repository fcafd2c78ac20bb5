#include "core/splines/least_squares.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/interrupt.h"

namespace knotwork {

namespace {

/// The points of a cell are condensed in batches of at most this many, which stay in the cache.
constexpr int kBatch = 256;

}  // namespace

CurveLeastSquares::CurveLeastSquares(const CurveData& data, std::vector<double> knots, int degree)
    : data_(data),
      knots_(std::move(knots)),
      degree_(degree),
      cells_(data.points()),
      splines_(std::size_t(data.points()) * (degree + 1)) {
  const double* const edges = &knots_[degree];
  for (int i = 0, cell = 0; i < data.points(); ++i) {
    check_interrupt(i);
    while (cell + 1 < cells() && edges[cell + 1] <= data.x[i] && edges[cell + 1] < edges[cells()])
      ++cell;
    cells_[i] = cell;
    detail::bspline_weights([&](int j) { return edges[cell + j]; }, data.x[i], degree, 0,
                            &splines_[std::size_t(i) * (degree + 1)]);
  }
}

int CurveLeastSquares::place_of(int coefficient) const {
  if (!data_.is_periodic) return coefficient;
  const int unknown = coefficient % cells(), from_end = cells() - unknown;
  return unknown < from_end ? 2 * unknown : 2 * from_end - 1;
}

/// At the start of a cell, from the coefficients of the one before on. It has Dierckx's scale, in
/// which the mean cell is 1 wide.
std::vector<double> CurveLeastSquares::jump_at(int cell) const {
  const double* const t = &knots_[cell - 1];
  const double at = knots_[cell + degree_],
               step = (knots_[cells() + degree_] - knots_[degree_]) / cells();
  std::vector<double> jump(degree_ + 2);
  for (int j = 0; j < degree_ + 2; ++j) {
    jump[j] = (t[j + degree_ + 1] - t[j]) / step;
    for (int i = j; i <= j + degree_ + 1; ++i) jump[j] /= i == degree_ + 1 ? 1 : (at - t[i]) / step;
  }
  return jump;
}

/// By modified Gram-Schmidt, which takes one square root for each column and not for each entry.
/// Unlike rotations, it would lose light points beside very heavy ones.
std::optional<Triangle> CurveLeastSquares::condensed(int begin, int count) const {
  const std::int64_t taps = degree_ + 1, fields = data_.fields;
  const auto [lightest, heaviest] = std::ranges::minmax(data_.weights.subspan(begin, count));
  if (count < 2 * taps || !(heaviest < 1000 * lightest)) return std::nullopt;
  std::vector<double> columns((taps + fields) * count);
  for (std::int64_t i = 0, point = begin; i < count; ++i, ++point) {
    const double weight = data_.weights[point] / heaviest;
    for (int j = 0; j < taps; ++j) columns[j * count + i] = weight * splines_[point * taps + j];
    for (std::int64_t field = 0; field < fields; ++field)
      columns[(taps + field) * count + i] = weight * data_.y[point * fields + field];
  }
  Triangle factor(taps, int(taps), fields);
  for (int j = 0; j < taps; ++j) {
    const double* const own = &columns[std::size_t(j) * count];
    const double squares = std::transform_reduce(own, own + count, own, 0.0);
    if (!std::isnormal(squares)) return std::nullopt;
    const double length = factor.row(j)[0] = heaviest * std::sqrt(squares);
    for (std::int64_t later = j + 1; later < taps + fields; ++later) {
      double* const other = &columns[later * count];
      const double share = std::transform_reduce(own, own + count, other, 0.0) / squares;
      for (int i = 0; i < count; ++i) other[i] -= share * own[i];
      factor.row(j)[later < taps ? later - j : later] = share * length;
    }
  }
  return factor;
}

Triangle CurveLeastSquares::factorise(double stiffness) const {
  const int taps = degree_ + 1, reach = degree_ + (stiffness > 0);
  const int width = std::min((data_.is_periodic ? 2 * reach : reach) + 1, unknowns());
  const auto first_place = [&](int start, int count) {
    int first = place_of(start);
    for (int j = 1; j < count; ++j) first = std::min(first, place_of(start + j));
    return first;
  };
  // Equations go in by their first column. Each is a run of points in one cell, or else a jump.
  struct Equations {
    int first, cell, begin, end;
  };
  std::vector<Equations> all;
  for (int begin = 0, end = 0; begin < data_.points(); begin = end) {
    const int limit = begin + std::min(kBatch, data_.points() - begin);
    while (end < limit && cells_[end] == cells_[begin]) ++end;
    all.push_back({first_place(cells_[begin], taps), cells_[begin], begin, end});
  }
  for (int cell = 1; stiffness > 0 && cell < cells(); ++cell)
    all.push_back({first_place(cell - 1, taps + 1), cell, 0, 0});
  std::ranges::sort(all, {},
                    [](const Equations& own) { return std::tuple(own.first, own.cell, own.end); });

  Triangle factor(unknowns(), width, data_.fields);
  std::vector<double> equation(width + data_.fields);
  const auto absorb = [&](int first, int start, std::span<const double> entries, double scale,
                          const double* sides) {
    std::ranges::fill(equation, 0);
    for (int j = 0; j < std::ssize(entries); ++j)
      equation[place_of(start + j) - first] += scale * entries[j];
    for (std::int64_t field = 0; sides && field < data_.fields; ++field)
      equation[width + field] = scale * sides[field];
    factor.absorb(first, equation);
  };
  for (std::int64_t done = 0; const auto& [first, cell, begin, end] : all) {
    check_interrupt(done++);
    if (begin == end) {
      absorb(first, cell - 1, jump_at(cell), stiffness, nullptr);
    } else if (const auto few = condensed(begin, end - begin)) {
      for (int j = 0; j < taps; ++j)
        absorb(first, cell + j, {few->row(j), std::size_t(taps - j)}, 1, few->row(j) + taps);
    } else {
      for (std::int64_t i = begin; i < end; ++i) {
        absorb(first, cell, std::span(splines_).subspan(i * taps, taps), data_.weights[i],
               data_.y.data() + i * data_.fields);
      }
    }
  }
  return factor;
}

std::optional<CurveFit> CurveLeastSquares::solve(double stiffness) const {
  const Triangle factor = factorise(stiffness);
  const std::int64_t fields = data_.fields, taps = degree_ + 1;
  CurveFit fit{knots_, std::vector<double>(knots().coefficients() * fields),
               std::vector<double>(data_.points())};
  std::vector<double> found(unknowns() * fields);
  for (int i = 0; i < unknowns(); ++i) {
    if (factor.row(i)[0] == 0) return std::nullopt;
    fit.mean_pivot += factor.row(i)[0] / unknowns();
    std::copy_n(factor.row(i) + factor.width(), fields, found.data() + i * fields);
  }
  factor.back_substitute(found.data(), fields);
  for (int j = 0; j < knots().coefficients(); ++j)
    std::copy_n(found.data() + place_of(j) * fields, fields, fit.coefficients.data() + j * fields);
  for (std::int64_t i = 0; i < data_.points(); ++i) {
    for (std::int64_t field = 0; field < fields; ++field) {
      double residual = -data_.y[i * fields + field];
      for (int j = 0; j < taps; ++j)
        residual += splines_[i * taps + j] * fit.coefficients[(cells_[i] + j) * fields + field];
      residual *= data_.weights[i];
      fit.misfits[i] += residual * residual;
    }
    fit.misfit += fit.misfits[i];
  }
  return fit;
}

}  // namespace knotwork
