#include "core/interpolator/table_routines.h"

#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

template <>
void run(const TableRoutine& problem, Stream stream) {
  std::visit([&](const auto& routine) { for_each(routine.items(), routine, stream); }, problem);
}

}  // namespace knotwork::cuda
