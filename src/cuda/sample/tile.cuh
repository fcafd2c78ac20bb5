// A tile of a cubic's coefficients in shared memory, for the "tiles" sample kernel.
//
// It is stored as 4x4 patches of the last two axes, so the 16 taps in any plane of a stencil lie in
// 16 different banks. Each lane starts at a bank of its own and cycles through them, so scattered
// points never conflict.
#pragma once

#include <cuda_pipeline.h>

#include "cuda/sample/sample.cuh"

namespace knotwork::cuda {

inline constexpr int kTileTaps = 4, kTilePatch = kTileTaps * kTileTaps;

/// A tile's axes are, from the slowest: patch rows, patch columns, fields, slabs, depth, and the
/// 16 places of a patch. Only a table of 4 axes has more than one slab.
struct TileLayout {
  int patch_rows, patch_columns, fields, slabs, depth;

  TileLayout(const int* cells, int rank, int field_count)
      : patch_rows((cells[rank - 2] + 2 * (kTileTaps - 1)) / kTileTaps),
        patch_columns((cells[rank - 1] + 2 * (kTileTaps - 1)) / kTileTaps),
        fields(field_count),
        slabs(rank == 4 ? cells[0] + kTileTaps - 1 : 1),
        depth(cells[rank - 3] + kTileTaps - 1) {}

  __host__ __device__ int slab_pitch() const { return depth * kTilePatch; }
  __host__ __device__ int field_pitch() const { return slabs * slab_pitch(); }
  __host__ __device__ int patch_pitch() const { return fields * field_pitch(); }
  int plane_size() const { return patch_rows * patch_columns * kTilePatch; }
  int size() const { return patch_rows * patch_columns * patch_pitch(); }
};

/// Starts to copy the tile whose first cell is `origin`.
template <typename T, int Rank>
__device__ __forceinline__ void load_tile(const RankedProblem<Rank>& problem,
                                          const TileLayout& layout, const int* origin,
                                          int first_field, int fields, T* tile) {
  constexpr int kX = Rank - 3, kY = Rank - 2, kZ = Rank - 1;
  const SampleAxis* axes = problem.axes;
  const auto extent = [&](int a) { return axes[a].grid.cells + kTileTaps - 1 - origin[a]; };
  const T* corner = problem.template channel<T>(first_field);
#pragma unroll
  for (int a = 0; a < Rank; ++a) corner += origin[a] * axes[a].tap_stride;
  const int slabs = Rank == 4 ? min(layout.slabs, extent(0)) : 1,
            depth = min(layout.depth, extent(kX));
  const int place = threadIdx.x % kTilePatch;
  const int pillars = layout.patch_rows * layout.patch_columns * slabs * fields;
  for (int pillar = threadIdx.x / kTilePatch; pillar < pillars; pillar += blockDim.x / kTilePatch) {
    const int field = pillar % fields, slab = pillar / fields % slabs,
              patch = pillar / fields / slabs;
    const int y = patch / layout.patch_columns * kTileTaps + place / kTileTaps;
    const int z = patch % layout.patch_columns * kTileTaps + place % kTileTaps;
    if (y >= extent(kY) || z >= extent(kZ)) continue;
    const T* from = corner + field * problem.channel_stride + slab * axes[0].tap_stride +
                    y * axes[kY].tap_stride + z * axes[kZ].tap_stride;
    T* to = tile + patch * layout.patch_pitch() + field * layout.field_pitch() +
            slab * layout.slab_pitch() + place;
#pragma unroll 4
    for (int x = 0; x < depth; ++x, from += axes[kX].tap_stride, to += kTilePatch) {
      __pipeline_memcpy_async(to, from, sizeof(T));
    }
  }
  __pipeline_commit();
}

/// The taps of one point in a tile. x, y and z are the last three axes.
template <typename T, int Rank, int Derivatives>
class TilePoint {
 public:
  using Stencil = detail::Stencil<T, 3, Derivatives>;

