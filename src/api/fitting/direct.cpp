#include "api/fitting/direct.h"

#include <numeric>

#include "api/checks.h"
#include "core/interrupt.h"

namespace knotwork {

BandOrder::BandOrder(const FitBases& bases)
    : bases_(bases), strides_(Dims::filled(int(bases.size()), 0)) {
  const auto reach = [](const FitBasis& basis) {
    return std::min(basis.degree() * (basis.is_periodic() ? 2 : 1), basis.unknowns() - 1);
  };
  // The band is set by the slowest axis's reach, times the lengths of all the others.
  std::vector<int> axes(bases.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](int a) {
    return std::pair(bases[a].unknowns() / (reach(bases[a]) + 1e-3), a);
  });
  for (const int a : axes) {
    strides_[a] = size_;
    width_ += reach(bases[a]) * size_;
    size_ *= bases[a].unknowns();
  }
}

std::int64_t BandOrder::place_along(int a, int unknown) const {
  const int from_end = bases_[a].unknowns() - unknown;
  return strides_[a] * (!bases_[a].is_periodic() ? unknown
                        : unknown < from_end     ? 2 * unknown
                                                 : 2 * from_end - 1);
}

std::vector<std::int64_t> BandOrder::places() const {
  std::vector<std::int64_t> places{0}, longer;
  for (int a = 0; a < std::ssize(bases_); ++a) {
    longer.clear();
    for (const std::int64_t start : places) {
      for (int i = 0; i < bases_[a].unknowns(); ++i) longer.push_back(start + place_along(a, i));
    }
    places.swap(longer);
  }
  return places;
}

Triangle BandOrder::band_of(const Executor& executor, const Scratch& entries) const {
  const Input given =
      Executor(executor.call(), Device::cpu(), executor.context()).input(entries.view, kFloat64);
  Triangle band(size_, int(width_));
  const auto read = [&](auto& self, int a, const double* from, std::int64_t row,
                        std::int64_t column) -> void {
    const FitBasis& basis = bases_[a];
    for (int i = 0; i < basis.unknowns(); ++i) {
      basis.for_each_neighbour(i, [&](int j, int pair) {
        const double* const entry = from + pair * given.view.strides[a];
        const std::int64_t p = row + place_along(a, i), q = column + place_along(a, j);
        if (a + 1 < std::ssize(bases_)) return self(self, a + 1, entry, p, q);
        if (q >= p) band.row(p)[q - p] = *entry;
      });
    }
  };
  read(read, 0, static_cast<const double*>(given.view.data), 0, 0);
  return band;
}

DirectSolver::DirectSolver(const Executor& executor, const FitBases& bases, const Scratch& matrix)
    : order_(bases), places_(order_.places()), factor_(order_.band_of(executor, matrix)) {
  is_regular_ = factor_.factorise(kLeastPivot);
}

DirectSolver::DirectSolver(const Executor& executor, const FitBasis& basis, const Scratch& data,
                           double smooth)
    : order_({basis}), places_(order_.places()), factor_(order_.size(), int(order_.width())) {
  // The data alone may be singular. Adding what it has been rounded by anyway keeps its pivots
  // positive.
  constexpr double kRounding = 0x1p-48;
  Triangle root = order_.band_of(executor, data);
  for (std::int64_t i = 0; i < root.size(); ++i) root.row(i)[0] *= 1 + kRounding;
  root.factorise(kRounding / 4);

  const auto place = [&](int spline) { return places_[basis.unknown_of(spline)]; };
  std::vector<std::pair<std::int64_t, int>> cells(basis.cells());
  for (int cell = 0; cell < basis.cells(); ++cell) {
    cells[cell] = {place(cell), cell};
    for (int j = 1; j <= basis.degree(); ++j)
      cells[cell].first = std::min(cells[cell].first, place(cell + j));
  }
  if (basis.is_periodic()) std::ranges::sort(cells);
  std::vector<double> equation(root.width());
  auto next = cells.begin();
  for (std::int64_t first = 0; first < root.size(); ++first) {
    check_interrupt(first);
    for (; next != cells.end() && next->first == first; ++next) {
      for (int index = 0; index < basis.order(); ++index) {
        const FitBasis::Weights row = basis.penalty_root(next->second, index);
        std::ranges::fill(equation, 0);
        for (int j = 0; j <= basis.degree(); ++j)
          equation[place(next->second + j) - first] += std::sqrt(smooth) * row[j];
        factor_.absorb(first, equation);
      }
    }
    factor_.absorb(first, {root.row(first), equation.size()});
  }
}

Scratch DirectSolver::solve(const Executor& executor, const Scratch& sides) const {
  const Executor host(executor.call(), Device::cpu(), executor.context());
  const Scratch given = host.copy_of(sides.view, kFloat64);
  const std::int64_t columns = given.view.size() / order_.size();
  std::vector<double> ordered(given.view.size());
  for (std::int64_t i = 0; i < order_.size(); ++i)
    std::copy_n(numbers_of(given) + i * columns, columns, &ordered[places_[i] * columns]);
  factor_.solve(ordered.data(), columns);
  for (std::int64_t i = 0; i < order_.size(); ++i)
    std::copy_n(&ordered[places_[i] * columns], columns, numbers_of(given) + i * columns);
  return executor.device().is_cuda() ? executor.copy_of(given.view, kFloat64) : given;
}

double DirectSolver::trace_with(const Executor& executor, const Scratch& other) const {
  return factor_.inverse().trace_with(order_.band_of(executor, other));
}

}  // namespace knotwork
