#include "cpu/warp/warp.h"

#include "core/warp/affine_grid.h"
#include "core/warp/footprint.h"
#include "cpu/backend.h"

namespace knotwork::cpu {

namespace {

double point_cost(const WarpProblem& problem) {
  const double stretch =
      problem.antialias ? std::pow(most_stretch(problem.rank) / 4, problem.rank) : 1;
  return 64 + 8 * stretch * problem.stencil_size() * double(problem.channels);
}

/// Calls `visit(point)` with each `FootprintPoint` of a range.
template <typename Visit>
void for_each_footprint(const WarpProblem& problem, std::int64_t begin, std::int64_t end,
                        Visit visit) {
  const std::int64_t points = problem.point_count();
  std::optional<Stretch> known;
  for (std::int64_t flat = begin; flat < end; ++flat) {
    if (flat % points == 0) known.reset();
    const FootprintPoint point(problem, flat, known ? &*known : nullptr);
    if (!known && problem.source.is_affine() && point.stretch()) known = *point.stretch();
    visit(point);
  }
}

void warp_portable(const WarpProblem& problem) {
  parallel_for(problem.batches * problem.point_count(),
               grain_for(point_cost(problem), problem.antialias ? 16 : 1),
               [&](std::int64_t begin, std::int64_t end) {
                 if (problem.antialias)
                   return for_each_footprint(problem, begin, end,
                                             [](const auto& point) { point.write(); });
                 for (std::int64_t index = begin; index < end; ++index)
                   write_portably(problem, index);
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
      const auto scatter = [&](const auto& point) {
        point.scatter(problem, [&](std::int64_t at, double term) { sums[at] += Real(term); });
      };
      if (problem.antialias) {
        return for_each_footprint(
            problem, batch * points, (batch + 1) * points,
            [&](const FootprintPoint& point) { check_interrupt(), scatter(point); });
      }
      for (std::int64_t index = batch * points; index < (batch + 1) * points; ++index) {
        check_interrupt(index);
        scatter(WarpPoint(problem, index));
      }
    });
  });
}

#ifdef KNOTWORK_HAS_HIGHWAY
constexpr const char* kGridNeeds = "a linear or nearest grid_sample of float32 images";

bool is_float32_image_grid(const WarpProblem& problem) {
  const auto fits = [&](int a) {
    const auto length = problem.axes[a].folding.length();
    return length > 1 && length <= 1 << 23;
  };
  return problem.is_float32_torch_grid() && problem.rank == 2 && problem.output.dtype == kFloat32 &&
         fits(0) && fits(1);
}

bool grid_serves(const WarpProblem& problem) {
  return is_float32_image_grid(problem) && problem.input.dtype == kFloat32;
}

bool grid_serves_back(const WarpBackProblem& problem) {
  return is_float32_image_grid(problem) && problem.is_tunable_backwards();
}
#endif

constexpr WarpKernel kKernels[] = {
#ifdef KNOTWORK_HAS_HIGHWAY
    {"grid", kGridNeeds, grid_serves,
     [](const WarpProblem& problem) { return !has_many_channels(problem); }, warp_grid},
    {"frames", "a warp of images with dense rows, and 1, 3 or 4 channels to a pixel", frames_serve,
     nullptr, warp_frames},
#endif
    {"labels", "labels with 2 or 3 axes",
     [](const WarpProblem& problem) { return problem.has_tunable_labels() && has_vectors(); },
     nullptr, warp_labels},
    {"rows", "a warp of floats with 1 to 3 axes", rows_serve, nullptr, warp_rows},
    {"nested", "a nearest or linear warp of over 3 axes", nested_serves, nullptr, warp_nested},
    {"portable", "nothing", [](const WarpProblem&) { return true; }, nullptr, warp_portable},
};

constexpr WarpBackKernel kBackKernels[] = {
#ifdef KNOTWORK_HAS_HIGHWAY
    {"grid", kGridNeeds, grid_serves_back, nullptr, warp_back_grid},
#endif
    {"rows", "a warp of degree 0, 1 or 3 with 2 or 3 axes",
     [](const WarpBackProblem& problem) { return problem.is_tunable_backwards() && has_vectors(); },
     nullptr, warp_back_rows},
    {"portable", "nothing", [](const WarpBackProblem&) { return true; }, nullptr,
     warp_back_portable},
};

}  // namespace

void write_portably(const WarpProblem& problem, std::int64_t point) {
  WarpPoint(problem, point).write();
}

std::span<const WarpKernel> warp_kernels() { return kKernels; }
std::span<const WarpBackKernel> warp_back_kernels() { return kBackKernels; }

template <>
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
