#include "core/splines/adaptive_knots.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "core/interrupt.h"

namespace knotwork {

namespace {

/// The points from one knot to the next, and their misfit.
struct Stretch {
  int begin, end;
  double misfit;

  bool operator<(const Stretch& other) const {
    return misfit != other.misfit ? misfit < other.misfit : begin > other.begin;
  }
};

/// A weight on the data, against the jumps, and how far its fit's misfit is above the goal.
struct Trial {
  double weight, excess;
};

/// The root of the hyperbola through three trials. The last may have an infinite weight.
double rational_root(const Trial& a, const Trial& b, const Trial& c) {
  const double first = a.excess * (b.excess - c.excess), second = b.excess * (c.excess - a.excess),
               third = c.excess * (a.excess - b.excess);
  if (std::isinf(c.weight)) return -(a.weight * second + b.weight * first) / third;
  return -(a.weight * b.weight * third + b.weight * c.weight * first +
           c.weight * a.weight * second) /
         (a.weight * first + b.weight * second + c.weight * third);
}

class KnotSearch {
 public:
  KnotSearch(const CurveData& data, const SplrepOptions& options)
      : data_(data),
        options_(options),
        last_(int(data.x.size()) - 1),
        tolerance_(options.misfit / 1000) {}

  std::optional<AdaptiveFit> on_knots(std::span<const double> knots) const {
    const CurveLeastSquares problem(data_, {knots.begin(), knots.end()}, options_.degree);
    const auto fit = problem.solve(), simplest = on_sites().solve();
    if (!fit || !simplest) return std::nullopt;
    if (fit->misfit >= options_.misfit - tolerance_ || fit->knots.size() == simplest->knots.size())
      return AdaptiveFit{*fit, SplrepOutcome::kMet};
    return stiffened(problem, *fit, simplest->misfit);
  }

  std::optional<AdaptiveFit> search() {
    double first_misfit = 0, before = 0;
    std::optional<AdaptiveFit> best;
    for (int batch = 0;;) {
      check_interrupt();
      const bool interpolates = options_.misfit == 0 || std::ssize(sites_) >= most_sites();
      const CurveLeastSquares problem = interpolates ? through_all() : on_sites();
      const auto fit = problem.solve();
      // Where x repeats, so may knots, until the data no longer determine the spline.
      if (!fit) return best;
      best = {*fit, SplrepOutcome::kRounding};
      if (sites_.empty()) first_misfit = fit->misfit;
      const double excess = fit->misfit - options_.misfit;
      if (options_.misfit == 0) return AdaptiveFit{*fit, SplrepOutcome::kInterpolates};
      if (excess < tolerance_ && sites_.empty())
        return AdaptiveFit{*fit, SplrepOutcome::kPolynomial};
      if (std::fabs(excess) < tolerance_) return AdaptiveFit{*fit, SplrepOutcome::kMet};
      if (excess < 0) return stiffened(problem, *fit, first_misfit);
      if (interpolates) return AdaptiveFit{*fit, SplrepOutcome::kInterpolates};
      if (knot_count() >= options_.most_knots)
        return AdaptiveFit{*fit, SplrepOutcome::kTooFewKnots};

      // As many knots as the last batch's gain suggests, but within a factor of 2 of its size.
      const double gain = std::exchange(before, fit->misfit) - fit->misfit;
      const double wanted =
          gain > tolerance_ ? std::min(batch * excess / gain, 2.0 * batch) : 2 * batch;
      const bool restarts = sites_.empty() || knot_count() == options_.pause_at;
      batch = restarts ? 1 : std::max({int(wanted), batch / 2, 1});
      if (!add_knots(*fit, batch)) return best;
    }
  }

 private:
  std::int64_t knot_count() const { return std::ssize(sites_) + 2 * (options_.degree + 1); }
  int most_sites() const { return data_.is_periodic ? last_ - 1 : last_ - options_.degree; }

  CurveLeastSquares on_inner(std::span<const double> inner) const {
    return {
        data_,
        with_end_knots(inner, options_.begin.value_or(data_.x.front()),
                       options_.end.value_or(data_.x.back()), options_.degree, data_.is_periodic),
        options_.degree};
  }

  CurveLeastSquares on_sites() const {
    std::vector<double> inner(sites_.size());
    std::ranges::transform(sites_, inner.begin(), [&](int site) { return data_.x[site]; });
    return on_inner(inner);
  }

  CurveLeastSquares through_all() const {
    std::vector<double> inner(most_sites());
    for (int i = data_.is_periodic ? 1 : options_.degree / 2 + 1; double& knot : inner) {
      knot = options_.degree % 2 == 1 ? data_.x[i] : (data_.x[i - 1] + data_.x[i]) / 2;
      ++i;
    }
    return on_inner(inner);
  }

