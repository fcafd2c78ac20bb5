#pragma once

#include "core/sample/axis_weights.h"

namespace knotwork {

/// The transpose of a sample problem whose points have no plan. Each point adds its cotangent to
/// its taps, and the bits of the sums do not depend on how the work is shared out.
struct ScatterProblem : SampleProblem {
  /// Dense, with channels last, in `dtype`.
  const void* cotangent;
  /// Zeros, dense, with channels last. They are float64 on the CPU, and in `dtype` on a GPU.
  void* sums;
  std::int64_t sum_count;
  /// If false, a GPU may add in any order.
  bool is_repeatable;
  /// Whether to do without the CPU's SIMD code.
  bool is_portable;

  /// Locates a point on one axis, and writes the weights of its taps, `pitch` apart.
  template <typename T>
  KNOTWORK_INLINE detail::Location weigh(int a, double x, T* weights, int pitch) const {
    const SampleAxis& axis = axes[a];
    if (basis == Basis::kPower) {
      const detail::Location at = locate_piece(axis, x);
      for (int j = 0; j < axis.taps; ++j) weights[j * pitch] = T(power_weight(axis, at, j));
      return at;
    }
    const detail::Location at = detail::locate(axis.grid, x, axis.has_jumps());
    if (basis == Basis::kBernstein) {
      weigh_bernstein(axis.grid, at, axis.taps, weights, pitch);
      return at;
    }
    double w[kMaxGridTaps];
    weigh_bsplines<kMaxGridTaps>(axis, at, axis.order, w);
    for (int j = 0; j < axis.taps; ++j) weights[j * pitch] = T(w[j]);
    return at;
  }
};

}  // namespace knotwork
