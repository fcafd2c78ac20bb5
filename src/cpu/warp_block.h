#pragma once

#include <cstring>

#include "cpu/warp.h"

namespace knotwork::cpu {

/// A run of points, located and weighed across SIMD lanes. That covers those whose taps need no
/// folding. The others are listed, for a `WarpStencil` each.
template <typename Real, int Rank, int Taps>
class WarpBlock {
 public:
  static constexpr int kSize = PointRun::kLongest;

  /// The offset of each point's first tap.
  int bases[kSize];
  Real weights[Rank][Taps][kSize];
  int strides[Rank];
  /// Not 0 for a point that this block covers.
  int is_inside[kSize];
  int others[kSize], other_count = 0;

  /// `overrun` samples after the last tap of the last axis must exist too.
  WarpBlock(const WarpProblem& problem, const PointRun& run, int overrun) {
    const int count = (run.count + 7) & -8;
    std::fill_n(bases, count, 0);
    std::fill_n(is_inside, count, 1);
    for (int a = 0; a < Rank; ++a) {
      const int spare = a == Rank - 1 ? overrun : 0;
      if (problem.is_stored && problem.field.dtype == kFloat32) {
        locate<float>(problem, run, a, count, spare);
      } else {
        locate<double>(problem, run, a, count, spare);
      }
    }
    int all_inside = 1;
    for (int p = 0; p < run.count; ++p) all_inside &= is_inside[p];
    for (int p = 0; !all_inside && p < run.count; ++p) {
      others[other_count] = p;
      other_count += !is_inside[p];
    }
  }

 private:
  template <typename Position>
  static void read(const WarpProblem& problem, const PointRun& run, int a, Position* x) {
    if (!problem.is_stored) {
      const double start =
          WarpProblem::computed_coordinate(problem.matrix[a], run.first.of, kTunedPointRank - 1);
      const double rate = problem.matrix[a][kTunedPointRank];
      for (int p = 0; p < run.count; ++p) x[p] = Position(start + (run.first.of[2] + p) * rate);
      return;
    }
    const Position* const from = static_cast<const Position*>(problem.field.data) + run.field +
                                 a * problem.field.channel_stride;
    const auto gather = [&](auto stride) {
      for (int p = 0; p < run.count; ++p) x[p] = from[p * std::int64_t{stride}];
    };
    const std::int64_t stride = problem.points[2].field_stride;
    stride == 1 ? gather(Int<1>{}) : stride == Rank ? gather(Int<Rank>{}) : gather(stride);
    if (!problem.is_normalised) return;
    const WarpAxis axis = problem.axes[a];
    for (int p = 0; p < run.count; ++p) x[p] = axis.unnormalised(x[p]);
  }

  template <typename Position>
  void locate(const WarpProblem& problem, const PointRun& run, int a, int count, int spare) {
    Position x[kSize];
    std::fill_n(x + count - 8, 8, Position(0));
    read(problem, run, a, x);
    const WarpAxis axis = problem.axes[a];
    const Position low = axis.scale<Position>().low;
    const Position high = spare ? std::nextafter(axis.scale<Position>().high, low) - Position(spare)
                                : axis.scale<Position>().high;
    const int stride = strides[a] = int(axis.stride);
    // Each choice of the basis gets a loop of its own, with no branch left in it.
    const auto weigh = [&](bool like_torch, bool is_keys) {
      const WarpBasis basis{Taps, problem.basis.boundary, like_torch, is_keys, problem.basis.keys};
      for (int p = 0; p < count; ++p) {
        const bool is_within = (x[p] > low) & (x[p] < high);
        const auto cell = axis.cell_at<Real, int>(basis, Taps, is_within ? x[p] : Position(0));
        is_inside[p] &= is_within;
        bases[p] += cell.first * stride;

        Real own[Taps];
        basis.weigh(Taps, 0, cell.t, own);
        KNOTWORK_UNROLL_ALL
        for (int k = 0; k < Taps; ++k) weights[a][k][p] = own[k];
      }
    };
    const bool is_special =
        Taps == 1 ? problem.basis.like_torch : Taps == 4 && problem.basis.is_keys;
    is_special ? weigh(true, true) : weigh(false, false);
  }
};

}  // namespace knotwork::cpu
