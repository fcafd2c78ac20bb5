#include "core/table_routines.h"

#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

void run(const MeasureFromEpoch& routine) { for_each(routine.loops.size, 4, routine); }
void run(const FlagOpenSeams& routine) { for_each(routine.lines.size, 16, routine); }
void run(const SplitHoles& routine) { for_each(routine.size, 2, routine); }
void run(const Renormalise& routine) { for_each(routine.size, 4, routine); }

}  // namespace knotwork::cpu
