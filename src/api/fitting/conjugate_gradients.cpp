#include "api/fitting/conjugate_gradients.h"

#include <utility>

#include "api/arrays/copy.h"
#include "core/interrupt.h"

namespace knotwork {

std::optional<IteratedSolution> conjugate_gradients(const Executor& executor,
                                                    const PreconditionedMatrix& matrix,
                                                    const Scratch& side, double tolerance,
                                                    int most_iterations) {
  const Dims& shape = side.view.shape;
  const Scratch x = executor.scratch(shape, kFloat64),
                direction = executor.scratch(shape, kFloat64),
                residual = executor.copy_of(side.view, kFloat64);
  fill_with_zeros(executor, x.view);
  double energy = 0, first_energy = 0;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    check_interrupt();
    const Scratch error = matrix.solve_roughly(residual);
    const double before = std::exchange(energy, dot(executor, residual, &error));
    if (iteration == 0) first_energy = energy;
    if (!(energy >= 0 && std::isfinite(energy))) break;
    // An error in a hole has little energy, so its size is checked too.
    const double allowed = tolerance * tolerance;
    if (energy <= allowed * first_energy &&
        dot(executor, error, &error) <= allowed * dot(executor, x, &x))
      return IteratedSolution{x, iteration};
    combine(executor, 1, error, iteration > 0 ? energy / before : 0, direction, direction);
    const Scratch image = matrix.times(direction);
    const double length = energy / dot(executor, direction, &image);
    combine(executor, 1, x, length, direction, x);
    combine(executor, 1, residual, -length, image, residual);
  }
  return std::nullopt;
}

}  // namespace knotwork
