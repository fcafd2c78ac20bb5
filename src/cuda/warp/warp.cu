#include "core/warp/affine_grid.h"
#include "core/warp/footprint.h"
#include "core/warp/pack_matrices.h"
#include "cuda/backend.h"
#include "cuda/warp/grid.cuh"

namespace knotwork::cuda {

namespace {

template <typename Point>
struct WarpPortably : WarpProblem {
  __device__ void operator()(std::int64_t index) const { Point(*this, index).write(); }
};

void warp_portable(const WarpProblem& problem, Stream stream) {
  const std::int64_t points = problem.batches * problem.point_count();
  if (problem.antialias) return for_each(points, WarpPortably<FootprintPoint>{problem}, stream);
  for_each(points, WarpPortably<WarpPoint>{problem}, stream);
}

bool labels_serve(const WarpProblem& problem) {
  return problem.has_tunable_labels() && Tiles(problem).blocks <= INT32_MAX;
}

bool unrolled_serves_back(const WarpBackProblem& problem) {
  return problem.is_tunable_backwards() && problem.channels <= 1 << 30 &&
         Tiles(problem, Tiles::kWindow).blocks <= INT32_MAX;
}

constexpr WarpKernel kKernels[] = {
    {"bytes", "a warp of uint8 images with dense rows, and 1, 3 or 4 channels to a pixel",
     byte_frames_serve, frames_pay, warp_byte_frames},
    {"frames", "a nearest, linear or cubic warp of images of float32, float16, uint8 or uint16",
     frames_serve, frames_pay, warp_frames},
    {"grid", "a linear or nearest grid_sample with a float32 grid", grid_serves, nullptr,
     warp_grid},
    {"labels", "labels with 2 or 3 axes", labels_serve, nullptr, warp_labels},
    {"listed",
     "a nearest or linear warp of one float image with up to 6 axes, at a list of indices",
     listed_serves, nullptr, warp_listed},
    {"volumes", "a nearest or linear affine warp of a volume, under an edge that fills or clamps",
     volumes_serve, volumes_pay, warp_volumes},
    {"unrolled", "a warp of floats with 1 to 3 axes", unrolled_serves, nullptr, warp_unrolled},
    {"corners", "a nearest or linear warp of float32 or float64 with 4 to 6 axes", corners_serve,
     nullptr, warp_corners},
    {"nested", "a warp of float32 or float64 with 2 to 6 axes that is not linear", nested_serves,
     nullptr, warp_nested},
    {"portable", "nothing", [](const WarpProblem&) { return true; }, nullptr, warp_portable},
};

constexpr WarpBackKernel kBackKernels[] = {
    {"grid", "a linear or nearest grid_sample with a float32 grid",
     [](const WarpBackProblem& problem) {
       return problem.is_float32_torch_grid() && unrolled_serves_back(problem);
     },
     nullptr, warp_back_grid},
    {"unrolled", "a warp of degree 0, 1 or 3 with 2 or 3 axes", unrolled_serves_back, nullptr,
     warp_back_unrolled},
    {"portable", "nothing", [](const WarpBackProblem&) { return true; }, nullptr,
     warp_back_portable},
};

/// A CUDA warp to each row, so that a thread works out its coordinate's `Line` only once.
template <typename T>
struct AffineGridRows : AffineGrid {
  __device__ void operator()(std::int64_t index) const {
    const std::int64_t row = index / kWarpSize;
    // Each thread keeps to one coordinate, so three axes leave two lanes idle.
    const int lane = int(index % kWarpSize), points = kWarpSize / rank;
    if (lane >= points * rank) return;
    const Line own = line(row, lane % rank);
    T* const to = static_cast<T*>(grid) + row * x.extent * rank + lane % rank;
    for (std::int64_t i = lane / rank; i < x.extent; i += points) {
      to[i * rank] = T(own.start + own.rate * x.at(i));
    }
  }
};

}  // namespace

std::span<const WarpKernel> warp_kernels() { return kKernels; }
std::span<const WarpBackKernel> warp_back_kernels() { return kBackKernels; }

template <>
void run(const PackMatrices& routine, Stream stream) {
  for_each(routine.items(), routine, stream);
}

template <>
void run(const AffineGrid& routine, Stream stream) {
  dispatch_float(routine.dtype, [&]<typename T>(Type<T>) {
    for_each(routine.rows() * kWarpSize, AffineGridRows<T>{routine}, stream);
  });
}

}  // namespace knotwork::cuda
