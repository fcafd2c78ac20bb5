#include "core/solve.h"
// One line is a chain of dependent steps, so several are solved side by side. Between its two
// sweeps, such a bundle stays in the cache, in float64.
#include <vector>

#include "core/dispatch.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// A number for each line of a bundle. As vectors, they stay in registers.
template <int Width>
struct Lanes {
  static constexpr int kPart = std::min(Width, 4), kParts = Width / kPart;
  using Four [[gnu::vector_size(32)]] = double;
  using Part = std::conditional_t<kPart == 1, double, Four>;

  alignas(8 * kPart) Part parts[kParts];

  /// Lane `k` becomes `scale * element(k)`.
  template <typename Element>
  void set(double scale, Element element) {
#pragma GCC unroll 4
    for (int i = 0; i < kParts; ++i) {
      if constexpr (kPart == 1) {
        parts[i] = scale * element(i);
      } else {
        parts[i] = scale *
                   Four{element(4 * i), element(4 * i + 1), element(4 * i + 2), element(4 * i + 3)};
      }
    }
  }

  void assign(const Lanes& other) {
#pragma GCC unroll 4
    for (int i = 0; i < kParts; ++i) parts[i] = other.parts[i];
  }

  void subtract(double multiplier, const Lanes& other) {
#pragma GCC unroll 4
    for (int i = 0; i < kParts; ++i) parts[i] -= multiplier * other.parts[i];
  }

  double operator[](int k) const {
    if constexpr (kPart == 1) {
      return parts[k];
    } else {
      return parts[k / kPart][k % kPart];
    }
  }
};

/// `from(k)` and `to(k)` are the first elements of line `k`. `work` starts at the earliest row.
template <typename T, int Width, typename From, typename To>
void solve_bundle(const SolveProblem& problem, SolveProblem::Segment segment, From from, To to,
                  Lanes<Width>* work) {
  const std::int64_t pitch = problem.inner;
  const int visited = segment.late - segment.early;
  const FactorRows factors = problem.factors;
  const double* const multipliers = problem.multipliers;
  // Rows that lie far apart defeat the processor's prefetcher, so the next bundle is prefetched
  // here.
  const auto fetch_next = [&](const T* row) {
    if constexpr (Width > 4) {
      for (int byte = 0; byte < Width * int(sizeof(T)); byte += 64)
        prefetch(row, Width * sizeof(T) + byte);
    }
  };
  Lanes<Width> sum, latest;
  latest.set(0, [](int) { return 0.0; });
  for (int i = 0; i < visited; ++i) {
    const FactorRow row = factors[segment.early + i];
    if (const std::int64_t at = row.source * pitch; at >= 0) {
      fetch_next(from(0) + at);
      sum.set(row.scale, [&](int k) { return double(from(k)[at]); });
    } else {
      sum.set(0, [](int) { return 0.0; });
    }
    const double* const lower = multipliers + row.first;
    for (int j = std::min(int(row.before), i); j > 1; --j) sum.subtract(lower[j - 1], work[i - j]);
    if (row.before > 0) sum.subtract(lower[0], latest);
    latest.assign(sum);
    work[i].assign(sum);
  }
  for (int i = visited - 1; i >= segment.begin - segment.early; --i) {
    const FactorRow row = factors[segment.early + i];
    sum.assign(work[i]);
    const double* const upper = multipliers + row.first + row.before;
    const int count = std::min(int(row.after), visited - 1 - i);
    for (int j = count; j > 1; --j) sum.subtract(upper[j - 1], work[i + j]);
    if (count > 0) sum.subtract(upper[0], latest);
    latest.assign(sum);
    work[i].assign(sum);
    const std::int64_t at = row.target * pitch;
    if (at < 0 || i >= segment.end - segment.early) continue;
    fetch_next(to(0) + at);
#pragma GCC unroll 16
    for (int k = 0; k < Width; ++k) to(k)[at] = static_cast<T>(sum[k]);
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

template <>
void run(const SolveProblem& problem) {
  const int width = problem.lines() == 1 ? 1 : problem.lines() <= 8 ? 4 : 16;
  const std::int64_t bundles = ceil_div(problem.lines(), width);
  const auto visited = std::min<std::int64_t>(
      problem.rows, std::int64_t{problem.segment_rows} + std::int64_t{2} * problem.lead_in);
  const Grain grain = grain_for(2.0 * width * double(visited));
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
