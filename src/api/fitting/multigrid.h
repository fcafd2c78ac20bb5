#pragma once

#include <memory>

#include "api/fitting/conjugate_gradients.h"
#include "api/fitting/direct.h"

namespace knotwork {

/// Ever coarser bases, down to one that is cheap to solve directly.
class Hierarchy {
 public:
  struct Level {
    FitBases bases;
    /// To and from the next level: a solution, a residual, and a matrix.
    SeparableMap refine = {}, restrict = {}, project = {};
  };

  /// Only the ratios of `smooth` count.
  Hierarchy(const FitBases& finest, std::vector<double> smooth)
      : smooth_(std::move(smooth)), levels_{{finest}} {}
  /// They are made at the first call.
  const std::vector<Level>& levels() const;

 private:
  std::vector<double> smooth_;
  mutable std::vector<Level> levels_;
};

/// Whether a fit on these bases is cheap to solve directly.
bool is_small(const FitBases& bases);

/// Any fit's matrix, with a V-cycle as its rough inverse. It must not outlive the hierarchy.
class Multigrid : public PreconditionedMatrix {
 public:
  Multigrid(Executor& executor, const Hierarchy& hierarchy, const Scratch& matrix);

  /// False if the matrix is plainly singular.
  bool is_regular() const { return is_regular_; }

  Scratch times(const Scratch& x) const override;
  Scratch solve_roughly(const Scratch& side) const override { return cycle(0, side); }

 private:
  struct Smoother {
    StencilMatrix matrix, factor, transpose;
    /// A bound on the eigenvalues of GᵀG A.
    double radius;
  };

  Smoother smoother_of(const FitBases& bases, const Scratch& matrix) const;
  /// out = base + scale * GᵀG x.
  void precondition(const Smoother& smoother, double scale, const Scratch& x, const Scratch* base,
                    const Scratch& out) const;
  /// Improves `x`, whose residual is given. That is brought up to date if `keeps_residual`.
  void relax(const Smoother& smoother, const Scratch& x, const Scratch& residual,
             bool keeps_residual) const;
  Scratch cycle(std::size_t level, const Scratch& side) const;

  Executor& executor_;
  const Hierarchy& hierarchy_;
  std::vector<Smoother> smoothers_;
  std::unique_ptr<DirectSolver> coarsest_;
  bool is_regular_ = true;
};

}  // namespace knotwork
