#include "core/banded.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

namespace knotwork {

namespace {
constexpr int kMaxBand = SweepProblem::kMaxBand;
}

int Sweep::lead_in(int segment_rows) const {
  constexpr double kNegligible = 0x1p-70;
  const auto rows = static_cast<std::int64_t>(steps.size());
  std::int64_t longest = 0;
  for (std::int64_t begin = segment_rows; begin < rows; begin += segment_rows) {
    // influence[j] bounds the effect on the segment of an error j + 1 rows before `row`.
    std::array<double, kMaxBand + 1> influence{};
    std::fill_n(influence.begin(), kMaxBand, 1.0);
    std::int64_t row = begin;
    while (row > 0 && *std::max_element(influence.begin(), influence.end()) > kNegligible) {
      const SweepRow& step = steps[--row];
      const double own = influence[0];
      for (int j = 0; j < kMaxBand; ++j) {
        influence[j] = influence[j + 1];
        if (j < step.count) influence[j] += own * std::abs(multipliers[step.first + j]);
      }
    }
    longest = std::max(longest, begin - row);
  }
  return static_cast<int>(longest);
}

void BandedFactors::add_row(int first_column, std::span<const double> entries, int source) {
  const int row = static_cast<int>(lower_.steps.size());
  const int before = row - first_column;
  int after = static_cast<int>(entries.size()) - 1 - before;
  if (before < 0 || before > kMaxBand || after > kMaxBand) {
    throw std::logic_error("knotwork: a matrix row lies outside the supported band");
  }
  std::array<double, 2 * kMaxBand + 1> work{};
  std::copy(entries.begin(), entries.end(), work.begin());

  for (int j = 0; j < before; ++j) {
    const SweepRow& above = upper_.steps[first_column + j];
    for (int k = 0; k < above.count; ++k) {
      work[j + 1 + k] -= work[j] * upper_.multipliers[above.first + k];
    }
    after = std::max(after, j + above.count - before);
  }
  after = std::max(after, 0);
  const double scale = 1 / work[before];
  regular_ &= std::isfinite(scale) && scale != 0;

  lower_.steps.push_back({scale, std::ssize(lower_.multipliers), before, source});
  for (int j = before - 1; j >= 0; --j) lower_.multipliers.push_back(work[j] * scale);
  upper_.steps.push_back({1.0, std::ssize(upper_.multipliers), after, row});
  for (int k = 1; k <= after; ++k) upper_.multipliers.push_back(work[before + k] * scale);
}

Sweep BandedFactors::backward() const {
  return {{upper_.steps.rbegin(), upper_.steps.rend()}, upper_.multipliers};
}

}  // namespace knotwork
