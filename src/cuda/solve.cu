// The solve engine. Nearly every system forgets its past within a few dozen rows, and goes to
// cuda/solve_tiles.cu. The sweeps here serve the rest.
#include "core/dispatch.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"
#include "cuda/runtime/memory.h"
#include "cuda/solve_tiles.h"

namespace knotwork::cuda {

namespace {

/// One sweep, with a thread to each segment of each line.
template <typename T, bool Backward>
struct Sweep : SolveProblem {
  /// What the forward sweep leaves for the backward one, with shape (rows, lines).
  T* halfway;

  __device__ void operator()(std::int64_t index) const {
    const std::int64_t line = index % lines();
    const Segment part = segment(index / lines());
    const T* const from = static_cast<const T*>(source) + start_of(line, source_length);
    T* const to = static_cast<T*>(destination) + start_of(line, destination_length);
    const int steps = Backward ? part.late - part.begin : part.end - part.early;
    double recent[kMaxBand], latest = 0;
    for (int step = 0; step < steps; ++step) {
      const int i = Backward ? part.late - 1 - step : part.early + step;
      const FactorRow row = factors[i];
      T& between = halfway[i * lines() + line];
      double y = Backward ? between : row.source < 0 ? 0 : row.scale * from[row.source * inner];
      const double* const own = multipliers + row.first + (Backward ? row.before : 0);
      const int count = min(int(Backward ? row.after : row.before), step);
      for (int j = 1; j < count; ++j) y -= own[j] * recent[(step - 1 - j) % kMaxBand];
      if (count > 0) y -= own[0] * latest;
      recent[step % kMaxBand] = latest = y;
      if (i < part.begin || i >= part.end) continue;
      if (!Backward) between = static_cast<T>(y);
      if (Backward && row.target >= 0) to[row.target * inner] = static_cast<T>(y);
    }
  }
};

}  // namespace

template <>
void run(const SolveProblem& problem, Stream stream) {
  if (problem.lead_in <= kLongestTiledLeadIn) return solve_in_tiles(problem, stream);
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    const auto scratch = allocate_scratch(problem.rows * problem.lines() * sizeof(T), stream);
    T* const halfway = static_cast<T*>(scratch.get());
    const std::int64_t tasks = problem.lines() * problem.segments();
    for_each(tasks, Sweep<T, false>{problem, halfway}, stream);
    for_each(tasks, Sweep<T, true>{problem, halfway}, stream);
  });
}

}  // namespace knotwork::cuda
