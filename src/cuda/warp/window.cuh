#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "cuda/atomic_sums.cuh"
#include "cuda/warp/warp.cuh"

namespace knotwork::cuda {

inline constexpr int kWindowBytes = 32 << 10;

/// The box of an image that a tile of points adds to, in shared memory.
///
/// The L2 cache serves atomics a sector at a time, and under a rotation, the 32 points of a CUDA
/// warp touch a dozen sectors for each tap. The box gathers a tile's terms, and passes on each
/// element once. It holds float sums, or unsigned bounds.
template <int Rank, typename Sum>
class SumWindow {
 public:
  /// Opens the window if the box fits. All threads of the block must call it.
  __device__ __forceinline__ SumWindow(const WarpProblem& problem, const Tiles& tiles,
                                       const Tiles::Item& first) {
    __shared__ int per_cuda_warp[kThreads / kWarpSize][Rank][2];
    float low[Rank], high[Rank];
#pragma unroll
    for (int a = 0; a < Rank; ++a) low[a] = INFINITY, high[a] = -INFINITY;
    // The box is estimated from each thread's first and last point alone.
#pragma unroll
    for (int end = 0; end < 2 && first.count > 0; ++end) {
      const Tiles::Item item = tiles.moved(first, end * (first.count - 1));
      with_coordinates<Rank>(problem, item.index, item.field, [&](const auto& x) {
#pragma unroll
        for (int a = 0; a < Rank; ++a)
          low[a] = fminf(low[a], float(x[a])), high[a] = fmaxf(high[a], float(x[a]));
      });
    }
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const int least = least_of_lanes(__float2int_rd(low[a]));
      const int most = most_of_lanes(__float2int_rd(high[a]));
      if (threadIdx.x % kWarpSize == 0)
        per_cuda_warp[threadIdx.x / kWarpSize][a][0] = least,
                                    per_cuda_warp[threadIdx.x / kWarpSize][a][1] = most;
    }
    for (int i = threadIdx.x; i < kCapacity / 4; i += kThreads)
      reinterpret_cast<float4*>(cells())[i] = {};
    __syncthreads();

    volume_ = 1;
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const int* const ends = per_cuda_warp[threadIdx.x % (kThreads / kWarpSize)][a];
      const WarpAxis& axis = problem.axes[a];
      const int last = int(axis.folding.length()) - 1, reach = problem.basis.taps / 2;
      const auto held = [&](int x, int shift) {
        return min(max(min(max(x, -1 << 30), 1 << 30) + axis.margin + shift, 0), last);
      };
      origin_[a] = held(least_of_lanes(ends[0]), 1 - reach);
      sides_[a] = max(held(most_of_lanes(ends[1]), reach) + 1 - origin_[a], 0);
      volume_ = min(volume_, kCapacity + 1) * min(sides_[a], kCapacity + 1);
    }
    if (volume_ > kCapacity) volume_ = 0;
  }

  __device__ bool is_open() const { return volume_ > 0; }
  __device__ int volume() const { return volume_; }
  __device__ static Sum* cells() {
    extern __shared__ float4 memory[];
    return reinterpret_cast<Sum*>(memory);
  }
  __device__ int channels() const { return kCapacity / volume_; }

  /// Whether all taps are in the box, as they are unless the mapping is irregular or an edge folds
  /// them. If so, the stencil's offsets become those in the box.
  template <typename Stencil>
  __device__ __forceinline__ bool takes(Stencil& stencil) const {
    if (!is_open()) return false;
    bool is_within = true;
#pragma unroll
    for (int a = Rank - 1, pitch = 1; a >= 0; pitch *= sides_[a--]) {
#pragma unroll
      for (int k = 0; k < std::ssize(stencil.indices[a]); ++k) {
        const int index = stencil.indices[a][k] - origin_[a];
        is_within &= unsigned(index) < unsigned(sides_[a]);
        stencil.offsets[a][k] = index * pitch;
      }
    }
    return is_within;
  }

  template <typename Stencil>
  __device__ __forceinline__ static void add(const Stencil& stencil, Sum* box, float given) {
    stencil.scatter(given, [&](int offset, float term) {
      if constexpr (std::is_same_v<Sum, float>) {
        // Shared memory has no atomic sum of floats, and the compare-and-swap loop that stands in
        // for one repeats for every bank conflict. So swap the sum out for zero, and swap it back
        // with the term added. If another thread has put something there meanwhile, that comes out,
        // and is added in the usual way.
        term = atomicExch(box + offset, term + atomicExch(box + offset, 0));
        if (term == 0) return;
      }
      join_atomically(box + offset, term);
    });
  }

  /// Adds what it holds to the images, and leaves zeros. All threads of the block must call it.
  __device__ __forceinline__ void flush(const WarpBackProblem& problem, Sum* images,
                                        int count) const {
    const int width = sides_[Rank - 1], area = width * sides_[Rank - 2];
    const int depth = Rank == 3 ? sides_[0] : 1;
    const unsigned reciprocal = unsigned{INT32_MAX} / width + 1;
    const auto stride = [&](int a) { return int(problem.axes[a].stride); };
    __syncthreads();
    for (int place = threadIdx.x; place < area; place += kThreads) {
      const int y = __umulhi(2 * place, reciprocal), x = place - y * width;
      const int offset = (origin_[Rank - 1] + x) * stride(Rank - 1) +
                         (origin_[Rank - 2] + y) * stride(Rank - 2) +
                         (Rank == 3 ? origin_[0] * stride(0) : 0);
      float* cell = reinterpret_cast<float*>(cells()) + place;
#pragma unroll 1
      for (int c = 0; c < count; ++c) {
        Sum* const column = opaque(images + c * problem.sums.channel_stride + offset);
#pragma unroll 1
        for (int z = 0; z < depth; ++z, cell += area) {
          const float sum = *cell;
          *cell = 0;
          if (sum != 0) join_atomically(column + z * stride(0), sum);
        }
      }
    }
    __syncthreads();
  }

 private:
  static constexpr int kCapacity = kWindowBytes / sizeof(Sum);
  __device__ static int least_of_lanes(int x) {
    namespace cg = cooperative_groups;
    return cg::reduce(cg::tiled_partition<kWarpSize>(cg::this_thread_block()), x, cg::less<int>());
  }
  __device__ static int most_of_lanes(int x) { return ~least_of_lanes(~x); }
  int origin_[Rank], sides_[Rank], volume_;
};

}  // namespace knotwork::cuda
