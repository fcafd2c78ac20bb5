#include "api/fitting/equations.h"

#include "api/arrays/copy.h"

namespace knotwork {

namespace {

constexpr int kMostIterations = 1000;

// What has no penalty is a polynomial along each axis that is smoothed, so one cell holds it.
// There any moderate penalty shows whether the data do the rest.
bool settles_polynomials(Executor& executor, const FitBases& bases, Scratch gram,
                         double total_weight) {
  FitBases single;
  std::vector<double> moderate;
  for (int a = 0; a < std::ssize(bases); ++a) {
    const FitBasis& own = single.emplace_back(bases[a], std::vector{0, bases[a].cells()});
    moderate.push_back(total_weight * std::pow(own.length() / 4, 2 * own.order()) /
                       volume_of(bases));
    const TapTable refinement = bases[a].refinement_of(own);
    gram = map_along(executor, a, gram, own.pairs(),
                     [&](auto visit) { bases[a].for_each_projection(own, refinement, visit); });
  }
  return DirectSolver(executor, single, with_penalty(executor, single, gram, moderate))
      .is_regular();
}

}  // namespace

double most_stiffness(const FitBases& bases) { return bases.size() == 1 ? 1e26 : 1e12; }

void check_determined(Executor& executor, const Observations& data,
                      std::span<const double> smooth) {
  if (std::ranges::min(smooth) == 0) return;  // then the solver itself finds out
  const FitBases& bases = data.sites.bases();
  bool is_settled = !data.axis_grams.empty() ||
                    settles_polynomials(executor, bases, data.gram(), data.total_weight);
  Executor host(executor.call(), Device::cpu(), executor.context());
  for (std::size_t a = 0; a < data.axis_grams.size(); ++a)
    is_settled &=
        settles_polynomials(host, {bases[a]}, host.copy_of(data.axis_grams[a], kFloat64), 1);
  if (!is_settled) {
    fail(executor.call(),
         "the data do not determine the fit: smoothing leaves free any function that is "
         "a straight line along each axis, and the ",
         data.count,
         " points with a value and a weight are too few, or too "
         "nearly in line, to settle those; add points, drop an axis, or use the linear method");
  }
}

Equations::Equations(Executor& executor, const Hierarchy& hierarchy, const Observations& data,
                     std::vector<double> smooth, Effort effort)
    : executor_(executor),
      hierarchy_(hierarchy),
      data_(data),
      bases_(data.sites.bases()),
      smooth_(std::move(smooth)),
      effort_(effort) {
  if (data.axis_grams.empty()) {
    assemble();
    return;
  }
  separable_ = std::make_unique<SeparableMatrix>(executor, bases_, data, smooth_);
  if (!separable_->is_regular()) refuse_as_singular();
  // Two axes have too few lines to fill a GPU, so there multigrid beats many terms.
  if (executor.device().is_cuda() && bases_.size() == 2 && separable_->terms() > 2 &&
      may_assemble(bases_))
    assemble();
}

void Equations::assemble() {
  separable_.reset();
  if (bases_.size() == 1 && smooth_[0] > 0) {
    direct_.emplace(executor_, bases_[0], data_.gram(), smooth_[0]);
    return;
  }
  double unsmoothed = 1;
  for (std::size_t a = 0; a < bases_.size(); ++a)
    unsmoothed *= smooth_[a] == 0 ? bases_[a].unknowns() : 1;
  if (data_.count < unsmoothed) refuse_as_singular();
  matrix_ = with_penalty(executor_, bases_, data_.gram(), smooth_);
  if (!is_small(bases_)) multigrid_ = std::make_unique<Multigrid>(executor_, hierarchy_, matrix_);
  const bool is_regular = multigrid_ ? multigrid_->is_regular()
                                     : direct_.emplace(executor_, bases_, matrix_).is_regular();
  if (!is_regular) refuse_as_singular();
  // Iterating would solve singular equations too, but not for a side that is random.
  constexpr double kRough = 1e-4;
  if (multigrid_ && std::ranges::min(smooth_) == 0)
    solve(random_signs(executor_, concat(extents_of(bases_, &FitBasis::unknowns), {1})), kRough);
}

void Equations::refuse(std::string_view cause_and_remedy) const {
  constexpr double kMostRatio = 1e10;
  std::vector<double> stiffness = smooth_;
  for (std::size_t a = 0; a < bases_.size(); ++a)
    stiffness[a] *= std::pow(bases_[a].cells() / bases_[a].length(), 2 * bases_[a].order());
  const auto [least, most] = std::ranges::minmax_element(stiffness);
  if (*least > 0 && *most > kMostRatio * *least) {
    fail<Unsolvable>(executor_.call(), "for the widths of their cells, axis ",
                     most - stiffness.begin(), " is smoothed so much more than axis ",
                     least - stiffness.begin(),
                     " that rounding would spoil the fit; give each axis its own smooth, or the "
                     "first fewer nodes");
  }
  fail<Unsolvable>(executor_.call(), cause_and_remedy);
}

void Equations::refuse_as_singular() const {
  refuse(
      "the data do not determine the fit, since some cells have too few points; "
      "raise smooth on every axis, or use a coarser grid");
}

void Equations::refuse_as_slow() const {
  refuse(
      "the fit did not converge, since the data barely determine it; raise smooth on every axis, "
      "or make the grid coarser, or no wider than the points");
}

std::optional<Scratch> Equations::iterate(const PreconditionedMatrix& matrix, const Scratch& sides,
                                          double tolerance, int most_iterations) {
  const int last = sides.view.rank() - 1;
  Scratch found = executor_.scratch(sides.view.shape, kFloat64);
  for (std::int64_t field = 0; field < sides.view.shape[last]; ++field) {
    const Scratch side = executor_.copy_of(select(sides.view, last, field), kFloat64);
    const double unit = unit_of(executor_, side);
    combine(executor_, 1 / unit, side, 0, side, side);
    const auto own = conjugate_gradients(executor_, matrix, side, tolerance, most_iterations);
    if (!own) return std::nullopt;
    iterations_ = std::max(iterations_, own->iterations);
    combine(executor_, unit, own->x, 0, own->x, own->x);
    copy(executor_, own->x.view, select(found.view, last, field));
  }
  return found;
}

Scratch Equations::solve(const Scratch& sides, double tolerance) {
  // Very little smoothing of sparse data is slow to iterate, and then a costlier solver takes over.
  constexpr int kPatience = 150;
  const bool is_final = effort_ == Effort::kFinal;
  const int last_resort = is_final ? kMostIterations : kPatience;
  if (separable_) {
    const bool is_surface = bases_.size() == 2,
               has_next = may_assemble(bases_) && (is_final || is_surface);
    const int most = !has_next ? last_resort : is_surface ? kPatience / 2 : 3 * kPatience;
    if (auto found = iterate(*separable_, sides, tolerance, most)) return *found;
    has_next ? assemble() : refuse_as_slow();
  }
  if (direct_) return direct_->solve(executor_, sides);
  const BandOrder order(bases_);
  const bool may_factorise = order.size() * order.width() <= std::int64_t{1} << 27 &&
                             order.cost() <= (is_final ? 1e11 : 3e9);
  if (auto found = iterate(*multigrid_, sides, tolerance, may_factorise ? kPatience : last_resort))
    return *found;
  if (!may_factorise) refuse_as_slow();
  multigrid_.reset();
  if (!direct_.emplace(executor_, bases_, matrix_).is_regular()) refuse_as_singular();
  return direct_->solve(executor_, sides);
}

// The residual is mostly rounding, so the correction that it asks for is about as large as the
// error.
void Equations::check_accuracy(const Scratch& sides, const Scratch& found) {
  constexpr double kMostError = 1e-4, kRough = 0.3;
  if (!separable_ && !matrix_.view.data) return;  // a curve's penalty is never summed with its data
  const int last = sides.view.rank() - 1;
  for (std::int64_t field = 0; field < sides.view.shape[last]; ++field) {
    const Scratch x = executor_.copy_of(narrow(found.view, last, field, 1), kFloat64),
                  residual = executor_.copy_of(narrow(sides.view, last, field, 1), kFloat64);
    separable_ ? combine(executor_, 1, residual, -1, separable_->times(x), residual)
               : StencilMatrix(bases_, matrix_).multiply(executor_, -1, x, &residual, residual);
    if (largest_in(executor_, solve(residual, kRough)) > kMostError * largest_in(executor_, x)) {
      refuse(
          "the data barely determine the fit, so rounding would spoil it; make the grid "
          "coarser, or no wider than the points, or the weights less unequal, or change smooth");
    }
  }
}

double Equations::degrees_of_freedom(double tolerance) {
  if (direct_) return direct_->trace_with(executor_, data_.gram());
  // Hutchinson's estimate, whose relative error falls with the root of the trace.
  constexpr int kProbes = 2;
  const Scratch probes = executor_.scratch(concat(data_.sites.shape(), {kProbes}), kFloat64);
  executor_.run<FitRoutine>(
      DrawSigns{data_.values.weights, numbers_of(probes), data_.values.points, kProbes});
  const Scratch sides = data_.sites.spread(probes), solved = solve(sides, tolerance);
  return dot(executor_, sides, &solved) / kProbes;
}

}  // namespace knotwork
