#include "core/resample/tap_table.h"

#include <map>
#include <numeric>

namespace knotwork {

TapTable::TapTable(const TapRule& rule)
    : inputs_(static_cast<int>(rule.inputs)), is_mean_(rule.is_mean() && !rule.is_fixed_point) {
  starts_.reserve(rule.outputs + 1);
  indices_.reserve(rule.outputs * rule.most_taps());
  weights_.reserve(indices_.capacity());
  starts_.push_back(0);
  for (std::int64_t j = 0; j < rule.outputs; ++j) add_row(rule, j);
  if (rule.is_transposed) transpose();
  find_interior();
  const double ratio = double(rule.step) / rule.pitch;
  measure_interior(std::min(rule.is_transposed && ratio > 0 ? 1 / ratio : ratio, double(inputs_)));
}

TapTable::TapTable(int inputs, std::vector<int> starts, std::vector<int> indices,
                   std::vector<double> weights)
    : inputs_(inputs),
      starts_(std::move(starts)),
      indices_(std::move(indices)),
      weights_(std::move(weights)) {
  find_interior();
  const std::vector<int> first = firsts();
  measure_interior(
      first.size() > 1 ? double(first.back() - first.front()) / double(first.size() - 1) : 1);
}

std::size_t TapTable::bytes() const {
  return (starts_.capacity() + indices_.capacity()) * sizeof(int) +
         weights_.capacity() * sizeof(double);
}

TapTable TapTable::transposed() const {
  TapTable copy = *this;
  copy.transpose();
  return {copy.inputs_, std::move(copy.starts_), std::move(copy.indices_),
          std::move(copy.weights_)};
}

bool TapTable::is_linear() const {
  for (int j = 0; j < outputs(); ++j) {
    const auto row = weights().subspan(starts_[j], starts_[j + 1] - starts_[j]);
    if (row.size() > 2 || std::accumulate(row.begin(), row.end(), 0.0) != 1 ||
        std::ranges::min(row) < 0) {
      return false;
    }
  }
  return true;
}

void TapTable::add_row(const TapRule& rule, std::int64_t j) {
  const int first = starts_.back();
  const TapRule::Footprint taps = rule.footprint(j);
  for (std::int64_t sample = taps.first; sample <= taps.last; ++sample) {
    if (const double weight = rule.weight(taps, sample); weight != 0) {
      indices_.push_back(static_cast<int>(rule.fold(taps, sample)));
      weights_.push_back(weight);
    }
  }
  if (rule.edge != Edge::kDrop && (taps.first < 0 || taps.last >= rule.inputs)) merge_row(first);
  const std::span<double> row = std::span(weights_).subspan(first);
  const double total = std::accumulate(row.begin(), row.end(), 0.0);
  for (double& weight : row) weight = rule.normalised(weight, total);
  starts_.push_back(static_cast<int>(indices_.size()));
}

/// Sorts the last row, and adds up the taps that the edge has folded onto one index.
void TapTable::merge_row(int first) {
  std::map<int, double> merged;
  for (std::size_t k = first; k < indices_.size(); ++k) merged[indices_[k]] += weights_[k];
  indices_.resize(first);
  weights_.resize(first);
  for (const auto& [index, weight] : merged) {
    if (weight == 0) continue;
    indices_.push_back(index);
    weights_.push_back(weight);
  }
}

void TapTable::transpose() {
  std::vector<int> starts(inputs_ + 1);
  for (const int index : indices_) starts[index + 1] += index != kFillTap;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> indices(starts.back()), next = starts;
  std::vector<double> weights(starts.back());
  for (int j = 0; j < outputs(); ++j) {
    for (int k = starts_[j]; k < starts_[j + 1]; ++k) {
      if (indices_[k] == kFillTap) continue;
      const int place = next[indices_[k]]++;
      indices[place] = j;
      weights[place] = weights_[k];
    }
  }
  inputs_ = outputs();
  starts_ = std::move(starts);
  indices_ = std::move(indices);
  weights_ = std::move(weights);
}

void TapTable::find_interior() {
  constexpr int kWidestGap = 2;  // left by a zero of the filter; a wider one wraps around
  for (int j = 0, begin = 0, reached = 0; j < outputs(); ++j) {
    if (!is_empty(j)) {
      const bool has_seam = std::adjacent_find(indices_.begin() + starts_[j],
                                               indices_.begin() + starts_[j + 1], [](int a, int b) {
                                                 return b - a > kWidestGap;
                                               }) != indices_.begin() + starts_[j + 1];
      if (has_seam || lowest(j) == kFillTap) {
        begin = j + 1;
      } else if (highest(j) < reached) {
        begin = j;
      }
      reached = begin > j ? 0 : lowest(j);
    }
    if (j + 1 - begin > interior_.size()) interior_ = {begin, j + 1};
  }
}

void TapTable::measure_interior(double slope) {
  const std::vector<int> first = firsts(), end = ends();
  for (int k = 0, open = 0; k < interior_.size(); ++k) {
    if (is_empty(interior_.begin + k)) continue;
    while (end[open] <= first[k]) ++open;
    interior_.width = std::max(interior_.width, end[k] - first[k]);
    interior_.fan_out = std::max(interior_.fan_out, k + 1 - open);
  }
  interior_.slope = slope;
  double lead = 0;  // how far `first` is ahead of the slope, since any earlier output
  for (int k = 1; k < interior_.size(); ++k) {
    lead = std::max(lead + (first[k] - first[k - 1]) - slope, 0.0);
    interior_.slack = std::max(interior_.slack, lead);
  }
  interior_.slack += 1e-3;  // so that rounding cannot shorten a span
}

std::vector<int> TapTable::firsts() const {
  std::vector<int> result(interior_.size());
  int first = inputs_ - 1;
  for (int j = interior_.end - 1; j >= interior_.begin; --j) {
    if (!is_empty(j)) first = std::min(first, lowest(j));
    result[j - interior_.begin] = first;
  }
  return result;
}

std::vector<int> TapTable::ends() const {
  std::vector<int> result(interior_.size());
  int end = 0;
  for (int j = interior_.begin; j < interior_.end; ++j) {
    if (!is_empty(j)) end = std::max(end, highest(j) + 1);
    result[j - interior_.begin] = end;
  }
  return result;
}

}  // namespace knotwork