  /// `cell` counts from the tile's first. This reorders the weights along y and z.
  __device__ __forceinline__ TilePoint(const TileLayout& layout, const int* cell, Stencil* stencils)
      : stencils_(stencils), slab_pitch_(layout.slab_pitch()) {
    // Step j of this lane reads the tap whose row is (lane / 4 + j) % 4 in its patch; columns
    // likewise.
    const unsigned row_phase = threadIdx.x / kTileTaps, column_phase = threadIdx.x;
    rotate(stencils[kY], row_phase - cell[kY]);
    rotate(stencils[kZ], column_phase - cell[kZ]);
    const int first = (Rank == 4 ? cell[0] * slab_pitch_ : 0) + cell[kX] * kTilePatch;
#pragma unroll
    for (int j = 0; j < kTileTaps; ++j) {
      const unsigned row = (row_phase + j) % kTileTaps, column = (column_phase + j) % kTileTaps;
      const auto patch_of = [&](int a, unsigned place) {
        return (cell[a] + kTileTaps - 1 - place) / kTileTaps;
      };
      rows_[j] = patch_of(kY, row) * layout.patch_columns * layout.patch_pitch() + row * kTileTaps;
      columns_[j] = first + patch_of(kZ, column) * layout.patch_pitch() + column;
    }
  }

  __device__ __forceinline__ detail::Jet<T, Rank, Derivatives> contract(const T* field) const {
    if constexpr (Rank == 3) {
      return contract_slab(field);
    } else {
      detail::Jet<T, 3, Derivatives> slabs[kTileTaps] = {};
#pragma unroll 1
      for (int j = 0; j < kTileTaps; ++j) {
        slabs[0] = slabs[1], slabs[1] = slabs[2], slabs[2] = slabs[3];
        slabs[3] = contract_slab(field + j * slab_pitch_);
      }
      return detail::sum_along<0, Rank>(stencils_[0], slabs);
    }
  }

 private:
  static constexpr int kX = Rank - 3, kY = Rank - 2, kZ = Rank - 1;

  /// Afterwards, weight j is what weight (j + shift) % 4 was.
  __device__ __forceinline__ static void rotate(Stencil& stencil, unsigned shift) {
#pragma unroll
    for (auto& w : stencil.weights) {
#pragma unroll
      for (int step = 1; step < kTileTaps; step *= 2) {
        const T old[] = {w[0], w[1], w[2], w[3]};
#pragma unroll
        for (int j = 0; j < kTileTaps; ++j)
          w[j] = shift & step ? old[(j + step) % kTileTaps] : old[j];
      }
    }
  }

  __device__ __forceinline__ static float unfused(float a, float b) { return __fmul_rn(a, b); }
  __device__ __forceinline__ static double unfused(double a, double b) { return __dmul_rn(a, b); }

  /// Gives the same bits under any rotation, so a result does not depend on the lane that gets it.
  __device__ __forceinline__ static T cyclic_dot(const T* a, const T* b) {
    return (unfused(a[0], b[0]) + unfused(a[2], b[2])) +
           (unfused(a[1], b[1]) + unfused(a[3], b[3]));
  }

  __device__ __forceinline__ detail::Jet<T, 3, Derivatives> contract_slab(const T* slab) const {
    constexpr int kOrders = 1 + Derivatives;
    // By the order of derivative along x, and along z.
    T rows[kOrders][kOrders][kTileTaps];
#pragma unroll
    for (int j = 0; j < kTileTaps; ++j) {
      int row = rows_[j];
      asm volatile(""
                   : "+r"(row));  // or the compiler keeps all 16 offsets, and runs out of registers
#pragma unroll
      for (int along_x = 0; along_x < kOrders; ++along_x) {
        T sums[kTileTaps];
#pragma unroll
        for (int k = 0; k < kTileTaps; ++k) {
          const T* const pillar = slab + columns_[k] + row;
          sums[k] = detail::weighted_sum(stencils_[kX].weights[along_x],
                                         [&](int i) { return pillar[i * kTilePatch]; });
        }
#pragma unroll
        for (int along_z = 0; along_x + along_z < kOrders; ++along_z)
          rows[along_x][along_z][j] = cyclic_dot(sums, stencils_[kZ].weights[along_z]);
      }
    }
    detail::Jet<T, 3, Derivatives> jet;
#pragma unroll
    for (int index = 0; index < jet.kTerms; ++index) {
      const auto term = detail::Term::at(index, 3);
      jet.terms[index] =
          cyclic_dot(rows[term.order(0)][term.order(2)], stencils_[kY].weights[term.order(1)]);
    }
    return jet;
  }

  const Stencil* stencils_;
  int slab_pitch_, rows_[kTileTaps], columns_[kTileTaps];
};

}  // namespace knotwork::cuda
