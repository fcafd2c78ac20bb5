#pragma once

#include <cstring>

#include "cpu/vectorized.h"
#include "cpu/warp/warp.h"

namespace knotwork::cpu {

/// Where the points of a run are, over all the axes so far.
struct RunPlaces {
  /// Inside, no tap needs folding. Filled points give the fill value, and border points need a
  /// stencil of their own. A point is in the last of these that any of its coordinates is in.
  enum Zone : std::uint8_t { kInside, kFilled, kBorder };

  /// The offset of each point's first tap, if it is inside.
  int bases[PointRun::kLongest];
  int zones[PointRun::kLongest];
};

template <typename Real, int Taps>
struct RunWeights {
  Real weights[Taps][PointRun::kLongest], slopes[Taps][PointRun::kLongest];

  /// Locates and weighs one axis across SIMD lanes. To count as inside, a point also needs
  /// `overrun` samples after its last tap.
  void weigh(const WarpProblem& problem, const PointRun& run, int a, int overrun, bool with_slopes,
             RunPlaces& places);
  /// Likewise at given coordinates, which are padded to a multiple of 8.
  void weigh(const WarpProblem& problem, int a, const double* x, int count, RunPlaces& places);
};

template <typename Stencil>
KNOTWORK_WARP_LOOP void place(const WarpProblem& problem, const PointRun& run, int p,
                              Stencil& stencil) {
  const PointIndex index{{run.first.of[0], run.first.of[1], run.first.of[2] + p}, run.first.batch};
  new (&stencil) Stencil(problem, index, run.field + p * problem.points[2].field_stride);
}

/// A run of points, sorted into those whose taps need no folding, those that get the fill value,
/// and the border, whose points get a stencil each.
template <typename Real, int Rank, int Taps, bool WithSlopes>
struct WarpBlock : RunPlaces {
  using Stencil = WarpStencil<Real, Rank, Taps, WithSlopes>;

  RunWeights<Real, Taps> axes[Rank];
  int strides[Rank];
  int inside[PointRun::kLongest], border[PointRun::kLongest], inside_count, border_count;
  Stencil border_stencils[PointRun::kLongest];

  WarpBlock(const WarpProblem& problem, const PointRun& run, int overrun) {
    std::ranges::fill(bases, 0);
    std::ranges::fill(zones, kInside);
    for (int a = 0; a < Rank; ++a) {
      strides[a] = int(problem.axes[a].stride);
      axes[a].weigh(problem, run, a, a == Rank - 1 ? overrun : 0, WithSlopes, *this);
    }
    int furthest = kInside, within = 0, around = 0;
    for (int p = 0; p < run.count; ++p) furthest |= zones[p], inside[p] = p;
    for (int p = 0; p < run.count && furthest != kInside; ++p) {
      inside[within] = border[around] = p;
      within += zones[p] == kInside, around += zones[p] == kBorder;
    }
    inside_count = furthest == kInside ? run.count : within, border_count = around;
    for (int i = 0; i < border_count; ++i) place(problem, run, border[i], border_stencils[i]);
  }

  /// Under a rotation, a run crosses a new cache line every few points, in no pattern that the
  /// hardware prefetcher knows. This prefetches the lines of the run after next, if that lies
  /// further down the image.
  template <typename T>
  [[gnu::always_inline]] void prefetch_ahead(const T* image) const {
    if constexpr (Rank > 1) {
      const std::int64_t ahead = std::int64_t{Taps + 1} * strides[Rank - 2] +
                                 (Rank == 3 ? std::int64_t{Taps - 1} * strides[0] : 0);
      for (int i = 0; i < inside_count; i += 4)
        prefetch(image, (bases[inside[i]] + ahead) * sizeof(T));
    }
  }

  /// Calls `visit(point, stencil, offset of the stencil)` for the points that have taps.
  template <typename Visit>
  void for_each(Visit visit, bool border_alone = false) const {
    for (int i = border_alone ? inside_count : 0; i < inside_count; ++i) {
      const int p = inside[i];
      Stencil stencil;
      stencil.fill_weight = 0;
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < Rank; ++a) {
        KNOTWORK_UNROLL_ALL
        for (int k = 0; k < Taps; ++k) {
          stencil.offsets[a][k] = k * strides[a];
          stencil.weights[a][k] = axes[a].weights[k][p];
          if constexpr (WithSlopes) stencil.slopes[a][k] = axes[a].slopes[k][p];
        }
      }
      visit(p, stencil, bases[p]);
    }
    for (int i = 0; i < border_count; ++i) {
      if (border_stencils[i].has_taps()) visit(border[i], border_stencils[i], 0);
    }
  }
};

}  // namespace knotwork::cpu
