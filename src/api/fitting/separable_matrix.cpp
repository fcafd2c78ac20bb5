#include "api/fitting/separable_matrix.h"

#include <utility>

namespace knotwork {

SeparableMatrix::SeparableMatrix(Executor& executor, const FitBases& bases,
                                 const Observations& data, std::span<const double> smooth)
    : executor_(executor), total_weight_(data.total_weight), storage_(executor.new_storage()) {
  const int rank = int(bases.size());
  std::vector<double> greatest;
  for (int a = 0; a < rank; ++a) {
    const AxisBands& axis =
        axes_.emplace_back(bases[a], data.axis_grams[a],
                           smooth[a] / total_weight_ * (volume_of(bases) / bases[a].length()));
    is_regular_ &= axis.is_positive_definite({1, 0, 1});
    greatest.push_back(axis.greatest_penalty());
  }
  if (!is_regular_) return;
  for (int a = 0; a < rank; ++a) {
    gram_.add(a, axes_[a].table({1, 0, 0}));
    if (smooth[a] == 0) continue;
    SeparableMap& penalty = penalties_.emplace_back();
    for (int b = 0; b < rank; ++b)
      penalty.add(b, axes_[b].table({0, double(b != a), double(b == a)}));
  }

  // An axis is thin if some wave along it has little data and little penalty, as in a gap. The
  // first term would then be far too large, so it takes some mass. On two axes, multigrid is
  // quicker than the terms that make up for that.
  constexpr double kThin = 0.1, kAddedMass = 0.4;
  std::ranges::sort(greatest, std::greater());
  Term first{1, rank - 1};
  for (int a = 0; a < rank; ++a) {
    const bool is_thin = (rank > 2 || !may_assemble(bases)) &&
                         !axes_[a].is_positive_definite({1, -std::min(kThin, 2 * greatest[0]), 1});
    first.solvers.push_back(solver_of(a, {1, is_thin ? kAddedMass : 0, 1}));
    if (!is_thin) continue;
    first.weight *= 1 + kAddedMass;
    add_thin_terms(a);
  }
  terms_.push_back(std::move(first));
  add_stiff_terms(greatest[1]);  // one stiff axis alone spoils nothing
}

LineSolver SeparableMatrix::solver_of(int axis, AxisBands::Mix mix) {
  return {factors_.emplace_back(axes_[axis].factors(mix)), *storage_};
}

// The inverses of σ ⊗((G + (σ - 1) M + K) / σ), for σ above 1.
void SeparableMatrix::add_stiff_terms(double greatest_shift) {
  constexpr double kRatio = 32, kReach = 4;
  const int rank = int(axes_.size());
  for (int rung = 0; std::pow(kRatio, rung) * kReach < greatest_shift; ++rung) {
    const double share = std::pow(kRatio, -rung - 1);
    Term& term = terms_.emplace_back(Term{share, rank - 1});
    for (int a = 0; a < rank; ++a) term.solvers.push_back(solver_of(a, {share, 1 - share, share}));
  }
}

// For σ below 1: the inverse of M + K / σ on the other axes. On this one it is twice the difference
// between those of G + σM + K and G + 2σM + K, which passes only the waves that are thin.
void SeparableMatrix::add_thin_terms(int axis) {
  constexpr double kRatio = 16;
  constexpr int kMostRungs = 12;
  const int rank = int(axes_.size());
  for (int rung = 1; rung <= kMostRungs; ++rung) {
    const double shift = std::pow(kRatio, -rung);
    if (axes_[axis].is_positive_definite({1, -2 * shift, 1})) return;
    Term term{2, axis};
    for (int step = 1; step <= rank; ++step) {
      const int a = (axis + step) % rank;
      const auto mix = a == axis ? AxisBands::Mix{1, shift, 1} : AxisBands::Mix{0, 1, 1 / shift};
      if (!axes_[a].is_positive_definite(mix)) return;  // rounding has spoilt it
      term.solvers.push_back(solver_of(a, mix));
    }
    term.subtracted = std::make_unique<LineSolver>(solver_of(axis, {1, 2 * shift, 1}));
    terms_.push_back(std::move(term));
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
  const int rank = int(axes_.size());
  double kept = 0;
  for (const Term& term : terms_) {
    const Scratch* given = &side;
    for (int step = 0; step + 1 < rank; ++step) {
      term.solvers[step].solve(executor_, given->view, halfway[step % 2].view,
                               (term.last_axis + 1 + step) % rank);
      given = &halfway[step % 2];
    }
    const auto add = [&](const LineSolver& solver, double weight) {
      const Scratch& solved = halfway[(rank - 1) % 2];
      solver.solve(executor_, given->view, solved.view, term.last_axis);
      combine(executor_, weight / total_weight_, solved, std::exchange(kept, 1), sum, sum);
    };
    add(term.solvers.back(), term.weight);
    if (term.subtracted) add(*term.subtracted, -term.weight);
  }
  return sum;
}

}  // namespace knotwork
