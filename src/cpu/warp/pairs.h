#pragma once

#include "cpu/warp/block.h"

// Linear warps of images whose last axis is dense. A point's taps are then a pair of samples in
// each of a few rows. Those are copied one point at a time, and all arithmetic runs across SIMD
// lanes.
namespace knotwork::cpu {

/// Whether the last axis is dense, and every axis has a pair.
inline bool has_dense_rows(const WarpProblem& problem) {
  return problem.axes[problem.rank - 1].stride == 1 &&
         std::all_of(problem.axes, problem.axes + problem.rank,
                     [](const WarpAxis& axis) { return axis.stride != 0; });
}

template <typename T, int Rank>
class Pairs {
 public:
  /// Loads for every point: one that is not inside still has a valid base.
  template <typename Block>
  void load(const Block& block, const T* image, int count) {
    for (int row = 0; row < kRows; ++row) {
      const T* const from = image + offset_of(block, row);
#pragma GCC unroll 4
      for (int p = 0; p < count; ++p)
        std::memcpy(&of_[row][2 * p], from + block.bases[p], 2 * sizeof(T));
    }
  }

  /// The value at a point, or its slope along axis `Along`. Bit `a` of a row is its tap on axis
  /// `a`.
  template <int Along = -1, int Axis = 0, typename Block>
  auto contract(const Block& block, int p, int row = 0) const {
    const auto& weights = Axis == Along ? block.axes[Axis].slopes : block.axes[Axis].weights;
    using Real = std::remove_cvref_t<decltype(weights[0][0])>;
    const auto tap = [&](int k) -> Real {
      Real sample;
      if constexpr (Axis == Rank - 1) {
        sample = of_[row][2 * p + k];
      } else {
        sample = contract<Along, Axis + 1>(block, p, row | k << Axis);
      }
      // A tap of weight zero is ignored, so that a point on a sample ignores a NaN beside it.
      return Along < 0 && weights[k][p] == 0 ? Real(-0.0) : sample;
    };
    return std::fma(weights[1][p], tap(1), weights[0][p] * tap(0));
  }

  /// Adds each point's `given` to the sums around it, if it is inside.
  template <typename Block>
  void scatter(const Block& block, const T* given, int count, T* sums) {
    for (int row = 0; row < kRows; ++row) {
      for (int p = 0; p < count; ++p) {
        T outer = 1;
        KNOTWORK_UNROLL_ALL
        for (int a = 0; a < Rank - 1; ++a) outer *= block.axes[a].weights[row >> a & 1][p];
        KNOTWORK_UNROLL_ALL
        for (int k = 0; k < 2; ++k) {
          const T weight = outer * block.axes[Rank - 1].weights[k][p], term = weight * given[p];
          of_[row][k * PointRun::kLongest + p] = weight == 0 ? 0 : term;
        }
      }
    }
    for (int i = 0; i < block.inside_count; ++i) {
      const int p = block.inside[i];
      KNOTWORK_UNROLL_ALL
      for (int row = 0; row < kRows; ++row) {
        T* const to = sums + offset_of(block, row) + block.bases[p];
        to[0] += of_[row][p];
        // The barrier keeps these two from becoming one wide access, which would stall on the
        // previous point's store.
        asm("" ::: "memory");
        to[1] += of_[row][PointRun::kLongest + p];
      }
    }
  }

 private:
  static constexpr int kRows = 1 << (Rank - 1);

  template <typename Block>
  static int offset_of(const Block& block, int row) {
    int offset = 0;
    for (int a = 0; a < Rank - 1; ++a) offset += (row >> a & 1) * block.strides[a];
    return offset;
  }

  T of_[kRows][2 * PointRun::kLongest];
};

}  // namespace knotwork::cpu
