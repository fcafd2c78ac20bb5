#pragma once

#include <memory>

#include "api/fitting/multigrid.h"
#include "api/fitting/separable_matrix.h"

namespace knotwork {

/// Equations that cannot be solved under one amount of smoothing, but may be under another.
struct Unsolvable : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// The penalty may outweigh the data this many times, before rounding it drowns them.
double most_stiffness(const FitBases& bases);

/// Throws unless the data settle every function that has no penalty. Only the zeros of `smooth`
/// count.
void check_determined(Executor& executor, const Observations& data, std::span<const double> smooth);

/// A trial, of one amount of smoothing among several, gives up sooner than a final solve.
enum class Effort : std::uint8_t { kTrial, kFinal };

/// The normal equations of a fit, (BᵀWB + penalty) c = b, ready to be solved.
class Equations {
 public:
  /// Throws `Unsolvable`, as does each solve. The hierarchy and the data must outlive it.
  Equations(Executor& executor, const Hierarchy& hierarchy, const Observations& data,
            std::vector<double> smooth, Effort effort);

  /// The last axis has the right-hand sides. An iteration ends at about this relative error.
  Scratch solve(const Scratch& sides, double tolerance);
  /// Throws `Unsolvable` if rounding has spoilt a solution, as it does where the data barely
  /// settle what has no penalty.
  void check_accuracy(const Scratch& sides, const Scratch& found);
  /// The trace of the matrix from values to fitted values. Exact if the solver is direct, and else
  /// estimated from the same random values at every call.
  double degrees_of_freedom(double tolerance);

  bool is_direct() const { return direct_.has_value(); }
  /// The most that a right-hand side has taken.
  int iterations() const { return iterations_; }

 private:
  /// Sums the whole matrix, and prepares a solver for it.
  void assemble();
  std::optional<Scratch> iterate(const PreconditionedMatrix& matrix, const Scratch& sides,
                                 double tolerance, int most_iterations);
  /// Throws `Unsolvable`. If the axes' penalties are wildly unequal, it blames that instead.
  [[noreturn]] void refuse(std::string_view cause_and_remedy) const;
  [[noreturn]] void refuse_as_singular() const;
  [[noreturn]] void refuse_as_slow() const;

  Executor& executor_;
  const Hierarchy& hierarchy_;
  const Observations& data_;
  const FitBases& bases_;
  std::vector<double> smooth_;
  Effort effort_;
  /// One of the solvers is set. Each takes over from the one before, if that is too slow.
  std::unique_ptr<SeparableMatrix> separable_;
  std::unique_ptr<Multigrid> multigrid_;
  std::optional<DirectSolver> direct_;
  Scratch matrix_;
  int iterations_ = 0;
};

}  // namespace knotwork
