#include "api/fitting/cross_validation.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace knotwork {

namespace {

class Scores {
 public:
  explicit Scores(const std::function<double(double)>& score) : score_(score) {}

  double at(double x) {
    const auto [entry, is_new] = known_.emplace(x, HUGE_VAL);
    if (const double found = is_new ? score_(x) : entry->second; std::isfinite(found))
      entry->second = found;
    return entry->second;
  }

  double best() const { return best_entry()->first; }

  /// Tries the lowest point of the parabola through the best and its neighbours. Returns how far
  /// that is from the best.
  double refine() {
    const auto middle = best_entry();
    if (middle == known_.begin() || std::next(middle) == known_.end()) return 0;
    const auto [x, y] = *middle;
    const double above = std::prev(middle)->first - x, below = x - std::next(middle)->first;
    const double rise_above = std::prev(middle)->second - y,
                 rise_below = std::next(middle)->second - y;
    double move = (above * above * rise_below - below * below * rise_above) /
                  (2 * (above * rise_below + below * rise_above));
    // Beside one neighbour that is far off, parabolas creep.
    constexpr double kMostLopsided = 8, kGolden = 0.382;
    if (!std::isfinite(move) || std::max(above, below) > kMostLopsided * std::min(above, below))
      move = kGolden * (above > below ? above : -below);
    at(x + move);
    return std::fabs(move);
  }

 private:
  using Known = std::map<double, double, std::greater<>>;

  Known::const_iterator best_entry() const {
    return std::ranges::min_element(known_, {}, &Known::value_type::second);
  }

  const std::function<double(double)>& score_;
  Known known_;
};

}  // namespace

double least_score(const std::function<double(double)>& score, const SearchRange& range) {
  Scores scores(score);
  const auto power = [&](int k) { return range.high - k; };
  const int last = std::max(int(range.high - range.low), 0);
  if (range.start) {
    const int first = std::clamp(int(std::round(range.high - *range.start)), 0, last);
    int k = first;
    // A lower power that cannot be solved ends the walk. From one that cannot, it goes up.
    while (k > 0 &&
           (std::isinf(scores.at(power(k))) || scores.at(power(k - 1)) < scores.at(power(k))))
      --k;
    while (k >= first && k < last && scores.at(power(k + 1)) < scores.at(power(k))) ++k;
    scores.at(power(k));
  } else {
    for (int k = 0; k <= last; ++k) scores.at(power(k));
  }
  const double precision = range.start ? 0.1 : 1e-5;
  for (int step = 0; step < (range.start ? 3 : 30) && scores.refine() > precision;) ++step;
  return scores.best();
}

}  // namespace knotwork
