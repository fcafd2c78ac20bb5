#pragma once

#include "core/warp/warp.h"

// What the "frames" kernels of both backends share. They warp images in float32, and find a point's
// cell and its offset in it with one float64 addition.
namespace knotwork {

/// Adding this to a coordinate leaves it in fixed point: the upper word is `kCellBias` plus its
/// cell, and the lower one is its offset. That is rounded to the 23 bits that a float keeps of it.
inline constexpr double kFixedPoint = 0x1.8p20 + 0x1p-24;
inline constexpr int kCellBias = 0x41380000;
/// A coordinate this large, or NaN, gives a cell at least as far from zero.
inline constexpr int kFarCell = 1 << 19;

/// Whether the warp is a weighted sum on two axes that suit fixed point. Nearest must take the
/// closest sample, whatever it does at a tie.
inline bool is_frame_warp(const WarpProblem& problem) {
  const auto suits = [&](const WarpAxis& axis) {
    return axis.folding.length() > problem.basis.taps && axis.folding.length() < kFarCell / 2 &&
           std::abs(axis.scale64.origin) < INT32_MAX;
  };
  return problem.rank == 2 && problem.is_tiled() && !problem.antialias && !problem.labels &&
         std::abs(problem.basis.rounds_up_from - 0.5) < 0x1p-25 && suits(problem.axes[0]) &&
         suits(problem.axes[1]);
}

/// Sorts points by their cells on one axis. For nearest, a cell is the nearest sample.
struct FrameAxis {
  /// From `first_inside` on, this many cells need no folding.
  int first_inside, inside_count;
  /// Beyond these cells, a finite coordinate gives the fill value.
  int first_read, last_read;
  /// From a cell to its first tap.
  int lead;

  FrameAxis() = default;
  /// A kernel may read `overrun` samples past its last tap.
  FrameAxis(const WarpProblem& problem, int a, int overrun) {
    const WarpAxis& axis = problem.axes[a];
    const int taps = problem.basis.taps, length = int(axis.folding.length());
    const Boundary boundary = problem.basis.boundary;
    lead = axis.margin - (taps - 1) / 2;
    // A rounded coordinate cannot judge an edge that falls within the outermost cells.
    const int doubt =
        taps == 1 || (taps == 2 && (boundary == Boundary::kFill || boundary == Boundary::kLoop));
    first_inside = doubt - lead;
    inside_count = std::max(length - (taps - 1) - doubt * (taps == 1 ? 2 : 1) - overrun, 0);
    const bool fills = boundary == Boundary::kFill || boundary == Boundary::kPixelFill;
    const int reach = fills                             ? 1
                      : boundary == Boundary::kConstant ? taps / 2 + axis.margin + 1
                                                        : kFarCell;
    first_read = -reach, last_read = length - 1 + reach;
  }
};

}  // namespace knotwork
