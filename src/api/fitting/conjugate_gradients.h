#pragma once

#include <optional>

#include "api/fitting/vectors.h"

namespace knotwork {

/// A positive definite matrix on a grid's unknowns, with a cheap approximation of its inverse.
class PreconditionedMatrix {
 public:
  virtual ~PreconditionedMatrix() = default;

  virtual Scratch times(const Scratch& x) const = 0;
  /// Symmetric and positive definite too.
  virtual Scratch solve_roughly(const Scratch& side) const = 0;
};

struct IteratedSolution {
  Scratch x;
  int iterations;
};

/// Ends when the error is about `tolerance` times the solution, or else gives none.
std::optional<IteratedSolution> conjugate_gradients(const Executor& executor,
                                                    const PreconditionedMatrix& matrix,
                                                    const Scratch& side, double tolerance,
                                                    int most_iterations);

}  // namespace knotwork
