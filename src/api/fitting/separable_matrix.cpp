#include "api/fitting/separable_matrix.h"

#include "api/fitting/direct.h"

namespace knotwork {

namespace {

/// The entries of a symmetric band on one axis's unknowns.
using Band = std::vector<double>;

Band scaled(Band band, double factor) {
  for (double& entry : band) entry *= factor;
  return band;
}

struct AxisBands {
  const FitBasis& basis;
  Band gram, mass, penalty;

  /// (G + (σ - 1) M + K) / σ
  Band shifted(double shift) const {
    Band sum(mass.size());
    for (std::size_t i = 0; i < sum.size(); ++i)
      sum[i] = (gram[i] + (shift - 1) * mass[i] + penalty[i]) / shift;
    return sum;
  }

  /// Roughly the greatest eigenvalue of the penalty, relative to the mass.
  double greatest_penalty() const {
    double greatest = 0;
    for (int i = 0; i < basis.unknowns(); ++i)
      greatest = std::max(greatest, penalty[basis.pair_of(i, i)] / mass[basis.pair_of(i, i)]);
    return greatest * std::pow(4, basis.order());
  }
};

TapTable as_table(const FitBasis& basis, const Band& band) {
  return table_of(basis.unknowns(), basis.unknowns(), [&](auto visit) {
    for (int row = 0; row < basis.unknowns(); ++row)
      basis.for_each_neighbour(row, [&](int column, int pair) { visit(row, column, band[pair]); });
  });
}

BandedFactors factorise(const FitBasis& basis, const Band& band) {
  const std::vector<std::int64_t> places = BandOrder({basis}).places();
  std::vector<int> rows(places.size());
  for (int row = 0; row < basis.unknowns(); ++row) rows[places[row]] = row;
  BandedFactors factors;
  Band entries;
  for (const int row : rows) {
    std::int64_t first = places[row], last = first;
    basis.for_each_neighbour(row, [&](int column, int) {
      first = std::min(first, places[column]), last = std::max(last, places[column]);
    });
    entries.assign(last - first + 1, 0);
    basis.for_each_neighbour(
        row, [&](int column, int pair) { entries[places[column] - first] = band[pair]; });
    factors.add_row(int(first), entries, row, row);
  }
  return factors;
}

/// The ladder ends near the second greatest penalty, since one stiff axis alone spoils nothing.
std::vector<double> shifts_for(const std::vector<AxisBands>& axes) {
  constexpr double kRatio = 32, kReach = 4;
  std::vector<double> penalties, shifts{1};
  for (const AxisBands& axis : axes) penalties.push_back(axis.greatest_penalty());
  std::ranges::sort(penalties, std::greater());
  while (shifts.back() * kReach < penalties[1]) shifts.push_back(shifts.back() * kRatio);
  return shifts;
}

}  // namespace

SeparableMatrix::SeparableMatrix(Executor& executor, const FitBases& bases,
                                 const Observations& data, std::span<const double> smooth)
    : executor_(executor), total_weight_(data.total_weight), storage_(executor.new_storage()) {
  const Executor host(executor.call(), Device::cpu(), executor.context());
  const int rank = int(bases.size());
  std::vector<AxisBands> axes;
  for (int a = 0; a < rank; ++a) {
    const FitBasis& basis = bases[a];
    const double stiffness = smooth[a] / total_weight_ * (volume_of(bases) / basis.length());
    axes.push_back({basis, data.axis_grams[a], scaled(basis.mass(), 1 / basis.length()),
                    scaled(basis.stiffness(), stiffness)});
    is_regular_ &=
        DirectSolver(host, {basis}, host.copy_of(axes[a].shifted(1), kFloat64)).is_regular();
  }
  if (!is_regular_) return;
  for (int a = 0; a < rank; ++a) {
    gram_.add(a, as_table(bases[a], axes[a].gram));
    if (smooth[a] == 0) continue;
    SeparableMap& penalty = penalties_.emplace_back();
    for (int b = 0; b < rank; ++b)
      penalty.add(b, as_table(bases[b], b == a ? axes[b].penalty : axes[b].mass));
  }
  for (const double shift : shifts_for(axes)) {
    Rung& rung = ladder_.emplace_back(Rung{shift});
    for (const AxisBands& axis : axes) {
      rung.solvers.emplace_back(factors_.emplace_back(factorise(axis.basis, axis.shifted(shift))),
                                *storage_);
    }
  }
}

Scratch SeparableMatrix::times(const Scratch& x) const {
  Scratch sum = gram_.apply_bands(executor_, x);
  for (const SeparableMap& penalty : penalties_)
    combine(executor_, 1, sum, 1, penalty.apply_bands(executor_, x), sum);
  combine(executor_, total_weight_, sum, 0, sum, sum);
  return sum;
}

Scratch SeparableMatrix::solve_roughly(const Scratch& side) const {
  Scratch sum = executor_.scratch(side.view.shape, kFloat64);
  const Scratch halfway[] = {executor_.scratch(side.view.shape, kFloat64),
                             executor_.scratch(side.view.shape, kFloat64)};
  for (const auto& [shift, solvers] : ladder_) {
    const Scratch* solved = &side;
    for (int a = 0; a < std::ssize(solvers); ++a) {
      solvers[a].solve(executor_, solved->view, halfway[a % 2].view, a);
      solved = &halfway[a % 2];
    }
    combine(executor_, 1 / shift / total_weight_, *solved, shift > 1 ? 1 : 0, sum, sum);
  }
  return sum;
}

}  // namespace knotwork
