#pragma once

#include "cuda/launch.cuh"
#include "cuda/resample/images.cuh"

namespace knotwork::cuda {

/// Gives each thread a few columns of one plane, down a strip of rows. A block keeps to one strip,
/// so its threads branch together however narrow the planes are.
struct Strips {
  static constexpr int kBlock = 128, kTallest = 64;

  /// The threads along a row, and the items that each takes.
  int lanes, runs;
  int height = 1, count = 1;
  /// The blocks that span a row. They are launched together, so that memory is written in order.
  int abreast;

  Strips(int items, int items_per_lane) : runs(items_per_lane) {
    const int multiple = items >= 8 * kWarpSize * runs ? kWarpSize : 1;
    lanes = int(ceil_div(items, runs * multiple) * multiple);
    abreast = int(ceil_div(lanes, kBlock));
  }

  /// The blocks of one strip.
  std::int64_t stacks(const Images& images) const {
    return ceil_div(images.planes * lanes, kBlock);
  }

  void cut(const Images& images, std::int64_t parts) {
    height = int(ceil_div(images.output_height, parts));
    count = int(ceil_div(images.output_height, height));
  }

  /// Cuts into strips of `tallest` rows, or shorter ones if it takes that to give each
  /// multiprocessor its `threads`.
  void cut_for(const Images& images, int threads, int tallest) {
    const std::int64_t wanted = std::int64_t{limits().multiprocessors} * threads;
    const std::int64_t rows = images.planes * lanes * images.output_height / wanted;
    cut(images, ceil_div(images.output_height, std::clamp<std::int64_t>(rows, 1, tallest)));
  }

  LaunchShape shape(const Images& images) const {
    const std::int64_t blocks = ceil_div(stacks(images), abreast) * abreast * count;
    return {dim3(unsigned(blocks)), kBlock, 0, can_start_early()};
  }

  struct Place {
    std::int64_t plane;
    /// The thread's first item, and how far apart its items are. A CUDA warp's accesses are
    /// adjacent.
    int first, gap;
    int top, bottom;
  };

  __device__ Place place(const Images& images) const {
    const unsigned band = blockIdx.x / abreast;
    const unsigned stack = band / count * abreast + blockIdx.x % abreast;
    const std::int64_t thread = std::int64_t{stack} * kBlock + threadIdx.x, plane = thread / lanes;
    const int lane = int(thread - plane * lanes), top = int(band % count) * height;
    // Where it can, a CUDA warp takes one stretch of the row: on an H200 that is up to 14% faster.
    const int gap = lanes % kWarpSize == 0 ? kWarpSize : lanes;
    const int first = gap == kWarpSize ? lane + (lane & -kWarpSize) * (runs - 1) : lane;
    return {plane, first, gap, top, min(top + height, images.output_height)};
  }
};

}  // namespace knotwork::cuda
