#pragma once

#include <cuda_pipeline.h>

#include "cuda/launch.cuh"
#include "cuda/sums.cuh"

// The input pipeline of the "shrink" resample kernel.
namespace knotwork::cuda {

/// Rows in flight. Twice as many were no faster on an H200.
inline constexpr int kQueueDepth = 8;

/// One thread's run of each input row, copied to shared memory well before it is needed.
template <typename Input, int Run, bool Aligned>
class RowQueue {
 public:
  using Slot = Samples<Input, Run>;

  /// `valid` of the run's elements exist, in each of `rows` rows.
  __device__ RowQueue(void* memory, const Input* source, std::int64_t pitch, int rows, int valid)
      : memory_(static_cast<std::byte*>(memory)),
        slot_(opaque(threadIdx.x / kWarpSize * kRing +
                     threadIdx.x % kWarpSize * unsigned{sizeof(Slot)})),
        source_(source),
        pitch_(pitch),
        left_(valid > 0 ? rows : 0),
        valid_(valid) {
#pragma unroll 1
    for (int i = 0; i < kQueueDepth - 1; ++i) request();
  }

  __device__ Slot pop() {
    request();
    __pipeline_wait_prior(kQueueDepth - 1);
    return *reinterpret_cast<const Slot*>(memory_ + slot_);
  }

 private:
  /// The bytes of a CUDA warp's slots.
  static constexpr unsigned kRing = kQueueDepth * kWarpSize * sizeof(Slot);

  __device__ void request() {
    source_ = opaque(source_);
    if (left_-- > 0) copy(reinterpret_cast<Input*>(memory_ + slot_));
    __pipeline_commit();
    source_ += pitch_;
    slot_ = (slot_ & ~(kRing - 1)) | ((slot_ + kRing / kQueueDepth) & (kRing - 1));
  }

  __device__ void copy(Input* slot) const {
    if constexpr (Aligned) {
      __pipeline_memcpy_async(slot, source_, sizeof(Slot));
    } else if constexpr (sizeof(Input) >= 4) {
      const int valid = opaque(valid_);
#pragma unroll
      for (int i = 0; i < Run; ++i) {
        if (i < valid) __pipeline_memcpy_async(slot + i, source_ + i, sizeof(Input));
      }
    } else {
      // These are too small for an asynchronous copy.
      if (left_ >= kQueueDepth) prefetch(source_ + kQueueDepth * pitch_);
      *reinterpret_cast<Slot*>(slot) = Slot::gather(source_, opaque(valid_));
    }
  }

  std::byte* memory_;
  unsigned slot_;
  const Input* source_;
  std::int64_t pitch_;
  int left_, valid_;
};

}  // namespace knotwork::cuda
