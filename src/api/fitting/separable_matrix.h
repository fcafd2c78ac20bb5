#pragma once

#include <deque>

#include "api/fitting/axis_bands.h"
#include "api/fitting/conjugate_gradients.h"
#include "api/fitting/observations.h"
#include "api/solve.h"

namespace knotwork {

/// The matrix of a fit to an open mesh, whose weights are a product of one for each axis. It is a
/// sum of Kronecker products of bands, and is applied and inverted an axis at a time.
///
/// Its rough inverse is a sum of terms, each of which is one banded solve along each axis. With the
/// bands of `AxisBands`, the first is the inverse of ⊗(G + K). That is exact for no penalty, and
/// fair for a wave whose data outweigh its penalty. Each other term suits the waves whose penalty
/// is near its shift σ.
class SeparableMatrix : public PreconditionedMatrix {
 public:
  SeparableMatrix(Executor& executor, const FitBases& bases, const Observations& data,
                  std::span<const double> smooth);

  /// If not, it must not be used.
  bool is_regular() const { return is_regular_; }
  int terms() const { return int(terms_.size()); }

  Scratch times(const Scratch& x) const override;
  Scratch solve_roughly(const Scratch& side) const override;

 private:
  struct Term {
    double weight;
    /// The solves go round the axes, and end with this one.
    int last_axis;
    std::vector<LineSolver> solvers = {};
    /// If set, its result is taken from the last solver's.
    std::unique_ptr<LineSolver> subtracted = {};
  };

  LineSolver solver_of(int axis, AxisBands::Mix mix);
  void add_stiff_terms(double greatest_shift);
  void add_thin_terms(int axis);

  Executor& executor_;
  double total_weight_;
  std::vector<AxisBands> axes_;
  SeparableMap gram_;
  std::vector<SeparableMap> penalties_;
  std::deque<BandedFactors> factors_;
  std::shared_ptr<Storage> storage_;
  std::vector<Term> terms_;
  bool is_regular_ = true;
};

}  // namespace knotwork
