#include "api/fitting/equations.h"

#include "api/arrays/copy.h"

namespace knotwork {

double most_stiffness(const FitBases& bases) { return bases.size() == 1 ? 1e26 : 1e12; }

void check_determined(Executor& executor, const FitBases& bases, const Observations& data,
                      std::span<const double> smooth) {
  // What has no penalty is a polynomial along each axis that is smoothed, so one cell holds it.
  // There any moderate penalty shows whether the data do the rest.
  if (std::ranges::min(smooth) == 0) return;  // then the solver itself finds out
  FitBases single;
  std::vector<double> moderate;
  Scratch gram = data.gram;
  double volume = 1;
  for (const FitBasis& basis : bases) volume *= basis.length();
  for (int a = 0; a < std::ssize(bases); ++a) {
    const FitBasis& own = single.emplace_back(bases[a], std::vector{0, bases[a].cells()});
    moderate.push_back(data.total_weight * std::pow(own.length() / 4, 2 * own.order()) / volume);
    const TapTable refinement = bases[a].refinement_of(own);
    gram = map_along(executor, a, gram, own.pairs(),
                     [&](auto visit) { bases[a].for_each_projection(own, refinement, visit); });
  }
  if (!DirectSolver(executor, single, with_penalty(executor, single, gram, moderate))
           .is_regular()) {
    fail(executor.call(),
         "the data do not determine the fit: smoothing leaves free any function that is "
         "a straight line along each axis, and the ",
         data.count,
         " points with a value and a weight are too few, or too "
         "nearly in line, to settle those; add points, drop an axis, or use the linear method");
  }
}

Equations::Equations(Executor& executor, const Hierarchy& hierarchy, const Observations& data,
                     std::span<const double> smooth)
    : executor_(executor), bases_(hierarchy.levels()[0].bases), data_(data) {
  if (bases_.size() == 1 && smooth[0] > 0) {
    direct_.emplace(executor, bases_[0], data.gram, smooth[0]);
    return;
  }
  matrix_ = with_penalty(executor, bases_, data.gram, smooth);
  if (hierarchy.levels().size() > 1)
    multigrid_ = std::make_unique<Multigrid>(executor, hierarchy, matrix_);
  const bool is_regular = multigrid_ ? multigrid_->is_regular()
                                     : direct_.emplace(executor, bases_, matrix_).is_regular();
  if (!is_regular) refuse_as_singular();
  // Iterating would solve singular equations too, but not for a side that is random.
  constexpr double kRough = 1e-4;
  if (multigrid_ && std::ranges::min(smooth) == 0)
    solve(random_signs(executor, concat(extents_of(bases_, &FitBasis::unknowns), {1})), kRough);
}

void Equations::refuse_as_singular() const {
  fail<Unsolvable>(executor_.call(),
                   "the data do not determine the fit, since some cells have too few points; "
                   "raise smooth on every axis, or use a coarser grid");
}

std::optional<Scratch> Equations::iterate(const Scratch& sides, double tolerance,
                                          int most_iterations) {
  const int last = sides.view.rank() - 1;
  Scratch found = executor_.scratch(sides.view.shape, kFloat64);
  for (std::int64_t field = 0; field < sides.view.shape[last]; ++field) {
    const Scratch side = executor_.copy_of(select(sides.view, last, field), kFloat64);
    const double unit = unit_of(executor_, side);
    combine(executor_, 1 / unit, side, 0, side, side);
    const auto own = multigrid_->solve(side, tolerance, most_iterations);
    if (!own) return std::nullopt;
    iterations_ = std::max(iterations_, own->iterations);
    combine(executor_, unit, own->x, 0, own->x, own->x);
    copy(executor_, own->x.view, select(found.view, last, field));
  }
  return found;
}

Scratch Equations::solve(const Scratch& sides, double tolerance) {
  if (direct_) return direct_->solve(executor_, sides);
  // Very little smoothing of sparse data is slow to iterate. A band of up to 1 GiB then takes over.
  constexpr int kPatience = 150, kMostIterations = 1000;
  const BandOrder order(bases_);
  const bool may_factorise =
      order.size() * order.width() <= std::int64_t{1} << 27 && order.cost() <= 1e11;
  if (auto found = iterate(sides, tolerance, may_factorise ? kPatience : kMostIterations))
    return *found;
  if (!may_factorise) {
    fail<Unsolvable>(executor_.call(), "the fit did not converge in ", kMostIterations,
                     " iterations, since the data "
                     "barely determine it; raise smooth on every axis, or use a coarser grid");
  }
  multigrid_.reset();
  if (!direct_.emplace(executor_, bases_, matrix_).is_regular()) refuse_as_singular();
  return direct_->solve(executor_, sides);
}

// The residual is mostly rounding, so the correction that it asks for is about as large as the
// error.
void Equations::check_accuracy(const Scratch& sides, const Scratch& found) {
  constexpr double kMostError = 1e-4, kRough = 0.3;
  if (!matrix_.view.data) return;  // a curve's penalty is never summed with its data
  const StencilMatrix matrix(bases_, matrix_);
  const int last = sides.view.rank() - 1;
  for (std::int64_t field = 0; field < sides.view.shape[last]; ++field) {
    const Scratch x = executor_.copy_of(narrow(found.view, last, field, 1), kFloat64),
                  residual = executor_.copy_of(narrow(sides.view, last, field, 1), kFloat64);
    matrix.multiply(executor_, -1, x, &residual, residual);
    if (largest_in(executor_, solve(residual, kRough)) > kMostError * largest_in(executor_, x)) {
      fail<Unsolvable>(
          executor_.call(),
          "the data barely determine the fit, so rounding would spoil it; make the grid "
          "coarser, or no wider than the points, or the weights less unequal, or change smooth");
    }
  }
}

double Equations::degrees_of_freedom(const Sites& sites, double tolerance) {
  if (direct_) return direct_->trace_with(executor_, data_.gram);
  // Hutchinson's estimate, whose relative error falls with the root of the trace.
  constexpr int kProbes = 2;
  const Scratch probes = executor_.scratch(concat(sites.shape(), {kProbes}), kFloat64);
  executor_.run<FitRoutine>(
      DrawSigns{data_.values.weights, numbers_of(probes), data_.values.points, kProbes});
  const Scratch sides = sites.spread(probes), solved = solve(sides, tolerance);
  return dot(executor_, sides, &solved) / kProbes;
}

}  // namespace knotwork
