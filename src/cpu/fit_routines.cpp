#include "core/fitting/routines.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

template <>
void run(const FitRoutine& problem) {
  std::visit([](const auto& routine) { for_each(routine.items(), routine.operations(), routine); },
             problem);
}

template <>
void run(const StencilProduct& problem) {
  constexpr int kRun = 512;
  const std::int64_t items = problem.items<kRun>();
  parallel_for(items, grain_for(double(problem.shape.entries()) / double(items)),
               [&](std::int64_t begin, std::int64_t end) {
                 vectorized([&] {
                   for (std::int64_t item = begin; item < end; ++item) problem.run<kRun>(item);
                 });
               });
}

template <>
void run(const SparseProduct& problem) {
  const TapTable& table = problem.table;
  const std::int64_t inner = problem.inner, outputs = table.outputs();
  const int *const starts = table.starts().data(), *const indices = table.indices().data();
  const double* const weights = table.weights().data();
  const Grain grain =
      grain_for(double(inner) * (1 + double(table.weights().size()) / double(outputs)));
  parallel_for(problem.outer * outputs, grain, [&](std::int64_t begin, std::int64_t end) {
    vectorized([&] {
      for (std::int64_t row = begin, line = begin / outputs, j = begin % outputs; row < end;
           ++row) {
        const double* const from = problem.input + line * table.inputs() * inner;
        double* __restrict const to = problem.output + row * inner;
        if (inner == 1) {
          double sum = 0;
          for (int k = starts[j]; k < starts[j + 1]; ++k) sum += weights[k] * from[indices[k]];
          *to = sum;
        } else {
          std::fill_n(to, inner, 0);
          for (int k = starts[j]; k < starts[j + 1]; ++k) {
            for (std::int64_t i = 0; i < inner; ++i)
              to[i] += weights[k] * from[indices[k] * inner + i];
          }
        }
        if (++j == outputs) j = 0, ++line;
      }
    });
  });
}

}  // namespace knotwork::cpu
