#include "cpu/warp.h"

#include "core/affine_grid.h"
#include "core/warp_point.h"
#include "cpu/backend.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

double point_cost(const WarpProblem& problem) {
  return 64 + 8 * problem.stencil_size() * double(problem.channels);
}

void warp_portable(const WarpProblem& problem) {
  for_each(problem.batches * problem.point_count(), point_cost(problem), [&](std::int64_t index) {
    vectorized([&] {  // for an instruction that rounds down
      const WarpPoint point(problem, index);
      for (std::int64_t channel = 0; channel < problem.channels; ++channel) point.write(channel);
    });
  });
}

void warp_back_portable(const WarpBackProblem& problem) {
  const std::int64_t points = problem.point_count();
  if (problem.wants_slopes) {
    for_each(problem.batches * points, point_cost(problem),
             [&](std::int64_t index) { WarpPoint(problem, index).write_slopes(problem); });
  }
  if (!problem.wants_sums) return;
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    Real* const sums = static_cast<Real*>(problem.sums.data);
    for_each(problem.batches, double(points) * point_cost(problem), [&](std::int64_t batch) {
      for (std::int64_t index = batch * points; index < (batch + 1) * points; ++index) {
        check_interrupt(index);
        WarpPoint(problem, index).scatter(problem, [&](std::int64_t at, double term) {
          sums[at] += Real(term);
        });
      }
    });
  });
}

constexpr WarpKernel kKernels[] = {
    {"rows", "a warp of floats with 1 to 3 axes", rows_serve, nullptr, warp_rows},
    {"portable", "nothing", [](const WarpProblem&) { return true; }, nullptr, warp_portable},
};

constexpr WarpBackKernel kBackKernels[] = {
    {"rows", "a warp of degree 0, 1 or 3 with 2 or 3 axes",
     [](const WarpBackProblem& problem) { return problem.is_tunable_backwards() && has_vectors(); },
     nullptr, warp_back_rows},
    {"portable", "nothing", [](const WarpBackProblem&) { return true; }, nullptr,
     warp_back_portable},
};

}  // namespace

std::span<const WarpKernel> warp_kernels() { return kKernels; }
std::span<const WarpBackKernel> warp_back_kernels() { return kBackKernels; }

void run(const AffineGrid& routine) {
  dispatch_float(routine.dtype, [&]<typename T>(Type<T>) {
    const std::int64_t length = routine.x.extent * routine.rank;
    for_each(routine.rows(), double(length), [&](std::int64_t row) {
      for (int a = 0; a < routine.rank; ++a) {
        const auto [start, rate] = routine.line(row, a);
        T* const to = static_cast<T*>(routine.grid) + row * length + a;
        for (std::int64_t i = 0; i < routine.x.extent; ++i)
          to[i * routine.rank] = T(start + rate * routine.x.at(i));
      }
    });
  });
}

}  // namespace knotwork::cpu