  /// Those that have room for a knot. A point on a knot counts half to each side.
  std::priority_queue<Stretch> stretches_of(const CurveFit& fit) const {
    std::priority_queue<Stretch> stretches;
    for (int k = 0, first = 0, count = int(sites_.size()); k <= count; ++k) {
      Stretch own{k == 0 ? 0 : sites_[k - 1], k == count ? last_ : sites_[k], 0};
      // Of several points on one knot, the first is the one that is shared.
      int last = own.end;
      while (k < count && last > first + 1 && data_.x[last - 1] == data_.x[last]) --last;
      for (int i = first; i <= last; ++i) {
        const bool is_shared = (i == first && k > 0) || (i == last && k < count);
        own.misfit += fit.misfits[i % data_.points()] / (is_shared ? 2 : 1);
      }
      if (options_.refits_at_each_knot) own.begin = first, own.end = last;
      first = last;
      if (own.end - own.begin > 1) stretches.push(own);
    }
    return stretches;
  }

  bool add_knots(const CurveFit& fit, int count) {
    auto stretches = stretches_of(fit);
    for (int added = 0; added < count && !stretches.empty(); ++added) {
      if (added > 0 && options_.refits_at_each_knot) {
        check_interrupt();
        std::ranges::sort(sites_);
        const auto latest = on_sites().solve();
        if (!latest) return false;
        stretches = stretches_of(*latest);
      }
      const auto [begin, end, misfit] = stretches.top();
      stretches.pop();
      const int between = end - begin - 1;
      const int site = data_.is_periodic && sites_.empty() ? last_ / 2 : begin + between / 2 + 1;
      sites_.push_back(site);
      for (const auto& [from, to] : {std::pair(begin, site), std::pair(site, end)}) {
        if (to - from > 1) stretches.push({from, to, misfit * (to - from - 1) / between});
      }
      if (std::ssize(sites_) >= most_sites() || knot_count() == options_.most_knots ||
          knot_count() == options_.pause_at)
        break;
    }
    std::ranges::sort(sites_);
    return true;
  }

  /// Searches between a polynomial, at weight 0, and the least-squares spline, at an infinite one.
  std::optional<AdaptiveFit> stiffened(const CurveLeastSquares& problem, const CurveFit& loosest,
                                       double polynomial_misfit) const {
    constexpr int kMostTrials = 20;
    constexpr double kStride = 25;
    Trial low{0, polynomial_misfit - options_.misfit},
        high{HUGE_VAL, loosest.misfit - options_.misfit};
    bool has_low = false, has_high = false;
    double weight = 1 / loosest.mean_pivot;
    for (int trials = 1;; ++trials) {
      const auto fit = problem.solve(1 / weight);
      if (!fit) return std::nullopt;
      const Trial trial{weight, fit->misfit - options_.misfit};
      if (std::fabs(trial.excess) < tolerance_) return AdaptiveFit{*fit, SplrepOutcome::kMet};
      if (trials == kMostTrials) return AdaptiveFit{*fit, SplrepOutcome::kTooManyTrials};
      // Until the goal is bracketed, a trial that is like one of the limits only moves that limit.
      if (!has_high && trial.excess - high.excess <= tolerance_) {
        high = trial;
        weight = weight / kStride > low.weight ? weight / kStride : 0.9 * low.weight + 0.1 * weight;
        continue;
      }
      has_high |= trial.excess < 0;
      if (!has_low && low.excess - trial.excess <= tolerance_) {
        low = trial;
        weight =
            weight * kStride < high.weight ? weight * kStride : 0.9 * high.weight + 0.1 * weight;
        continue;
      }
      has_low |= trial.excess > 0;
      if (trial.excess >= low.excess || trial.excess <= high.excess)
        return AdaptiveFit{*fit, SplrepOutcome::kRounding};
      weight = rational_root(low, trial, high);
      (trial.excess < 0 ? high : low) = trial;
    }
  }

  const CurveData& data_;
  const SplrepOptions& options_;
  int last_;
  double tolerance_;
  /// The points that are inner knots.
  std::vector<int> sites_;
};

}  // namespace

std::vector<double> with_end_knots(std::span<const double> inner, double begin, double end,
                                   int degree, bool is_periodic) {
  std::vector<double> knots(degree + 1, begin);
  knots.insert(knots.end(), inner.begin(), inner.end());
  knots.insert(knots.end(), degree + 1, end);
  const int cells = int(inner.size()) + 1;
  for (int j = 1; is_periodic && j <= degree; ++j) {
    knots[degree - j] = knots[degree + cells - j] - (end - begin);
    knots[degree + cells + j] = knots[degree + j] + (end - begin);
  }
  return knots;
}

std::optional<AdaptiveFit> fit_adaptively(const CurveData& data, const SplrepOptions& options,
                                          std::span<const double> given_knots) {
  KnotSearch search(data, options);
  return given_knots.empty() ? search.search() : search.on_knots(given_knots);
}

}  // namespace knotwork
