#pragma once

#include "knotwork/detail/stencil.h"

namespace knotwork::detail {

/// The cell of an uneven axis that the last point fell in. A point in the same one needs neither a
/// search nor a division. It serves any degree up to `MostDegree`.
template <int MostDegree>
class CellHint {
 public:
  /// As `stencil.place` does.
  template <typename T, int Degree, int Derivatives>
  KNOTWORK_INLINE int place(Stencil<T, Degree, Derivatives>& stencil, const Axis& axis, double x,
                            Verdict& verdict) {
    if (!holds(x) && !(axis.nodes && !axis.is_log && move_to<Degree>(axis, x)))
      return stencil.place(axis, x, 0, verdict);
    KNOTWORK_UNROLL
    for (int order = 0; order <= Derivatives; ++order) {
      if constexpr (Degree <= 1) {
        cell_weights(axis, {cell_, x, 0, Verdict::kCompute, 1}, Degree, order,
                     stencil.weights[order]);
      } else {
        weigh<Degree>(axis, x, order, stencil.weights[order]);
      }
    }
    return cell_;
  }

 private:
  KNOTWORK_INLINE bool holds(double x) const {
    return x >= low_ && x < high_ && !(kIsFastMath && is_nan(x));
  }

  /// Returns whether the new cell holds `x`.
  template <int Degree>
  KNOTWORK_INLINE bool move_to(const Axis& axis, double x) {
    const int next = x < low_ ? cell_ - (cell_ > 0) : cell_ + (cell_ + 1 < axis.cells);
    cell_ = axis.nodes[next] <= x && x < axis.nodes[next + 1] ? next : uneven_cell(axis, x);
    const double start = axis.nodes[cell_], end = axis.nodes[cell_ + 1];
    low_ = start > axis.first ? start : axis.first;
    high_ = end < axis.last ? end : axis.last;
    if constexpr (Degree > 1) {
      KNOTWORK_UNROLL_ALL
      for (int k = 1; k <= Degree; ++k) {
        KNOTWORK_UNROLL_ALL
        for (int j = 0; j < k; ++j)
          inverse_width(k, j) = 1 / (axis.nodes[cell_ + j + 1] - axis.nodes[cell_ + j + 1 - k]);
      }
      if (!is_finite(inverse_width(1, 0))) high_ = low_;
    }
    return holds(x);
  }

  /// The recurrence of `bspline_weights`.
  template <int Degree, typename T>
  KNOTWORK_INLINE void weigh(const Axis& axis, double x, int order, T* weights) {
    double w[Degree + 1] = {1};
    KNOTWORK_UNROLL_ALL
    for (int k = 1; k <= Degree; ++k) {
      const bool differentiates = k > Degree - order;
      KNOTWORK_UNROLL_ALL
      for (int j = k - 1; j >= 0; --j) {
        const double share = w[j] * inverse_width(k, j);
        const double rising = (differentiates ? k : x - axis.nodes[cell_ + j + 1 - k]) * share;
        w[j + 1] = j == k - 1 ? rising : w[j + 1] + rising;
        w[j] = (differentiates ? -k : axis.nodes[cell_ + j + 1] - x) * share;
      }
    }
    KNOTWORK_UNROLL_ALL
    for (int j = 0; j <= Degree; ++j) weights[j] = T(w[j]);
  }

  /// Of the `j`-th span of `k` cells that holds this one.
  KNOTWORK_INLINE double& inverse_width(int k, int j) {
    return inverse_widths_[k * (k - 1) / 2 + j];
  }

  int cell_ = 0;
  double low_ = 0, high_ = 0;
  double inverse_widths_[MostDegree > 1 ? MostDegree*(MostDegree + 1) / 2 : 1] = {};
};

/// Remembers nothing.
struct NoHint {
  template <typename Stencil>
  KNOTWORK_INLINE int place(Stencil& stencil, const Axis& axis, double x, Verdict& verdict) {
    return stencil.place(axis, x, 0, verdict);
  }
};

}  // namespace knotwork::detail
