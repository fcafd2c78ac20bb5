#pragma once

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/resample/tap_table.h"

namespace knotwork {

/// Gathers the entries of a table in any order, and adds up those that meet.
class TableBuilder {
 public:
  void add(int output, int input, double weight) {
    if (weight != 0) entries_.emplace_back(output, input, weight);
  }

  TapTable build(int outputs, int inputs) {
    std::ranges::sort(entries_);
    std::vector<int> starts(outputs + 1), indices;
    std::vector<double> weights;
    for (const auto& [output, input, weight] : entries_) {
      if (starts[output + 1] == 0 || indices.back() != input) {
        ++starts[output + 1];
        indices.push_back(input);
        weights.push_back(0);
      }
      weights.back() += weight;
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return {inputs, std::move(starts), std::move(indices), std::move(weights)};
  }

 private:
  std::vector<std::tuple<int, int, double>> entries_;
};

}  // namespace knotwork
