#include "api/fitting/axis_bands.h"

#include "api/fitting/direct.h"

namespace knotwork {

AxisBands::AxisBands(const FitBasis& basis, std::vector<double> gram, double smooth)
    : basis_(basis),
      gram_(std::move(gram)),
      mass_(basis.mass()),
      penalty_(basis.stiffness()),
      places_(BandOrder({basis}).places()) {
  for (double& own : mass_) own /= basis.length();
  for (double& own : penalty_) own *= smooth;
}

TapTable AxisBands::table(Mix mix) const {
  return table_of(basis_.unknowns(), basis_.unknowns(), [&](auto visit) {
    for (int row = 0; row < basis_.unknowns(); ++row)
      basis_.for_each_neighbour(
          row, [&](int column, int pair) { visit(row, column, entry(mix, pair)); });
  });
}

BandedFactors AxisBands::factors(Mix mix) const {
  std::vector<int> rows(places_.size());
  for (int row = 0; row < basis_.unknowns(); ++row) rows[places_[row]] = row;
  BandedFactors factors;
  std::vector<double> entries;
  for (const int row : rows) {
    std::int64_t first = places_[row], last = first;
    basis_.for_each_neighbour(row, [&](int column, int) {
      first = std::min(first, places_[column]), last = std::max(last, places_[column]);
    });
    entries.assign(last - first + 1, 0);
    basis_.for_each_neighbour(
        row, [&](int column, int pair) { entries[places_[column] - first] = entry(mix, pair); });
    factors.add_row(int(first), entries, row, row);
  }
  return factors;
}

bool AxisBands::is_positive_definite(Mix mix) const {
  Triangle band(basis_.unknowns(), int(BandOrder({basis_}).width()));
  for (int row = 0; row < basis_.unknowns(); ++row) {
    if (!(entry(mix, basis_.pair_of(row, row)) > 0)) return false;
    basis_.for_each_neighbour(row, [&](int column, int pair) {
      if (const std::int64_t offset = places_[column] - places_[row]; offset >= 0)
        band.row(places_[row])[offset] = entry(mix, pair);
    });
  }
  return band.factorise(DirectSolver::kLeastPivot);
}

double AxisBands::greatest_penalty() const {
  double greatest = 0;
  for (int i = 0; i < basis_.unknowns(); ++i)
    greatest = std::max(greatest, penalty_[basis_.pair_of(i, i)] / mass_[basis_.pair_of(i, i)]);
  return greatest * std::pow(4, basis_.order());
}

}  // namespace knotwork
