#pragma once

#include "api/fitting/vectors.h"
#include "core/banded.h"

namespace knotwork {

/// The three symmetric bands along one axis of a fit to a mesh: the data's Gram matrix G, the mass
/// M and the penalty K. They are scaled so that G is about M where the data are spread evenly.
class AxisBands {
 public:
  /// The band `gram` G + `mass` M + `penalty` K.
  struct Mix {
    double gram, mass, penalty;
  };

  /// The basis must outlive it. `smooth` is for a total weight of 1, and other axes of length 1.
  AxisBands(const FitBasis& basis, std::vector<double> gram, double smooth);

  TapTable table(Mix mix) const;
  BandedFactors factors(Mix mix) const;
  bool is_positive_definite(Mix mix) const;
  /// Roughly the greatest eigenvalue of K, relative to M.
  double greatest_penalty() const;

 private:
  double entry(Mix mix, int pair) const {
    return mix.gram * gram_[pair] + mix.mass * mass_[pair] + mix.penalty * penalty_[pair];
  }

  const FitBasis& basis_;
  std::vector<double> gram_, mass_, penalty_;
  /// Each unknown's place in an order that keeps a band narrow under a period.
  std::vector<std::int64_t> places_;
};

}  // namespace knotwork
