#include "core/bspline_calculus.h"
#include "core/cubic_slopes.h"
#include "core/hermite.h"
#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

template <typename Routine>
void for_each_piece(const Routine& routine) {
  const auto powers = double(routine.output.powers);
  for_each(routine.items(), 4 * powers * powers, routine);
}

template <typename Routine>
void for_each_item(const Routine& routine) {
  for_each(routine.items(), 20, routine);
}

template <typename Routine>
void sum_each_line(const Routine& routine) {
  const PieceRange range = routine.range();
  for_each(routine.lines.size, 40.0 * (range.end - range.begin),
           [&](std::int64_t line) { sum_line(routine, line); });
}

}  // namespace

void run(const ShiftPowers& routine) { for_each_piece(routine); }
void run(const FromBernstein& routine) { for_each_piece(routine); }
void run(const FromBSpline& routine) { for_each_piece(routine); }
void run(const FindRoots& routine) { for_each_piece(routine); }
void run(const CarryConstants& routine) { sum_each_line(routine); }
void run(const IntegrateLines& routine) { sum_each_line(routine); }

void run(const ScreenCoordinates& routine) { for_each_item(routine); }
void run(const DifferenceCoefficients& routine) { for_each_item(routine); }
void run(const SumCoefficients& routine) { sum_each_line(routine); }
void run(const MeasureRise& routine) { for_each_item(routine); }
void run(const InsertKnot& routine) { for_each_item(routine); }
void run(const FromCubicPieces& routine) { for_each_item(routine); }
void run(const HermitePieces& routine) { for_each_item(routine); }
void run(const PchipSlopes& routine) { for_each_item(routine); }
void run(const AkimaSlopes& routine) { for_each_item(routine); }
void run(const CubicSlopes& routine) {
  for_each(routine.segments(), 30.0 * std::min(routine.rows, CubicSlopes::kSegment), routine);
}

}  // namespace knotwork::cpu
