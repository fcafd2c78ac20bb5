#include "core/interpolator/table_routines.h"

#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

template <>
void run(const TableRoutine& problem) {
  constexpr double kOperations = 4;
  std::visit([](const auto& routine) { for_each(routine.items(), kOperations, routine); }, problem);
}

}  // namespace knotwork::cpu
