#include "core/splines/routines.h"
#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

/// About how many multiply-adds an item takes.
template <typename Routine>
double operations(const Routine& routine) {
  if constexpr (requires { routine.output.powers; }) {
    return 4.0 * routine.output.powers * routine.output.powers;
  }
  return 20;
}
double operations(const CubicSlopes& routine) {
  return 30.0 * std::min(routine.rows, CubicSlopes::kSegment);
}

template <typename Routine>
void run_routine(const Routine& routine) {
  for_each(routine.items(), operations(routine), routine);
}

template <RunningSum Routine>
void run_routine(const Routine& routine) {
  const PieceRange range = routine.range();
  for_each(routine.lines.size, 40.0 * (range.end - range.begin),
           [&](std::int64_t line) { sum_line(routine, line); });
}

}  // namespace

template <>
void run(const SplineRoutine& problem) {
  std::visit([](const auto& routine) { run_routine(routine); }, problem);
}

}  // namespace knotwork::cpu
