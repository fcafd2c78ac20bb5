#pragma once

#include <deque>

#include "api/fitting/conjugate_gradients.h"
#include "api/fitting/observations.h"
#include "api/solve.h"

namespace knotwork {

/// The matrix of a fit to an open mesh, whose weights are a product of one for each axis. It is a
/// sum of Kronecker products of bands, and is applied and inverted an axis at a time.
///
/// Each axis has a Gram matrix G, a mass M and a penalty K, scaled so that G is about M. Then
/// ⊗(G + K) has every term of the matrix, and products of penalties too. Those spoil it for any
/// wave that two axes penalise, and ⊗(G + (σ - 1) M + K) / σᵈ⁻¹ suits one whose penalty is about σ.
/// So the rough inverse adds up the inverses for a ladder of such shifts.
class SeparableMatrix : public PreconditionedMatrix {
 public:
  SeparableMatrix(Executor& executor, const FitBases& bases, const Observations& data,
                  std::span<const double> smooth);

  /// If not, it must not be used.
  bool is_regular() const { return is_regular_; }
  int shifts() const { return int(ladder_.size()); }

  Scratch times(const Scratch& x) const override;
  Scratch solve_roughly(const Scratch& side) const override;

 private:
  struct Rung {
    double shift;
    std::vector<LineSolver> solvers = {};
  };

  Executor& executor_;
  double total_weight_;
  SeparableMap gram_;
  std::vector<SeparableMap> penalties_;
  std::deque<BandedFactors> factors_;
  std::shared_ptr<Storage> storage_;
  std::vector<Rung> ladder_;
  bool is_regular_ = true;
};

}  // namespace knotwork
