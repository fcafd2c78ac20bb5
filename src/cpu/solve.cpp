// One line is a chain of dependent steps, so several are solved side by side. Between its two
// sweeps, such a bundle stays in the cache, in float64.
#include <vector>

#include "core/dispatch.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

template <int Width>
struct alignas(8 * Width) Lanes {
  double of[Width];

  void subtract(double multiplier, const Lanes& other) {
#pragma omp simd
    for (int k = 0; k < Width; ++k) of[k] -= multiplier * other.of[k];
  }
};

/// `from(k)` and `to(k)` are the first elements of line `k`. `work` starts at the earliest row.
template <typename T, int Width, typename From, typename To>
void solve_bundle(const SolveProblem& problem, SolveProblem::Segment segment, From from, To to,
                  Lanes<Width>* work) {
  const std::int64_t pitch = problem.inner;
  const int visited = segment.late - segment.early;
  const FactorRow* const factors = problem.factors + segment.early;
  for (int i = 0; i < visited; ++i) {
    const FactorRow row = factors[i];
    Lanes<Width> y{};
    if (row.source >= 0) {
#pragma omp simd
      for (int k = 0; k < Width; ++k) y.of[k] = row.scale * from(k)[row.source * pitch];
    }
    const double* const lower = problem.multipliers + row.first;
    for (int j = std::min(int(row.before), i); j > 0; --j) y.subtract(lower[j - 1], work[i - j]);
    work[i] = y;
  }
  for (int i = visited - 1; i >= segment.begin - segment.early; --i) {
    const FactorRow row = factors[i];
    Lanes<Width> z = work[i];
    const double* const upper = problem.multipliers + row.first + row.before;
    for (int j = std::min(int(row.after), visited - 1 - i); j > 0; --j) {
      z.subtract(upper[j - 1], work[i + j]);
    }
    work[i] = z;
    if (row.target < 0 || i >= segment.end - segment.early) continue;
    for (int k = 0; k < Width; ++k) to(k)[row.target * pitch] = static_cast<T>(z.of[k]);
  }
}

template <typename T, int Width>
void solve_lines(const SolveProblem& problem, SolveProblem::Segment segment, std::int64_t first,
                 Lanes<Width>* work) {
  const T* from[Width];
  T* to[Width];
  const bool are_adjacent = first % problem.inner + Width <= problem.inner;
  for (int k = 0; k < (are_adjacent ? 1 : Width); ++k) {
    const std::int64_t line = std::min(first + k, problem.lines() - 1);
    from[k] = static_cast<const T*>(problem.source) + problem.start_of(line, problem.source_length);
    to[k] =
        static_cast<T*>(problem.destination) + problem.start_of(line, problem.destination_length);
  }
  if (are_adjacent) {
    solve_bundle<T>(
        problem, segment, [line = from[0]](int k) { return line + k; },
        [line = to[0]](int k) { return line + k; }, work);
  } else {
    solve_bundle<T>(
        problem, segment, [&](int k) { return from[k]; }, [&](int k) { return to[k]; }, work);
  }
}

}  // namespace

void run(const SolveProblem& problem) {
  const int width = problem.lines() == 1 ? 1 : problem.lines() <= 8 ? 4 : 16;
  const std::int64_t bundles = ceil_div(problem.lines(), width);
  const auto visited = std::min<std::int64_t>(
      problem.rows, std::int64_t{problem.segment_rows} + std::int64_t{2} * problem.lead_in);
  const std::int64_t grain = grain_for(2.0 * width * double(visited));
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    dispatch_int<1, 4, 16>(width, [&]<int Width>(Int<Width>) {
      parallel_for(bundles * problem.segments(), grain, [&](std::int64_t begin, std::int64_t end) {
        std::vector<Lanes<Width>> work(visited);
        vectorized([&] {
          for (std::int64_t task = begin; task < end; ++task) {
            solve_lines<T>(problem, problem.segment(task / bundles), task % bundles * Width,
                           work.data());
          }
        });
      });
    });
  });
}

}  // namespace knotwork::cpu
