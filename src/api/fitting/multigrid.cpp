#include "api/fitting/multigrid.h"

#include <numbers>

#include "api/arrays/copy.h"
#include "api/fitting/patches.h"

namespace knotwork {

namespace {

/// The edges that remain if each two cells that together are at most so wide become one.
std::vector<int> merged_edges(const FitBasis& basis, double widest) {
  std::vector<int> kept{0};
  for (int i = 0; i < basis.cells();)
    kept.push_back(i +=
                   i + 2 <= basis.cells() && basis.edge(i + 2) - basis.edge(i) <= widest ? 2 : 1);
  return kept;
}

/// Relaxation damps an error only along the axes where the penalty is stiffest for the cells'
/// widths. So the cells that are narrowest, beside the length that their axis is smoothed over,
/// merge first.
/// On a graded grid those are few, which costs memory. If the level `must_shrink`, wider ones merge
/// too.
FitBases coarsened(const FitBases& bases, std::span<const double> smooth, bool must_shrink) {
  constexpr double kMostLeft = 0.7;
  constexpr int kMostTries = 4;
  std::vector<double> lengths;
  double scale = HUGE_VAL;
  for (std::size_t a = 0; a < bases.size(); ++a) {
    const FitBasis& basis = bases[a];
    const bool has_any = std::ranges::max(smooth) > 0;
    lengths.push_back(has_any ? std::pow(smooth[a], 0.5 / basis.order())
                              : basis.length() / basis.cells());
    for (int i = 0; i + 2 <= basis.cells(); ++i)
      scale = std::min(scale, (basis.edge(i + 2) - basis.edge(i)) / lengths[a]);
  }
  for (int tries = 1;; ++tries) {
    scale *= std::numbers::sqrt2;
    FitBases coarser;
    double left = 1;
    bool has_more = false;
    for (std::size_t a = 0; a < bases.size(); ++a) {
      // An axis with no penalty waits until no other can merge.
      const double widest = std::isinf(scale) ? HUGE_VAL : scale * lengths[a];
      const FitBasis& own = coarser.emplace_back(bases[a], merged_edges(bases[a], widest));
      left *= double(own.cells()) / bases[a].cells();
      has_more |= lengths[a] > 0 && own.cells() > (bases[a].cells() + 1) / 2;
      if (own.cells() == bases[a].cells()) coarser.back() = bases[a];
    }
    if (left <= kMostLeft || !has_more || (!must_shrink && tries == kMostTries)) return coarser;
  }
}

}  // namespace

bool is_small(const FitBases& bases) {
  constexpr double kMostCost = 5e7;
  return bases.size() == 1 || BandOrder(bases).cost() <= kMostCost ||
         std::ranges::all_of(bases, [](const FitBasis& basis) { return basis.cells() == 1; });
}

const std::vector<Hierarchy::Level>& Hierarchy::levels() const {
  std::int64_t spare_entries = std::int64_t{1} << 26;
  while (!is_small(levels_.back().bases)) {
    Level& level = levels_.back();
    spare_entries -= element_count(extents_of(level.bases, &FitBasis::pairs));
    FitBases coarser = coarsened(level.bases, smooth_, spare_entries < 0);
    for (int a = 0; a < std::ssize(coarser); ++a) {
      if (coarser[a].cells() == level.bases[a].cells()) continue;
      TapTable refinement = level.bases[a].refinement_of(coarser[a]);
      level.project.add(a, table_of(coarser[a].pairs(), level.bases[a].pairs(), [&](auto visit) {
                          level.bases[a].for_each_projection(coarser[a], refinement, visit);
                        }));
      level.refine.add(a, std::move(refinement));
    }
    level.restrict = level.refine.transposed();
    levels_.push_back({std::move(coarser)});
  }
  return levels_;
}

Multigrid::Multigrid(Executor& executor, const Hierarchy& hierarchy, const Scratch& matrix)
    : executor_(executor), hierarchy_(hierarchy) {
  Scratch entries = matrix;
  for (const auto& level : std::span(hierarchy.levels()).first(hierarchy.levels().size() - 1)) {
    is_regular_ &= std::isfinite(smoothers_.emplace_back(smoother_of(level.bases, entries)).radius);
    entries = level.project(executor, entries);
  }
  coarsest_ = std::make_unique<DirectSolver>(executor, hierarchy.levels().back().bases, entries);
  is_regular_ &= coarsest_->is_regular();
}

Multigrid::Smoother Multigrid::smoother_of(const FitBases& bases, const Scratch& matrix) const {
  const int reach = bases.size() == 2 ? 3 : 2;
  Smoother smoother{
      {bases, matrix}, {executor_, bases, reach, false}, {executor_, bases, reach, true}, 0};
  invert_patches(executor_, bases, smoother.matrix, smoother.factor, smoother.transpose);

  // By the power method, which comes from below. The relaxation bears an estimate that is a fifth
  // short.
  constexpr int kPowers = 10;
  constexpr double kMargin = 1.15;
  const Dims shape = extents_of(bases, &FitBasis::unknowns);
  const Scratch x = random_signs(executor_, shape), image = executor_.scratch(shape, kFloat64),
                other = executor_.scratch(shape, kFloat64);
  double before = 0;
  for (int power = 1; power <= kPowers; ++power) {
    if (power == kPowers) before = dot(executor_, x, &x);
    smoother.transpose.multiply(executor_, 1, x, nullptr, image);
    smoother.matrix.multiply(executor_, 1, image, nullptr, other);
    smoother.factor.multiply(executor_, 1, other, nullptr, x);
  }
  smoother.radius = kMargin * std::sqrt(dot(executor_, x, &x) / before);
  return smoother;
}

void Multigrid::precondition(const Smoother& smoother, double scale, const Scratch& x,
                             const Scratch* base, const Scratch& out) const {
  const Scratch half = executor_.scratch(x.view.shape, kFloat64);
  smoother.factor.multiply(executor_, 1, x, nullptr, half);
  smoother.transpose.multiply(executor_, scale, half, base, out);
}

// Chebyshev's polynomial of the fourth kind, which needs only the greatest eigenvalue (Lottes).
void Multigrid::relax(const Smoother& smoother, const Scratch& x, const Scratch& residual,
                      bool keeps_residual) const {
  constexpr int kDegree = 2;
  const Scratch step = executor_.scratch(x.view.shape, kFloat64);
  for (int k = 0; k < kDegree; ++k) {
    if (k > 0) combine(executor_, (2 * k - 1.0) / (2 * k + 3), step, 0, step, step);
    precondition(smoother, (8 * k + 4.0) / (2 * k + 3) / smoother.radius, residual,
                 k > 0 ? &step : nullptr, step);
    combine(executor_, 1, x, 1, step, x);
    if (k + 1 < kDegree || keeps_residual)
      smoother.matrix.multiply(executor_, -1, step, &residual, residual);
  }
}

Scratch Multigrid::cycle(std::size_t level, const Scratch& side) const {
  if (level == smoothers_.size()) return coarsest_->solve(executor_, side);
  const Smoother& smoother = smoothers_[level];
  const Hierarchy::Level& maps = hierarchy_.levels()[level];
  const Scratch residual = executor_.copy_of(side.view, kFloat64);
  Scratch x = executor_.scratch(side.view.shape, kFloat64);
  fill_with_zeros(executor_, x.view);
  relax(smoother, x, residual, true);
  const Scratch correction =
      maps.refine(executor_, cycle(level + 1, maps.restrict(executor_, residual)));
  combine(executor_, 1, x, 1, correction, x);
  smoother.matrix.multiply(executor_, -1, correction, &residual, residual);
  relax(smoother, x, residual, false);
  return x;
}

Scratch Multigrid::times(const Scratch& x) const {
  Scratch image = executor_.scratch(x.view.shape, kFloat64);
  smoothers_[0].matrix.multiply(executor_, 1, x, nullptr, image);
  return image;
}

}  // namespace knotwork
