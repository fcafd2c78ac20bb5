#pragma once

#include "core/arrays/copy.h"
#include "core/numbers.h"
#include "cuda/divider.cuh"
#include "cuda/launch.cuh"

// What the copy kernels share. They count in 32 bits, and a larger copy is cut up on the host.
namespace knotwork::cuda {

/// A `CopyLevel` for the device.
struct Loop {
  Divider extent, step;
  int destination_stride, source_stride;
  unsigned first, count;

  Loop() = default;
  explicit Loop(const CopyLevel& level)
      : extent(level.extent),
        step(level.step),
        destination_stride(int(level.destination_stride)),
        source_stride(int(level.source_stride)),
        first(unsigned(level.first)),
        count(unsigned(level.count)) {}

  /// Finds the source's item for a place, and returns whether it has one.
  __device__ bool find_item(unsigned place, unsigned& item) const {
    item = step.quotient(place - first);
    return item * step.divisor == place - first && item < count;
  }
};

/// Offsets are unsigned, so that overflow in an idle thread is harmless.
struct Place {
  unsigned source = 0, destination = 0;
  bool has_source = true;
};

struct Loops {
  int count = 0;
  Loop of[kMaxArrayRank + 2];

  /// The levels from `first` on.
  Loops(const CopyProblem::Levels& levels, int first) {
    for (int k = first; k < levels.size(); ++k) of[count++] = Loop(levels[k]);
  }

  /// Converts flat indices to places, and overwrites the indices. Taking several at once reads each
  /// loop's numbers only once.
  template <bool Padded, int Count>
  __device__ void locate(unsigned (&indices)[Count], Place (&places)[Count]) const {
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
      const Loop& loop = of[k];
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const unsigned place = k + 1 < count ? loop.extent.take(indices[i]) : indices[i];
        unsigned item = place;
        if constexpr (Padded) places[i].has_source &= loop.find_item(place, item);
        places[i].source += item * loop.source_stride;
        places[i].destination += place * loop.destination_stride;
      }
    }
  }
};

/// The index of a thread's `i`-th item, when each takes `Count`.
template <int Count>
__device__ unsigned item_index(int i) {
  return (blockIdx.x * Count + i) * kThreads + threadIdx.x;
}

inline LaunchShape items_per_thread(std::int64_t items, int count) {
  return {dim3(unsigned(ceil_div(items, kThreads * count)))};
}

// These take problems that fit in 32 bits.
bool packs_serve(const CopyProblem& problem);
bool packs_pay(const CopyProblem& problem);
void copy_packs(const CopyProblem& problem, Stream stream);

}  // namespace knotwork::cuda
