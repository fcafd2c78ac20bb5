#include "core/interpolator/nonlinear_inverse.h"
#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

template <>
void run(const RunningExtremes& problem) {
  for_each(problem.items(), double(problem.length), problem);
}

template <>
void run(const InverseProblem& problem) {
  constexpr double kContractions = 40;
  double taps = 1;
  for (int a = 0; a < problem.table.rank; ++a)
    taps *= problem.table.axes[a].is_pchip ? detail::PchipCell::kTaps : problem.table.axes[a].taps;
  // Even with bounds, a search may have to visit every cell.
  const double each = kContractions + problem.along.grid.cells / (problem.maxima ? 16.0 : 1.0);
  constexpr int kBatch = 8;
  dispatch_inverse<kBatch>(problem, [&](const auto& task) {
    const double results =
        double(problem.table.channels * problem.table.points) / double(task.items());
    for_each(task.items(), results * taps * each, [&](std::int64_t item) { task(item); });
  });
}

}  // namespace knotwork::cpu
