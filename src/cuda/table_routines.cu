#include "core/table_routines.h"

#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

void run(const MeasureFromEpoch& routine, Stream stream) {
  for_each(routine.loops.size, routine, stream);
}
void run(const FlagOpenSeams& routine, Stream stream) {
  for_each(routine.lines.size, routine, stream);
}
void run(const SplitHoles& routine, Stream stream) { for_each(routine.size, routine, stream); }
void run(const Renormalise& routine, Stream stream) { for_each(routine.size, routine, stream); }

}  // namespace knotwork::cuda
