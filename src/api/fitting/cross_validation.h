#pragma once

#include <functional>
#include <optional>

namespace knotwork {

/// Where to look for the least score, in powers of ten.
struct SearchRange {
  double low, high;
  /// If scores are costly, the search walks downhill from here, and ends sooner. Else it tries all.
  std::optional<double> start;
};

/// The argument with the least score. One that is not finite never wins, and a tie goes to the
/// highest.
double least_score(const std::function<double(double)>& score, const SearchRange& range);

}  // namespace knotwork
