#pragma once

#include "core/sample/even_axis.h"

namespace knotwork::cuda {

/// Where a point lies on a uniform axis. The rest means nothing unless it `is_inside`.
template <typename T>
struct EvenPlace {
  int cell;
  /// The fraction of the cell before the point, and that after it.
  T t, rest;
  bool is_inside;
  /// Whether rounding cannot have moved it across a node or a tie.
  bool is_clear;
};

/// An `EvenAxis` for float32 tables, since most GPUs do float64 at 1/64 of the rate. Its numbers
/// are split into pairs of floats, which place a point to 2^-23 of a cell however long the axis.
class SplitAxis {
 public:
  SplitAxis() = default;
  explicit SplitAxis(const detail::Axis& grid) {
    const EvenAxis even(grid);
    origin_ = std::abs(grid.first) * even.scale < 2 * kMostCells ? 0 : float(grid.first);
    const double start = grid.lead - (grid.first - origin_) * even.scale;
    scale_ = float(even.scale), scale_error_ = float(even.scale - scale_);
    whole_ = kWhole + float(std::rint(start)), fraction_ = float(start - std::rint(start));
    low_ = float(grid.first - origin_), high_ = float(grid.last - origin_);
    margin_ = float(0x1p-21 + even.margin);
    cells_ = grid.cells;
    is_exact_ = grid.cells <= kMostCells && std::abs(start) < 2 * kMostCells &&
                even.scale > 0x1p-100 && even.scale < 0x1p100 && std::isfinite(origin_);
  }

  /// Whether pairs of floats are enough for this axis.
  bool is_exact() const { return is_exact_; }
  __device__ float scale() const { return scale_; }

  __device__ __forceinline__ EvenPlace<float> place(float x) const {
    return place(x - origin_, fraction_);
  }
  /// Gives the same bits for a number that float32 can hold.
  __device__ __forceinline__ EvenPlace<float> place(double x) const {
    const double offset = x - double(origin_);
    const auto leading = float(offset);
    return place(leading, fmaf(float(offset - leading), scale_, fraction_));
  }

 private:
  static constexpr int kMostCells = 1 << 20;
  /// Adding this rounds to a whole number, which the low bits then hold.
  static constexpr float kWhole = 0x1.8p23F;

  __device__ __forceinline__ EvenPlace<float> place(float x, float fraction) const {
    const float nearest = fmaf(x, scale_, whole_);
    const float past = fmaf(x, scale_, whole_ - nearest) + fmaf(x, scale_error_, fraction);
    const float floored = __fadd_rd(past, kWhole), carry = floored - kWhole;
    const unsigned cell =
        __float_as_uint(nearest) + __float_as_uint(floored) - 2 * __float_as_uint(kWhole);
    const float t = past - carry, rest = carry + 1 - past;
    return {int(cell), t, rest, bool((x > low_) & (x < high_) & (cell < unsigned(cells_))),
            fminf(t, rest) > margin_};
  }

  /// Coordinates are measured from here. It is zero unless the axis lies far from that.
  float origin_;
  /// A point is at `x * scale + whole + fraction`, in cells. `whole_` includes `kWhole`.
  float scale_, scale_error_, whole_, fraction_;
  float low_, high_, margin_;
  int cells_;
  bool is_exact_;
};

}  // namespace knotwork::cuda
