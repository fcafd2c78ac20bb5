#include "core/banded.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "core/huge_pages.h"
#include "core/interrupt.h"

namespace knotwork {

void BandedFactors::reserve(std::int64_t rows, int width) {
  reserve_in_huge_pages(rows_, rows + kMaxBand);
  reserve_in_huge_pages(multipliers_, rows * (width - 1) + std::int64_t{4} * kMaxBand * kMaxBand);
}

int BandedFactors::eliminate(int first_column, std::span<const double> entries,
                             double* work) const {
  const int before = size() - first_column;
  int width = static_cast<int>(entries.size());
  const auto widen = [&](int least) {
    while (width < least) work[width++] = 0;
  };
  std::ranges::copy(entries, work);
  widen(before + 1);
  for (int j = 0; j < before; ++j) {
    const FactorRow& above = rows_[stored_count() - before + j];
    const double* upper = multipliers_.data() + above.first + above.before;
    widen(j + 1 + int(above.after));
    for (int k = 0; k < above.after; ++k) work[j + 1 + k] -= work[j] * upper[k];
  }
  return width;
}

double BandedFactors::pivot_of(int first_column, std::span<const double> entries) const {
  double work[2 * kMaxBand + 1];
  const int width = eliminate(first_column, entries, work), diagonal = size() - first_column;
  double greatest = 0;
  for (int j = diagonal; j < width; ++j) greatest = std::max(greatest, std::abs(work[j]));
  return std::abs(work[diagonal]) / greatest;
}

void BandedFactors::add_row(int first_column, std::span<const double> entries, int source,
                            int target) {
  check_interrupt(size());
  const int before = size() - first_column;
  int width = static_cast<int>(entries.size());
  if (before < 0 || before > kMaxBand || width - 1 - before > kMaxBand) {
    throw std::logic_error("knotwork: a matrix row lies outside the supported band");
  }
  if (before == 1 && width == 3 && rows_.back().after == 1) {
    // Nearly every row of a cubic's matrix. The general loops take three times as long over it.
    const double scale = 1 / (entries[1] - entries[0] * multipliers_.back());
    regular_ &= std::isfinite(scale) && scale != 0;
    rows_.push_back({scale, std::ssize(multipliers_), 1, 1, source, target});
    multipliers_.push_back(entries[0] * scale);
    multipliers_.push_back(entries[2] * scale);
    return;
  }
  double work[2 * kMaxBand + 1];
  width = eliminate(first_column, entries, work);
  const double scale = 1 / work[before];
  regular_ &= std::isfinite(scale) && scale != 0;

  band_ = std::max({band_, before, width - 1 - before});
  rows_.push_back({scale, std::ssize(multipliers_), before, width - 1 - before, source, target});
  for (int j = before - 1; j >= 0; --j) multipliers_.push_back(work[j] * scale);
  for (int j = before + 1; j < width; ++j) multipliers_.push_back(work[j] * scale);
}

BandedFactors BandedFactors::transposed() const {
  // Transposing would move the row scales from before the sweeps to after them. Rescaling the
  // multipliers moves them back, so that the same two sweeps serve.
  const auto for_each_entry = [&](auto visit) {
    for (int i = 0; i < stored_count(); ++i) {
      check_interrupt(i);
      const FactorRow& row = rows_[i];
      for (int j = 0; j < row.before + row.after; ++j) {
        const int column = j < row.before ? i - 1 - j : i + 1 + j - int(row.before);
        visit(column, i - column, multipliers_[row.first + j] * rows_[column].scale / row.scale);
      }
    }
  };
  BandedFactors result;
  result.band_ = band_;
  result.repeated_ = repeated_;
  for (const FactorRow& row : rows_) {
    result.rows_.push_back({row.scale, 0, 0, 0, row.target, row.source});
  }
  for_each_entry([&](int i, int offset, double /*multiplier*/) {
    FactorRow& row = result.rows_[i];
    row.before = std::max(int(row.before), -offset);
    row.after = std::max(int(row.after), offset);
  });
  std::int64_t count = 0;
  for (FactorRow& row : result.rows_) {
    row.first = count;
    count += row.before + row.after;
  }
  result.multipliers_.resize(count);
  for_each_entry([&](int i, int offset, double multiplier) {
    const FactorRow& row = result.rows_[i];
    result.multipliers_[row.first + (offset < 0 ? -offset : row.before + offset) - 1] = multiplier;
  });
  return result;
}

InnerRows BandedFactors::inner_rows() const {
  const auto band_of = [](const FactorRow& row) { return int(std::max(row.before, row.after)); };
  int begin = stored_count() / 2, end = begin;
  const int band = band_of(rows_[begin]);
  while (begin > 0 && band_of(rows_[begin - 1]) <= band) --begin;
  while (end < stored_count() && band_of(rows_[end]) <= band) ++end;
  return {begin + band_, end + repeated_.repeats - band_, band};
}

std::optional<int> BandedFactors::lead_in(int segment_rows, int most) const {
  constexpr double kNegligible = 0x1p-70;
  int longest = 0;
  for (std::int64_t cut = segment_rows; cut < stored_count(); cut += segment_rows) {
    for (const bool is_forward : {true, false}) {
      // influence[j] bounds the effect on the segment of an error j + 1 rows beyond those taken.
      std::array<double, kMaxBand + 1> influence{};
      std::fill_n(influence.begin(), band_, 1.0);
      const std::int64_t available = is_forward ? cut : stored_count() - cut;
      int taken = 0;
      for (int live = band_; live > 0 && taken < available; ++taken) {
        if (taken == most) return std::nullopt;
        const FactorRow& row = rows_[is_forward ? cut - 1 - taken : cut + taken];
        const double* own = multipliers_.data() + row.first + (is_forward ? 0 : row.before);
        const int count = int(is_forward ? row.before : row.after);
        const double passed = influence[0];
        live = std::max(live, count);
        for (int j = 0; j < live; ++j) {
          influence[j] = influence[j + 1] + (j < count ? passed * std::abs(own[j]) : 0);
        }
        while (live > 0 && influence[live - 1] <= kNegligible) influence[--live] = 0;
      }
      longest = std::max(longest, taken);
    }
  }
  return longest;
}

void add_with_pivoting(BandedFactors& factors, std::vector<Equation>& equations) {
  while (!equations.empty()) {
    auto best = equations.begin();
    double greatest = 0;
    for (auto next = best; next != equations.end() && next->first_column <= factors.size();
         ++next) {
      if (const double pivot = factors.pivot_of(next->first_column, next->entries());
          pivot > greatest) {
        greatest = pivot;
        best = next;
      }
      // Choosing a later equation would push this one down a row, and out of the band.
      if (factors.size() + (next - equations.begin()) - next->first_column == kMaxBand) break;
    }
    factors.add_row(best->first_column, best->entries(), best->source);
    equations.erase(best);
  }
}

// Taking equations alternately from the start and the end of the period makes the matrix banded, at
// twice the width. Ahead of them comes a row for each repeated unknown, which copies the original.
BandedFactors factorise_cyclic(const CyclicSystem& system) {
  const int period = system.equations, middle = system.first + system.width / 2;
  const int repeats = system.length - period;
  const auto row_of = [&](int unknown) {
    const int i = ((unknown - middle) % period + period) % period;
    return repeats + (i < period - i ? 2 * i : 2 * (period - i) - 1);
  };
  BandedFactors factors;
  const int steady = system.is_uniform ? BandedFactors::repeatable(period) : 0;
  factors.reserve(system.length - steady, 2 * system.width - 1);

  std::vector<int> repeated(repeats);
  for (int j = 0; j < repeats; ++j) repeated[j] = j < middle ? j : j + period;
  std::ranges::sort(repeated, {}, row_of);
  for (const int unknown : repeated) {
    std::vector<double> entries(row_of(unknown) - factors.size() + 1);
    entries.front() = 1;
    entries.back() = -1;
    factors.add_row(factors.size(), entries, -1, unknown);
  }

  std::vector<double> given(system.width), entries;
  std::vector<int> columns(system.width);
  for (int turn = 0; turn < period; ++turn) {
    if (turn == BandedFactors::kSettlingRows && steady > 0) {
      factors.repeat(steady);
      turn += steady;
    }
    const int i = turn % 2 == 0 ? turn / 2 : period - 1 - turn / 2;
    system.entries(i, given.data());
    for (int j = 0; j < system.width; ++j) columns[j] = row_of(system.first + i + j);
    const auto [lowest, highest] = std::ranges::minmax(columns);
    entries.assign(highest - lowest + 1, 0);
    for (int j = 0; j < system.width; ++j) entries[columns[j] - lowest] += given[j];
    factors.add_row(lowest, entries, i, middle + i);
  }
  return factors;
}

}  // namespace knotwork
