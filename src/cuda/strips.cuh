#pragma once

#include "cuda/images.cuh"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

/// Gives each thread a few columns of one plane, down a strip of rows. A block keeps to one strip,
/// so its threads branch together however narrow the planes are.
struct Strips {
  static constexpr int kBlock = 128, kTallest = 64;

  /// The threads along a row. Each has every `lanes`-th item, so a warp's accesses are adjacent.
  int lanes;
  int height = 1, count = 1;

  /// For rows of `items` items, `runs` of which go to a thread.
  Strips(int items, int runs) {
    const int multiple = items >= 8 * kWarp * runs ? kWarp : 1;
    lanes = int(ceil_div(items, runs * multiple) * multiple);
  }

  /// The blocks of one strip.
  std::int64_t stacks(const Images& images) const {
    return ceil_div(images.planes * lanes, kBlock);
  }

  void cut(const Images& images, std::int64_t pieces) {
    height = int(ceil_div(images.output_height, pieces));
    count = int(ceil_div(images.output_height, height));
  }

  /// Into strips of `tallest` rows, or fewer if that gives each multiprocessor its `threads`.
  void cut_for(const Images& images, int threads, int tallest) {
    const std::int64_t wanted = std::int64_t{limits().multiprocessors} * threads;
    const std::int64_t rows = images.planes * lanes * images.output_height / wanted;
    cut(images, ceil_div(images.output_height, std::clamp<std::int64_t>(rows, 1, tallest)));
  }

  LaunchShape shape(const Images& images) const {
    return {dim3(unsigned(stacks(images) * count)), kBlock, 0, can_start_early()};
  }

  struct Place {
    std::int64_t plane;
    int lane, top, bottom;
  };

  __device__ Place place(const Images& images) const {
    const unsigned group = blockIdx.x / count, strip = blockIdx.x % count;
    const std::int64_t thread = std::int64_t{group} * kBlock + threadIdx.x, plane = thread / lanes;
    const int top = int(strip) * height;
    return {plane, int(thread - plane * lanes), top, min(top + height, images.output_height)};
  }
};

}  // namespace knotwork::cuda
